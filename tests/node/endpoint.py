"""One operator's view of a chain: an RPC port, with its feed, and an LCD port."""

from . import lies
from .faults import Faults
from .feed import Feed
from .lcd import Lcd
from .methods import Methods
from .rpc import Rpc


class Endpoint:
    """`tls` comes from Authority.server, `prefix` is like "/secret", `auth` like "user:word"."""

    def __init__(self, chain, tls=None, prefix="", auth=None, host="127.0.0.1"):
        self.chain, self.tls, self.prefix, self.auth, self.host = chain, tls, prefix, auth, host
        self.faults = Faults()
        self.methods = Methods(self)
        self.rpc, self.lcd, self.feed = Rpc(self), Lcd(self), Feed(self)
        chain.listeners.append(self.feed.publish)
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    @property
    def ws_url(self):
        return self.rpc.url.replace("http", "ws", 1) + "/websocket"

    @property
    def chain_id(self):
        return self.faults.chain_id or self.chain.chain_id

    @property
    def height(self):
        """The tip as the RPC port knows it."""
        height = max(self.chain.first_height, self.chain.height - self.faults.lag)
        return min(height, self.faults.stuck_at or height) + self.faults.height_lead

    def block(self, height):
        """As this endpoint tells it."""
        return lies.told_block(self.chain.block(height), self.faults.lie)

    def header(self, height):
        known = min(height, self.chain.height)
        header = lies.told_header(self.chain.header(known), self.faults.lie)
        data_hash = self.block(height).data_hash
        return header | {"chain_id": self.chain_id, "height": str(height), "data_hash": data_hash}

    def heal(self):
        """Clears every fault, and publishes the blocks that a lag held back."""
        self.faults = Faults()
        self.feed.publish()

    def restart_on(self, chain):
        """The RPC port serves another chain from now on."""
        self.rpc.stop()
        self.chain.listeners.remove(self.feed.publish)
        self.chain = chain
        self.methods, self.feed = Methods(self), Feed(self)
        chain.listeners.append(self.feed.publish)
        self.rpc.start()

    def start(self):
        self.rpc.start()
        self.lcd.start()

    def stop(self):
        self.rpc.stop()
        self.lcd.stop()

    def close(self):
        self.chain.listeners.remove(self.feed.publish)
        self.rpc.close()
        self.lcd.close()
