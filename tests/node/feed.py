"""The live feed: which events go to which sockets, and what can go wrong on the way."""

import asyncio
import contextlib
import functools
from dataclasses import dataclass

from aiohttp import web

from . import query
from .encoding import b64, go_json
from .loop import on_loop
from .port import text_reply
from .rpc import MAX_BODY, envelope
from .tx import Tx
from .websocket import OVERFLOW, Client


@dataclass(frozen=True)
class Event:
    """`kind` is "Tx" or "NewBlockHeader"."""

    kind: str
    height: int
    tx: Tx | None = None
    header: dict | None = None

    @functools.cached_property
    def flattened(self):
        return self.tx.flattened() if self.tx else {"tm.event": [self.kind]}

    def frame(self, identifier, query_text):
        value = {"TxResult": self._tx_result()} if self.tx else {"header": self.header}
        data = {"type": f"tendermint/event/{self.kind}", "value": value}
        result = {"query": query_text, "data": data, "events": self.flattened}
        return go_json(envelope(identifier, result=result))

    def _tx_result(self):
        tx, result = self.tx, _without_zeros(self.tx.result())
        place = {"height": str(tx.height), "index": tx.index}
        return _without_zeros({**place, "tx": b64(tx.raw), "result": result})


def _without_zeros(members):
    return {name: value for name, value in members.items() if value}


def _chosen(choice, event):
    return choice(event) if callable(choice) else choice


class Feed:
    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.clients = []
        self.opened = 0  # sockets, ever
        self.pongs = []  # seconds from each ping to its pong
        self.client_pings = 0
        self.held = []
        self._published, self._lead = endpoint.height, 0

    @property
    def subscriptions(self):
        """The queries that now deliver events, on sockets that are not black-holed."""
        reachable = [client for client in list(self.clients) if client.reachable]
        return [s.text for c in reachable for s in list(c.subscriptions.values()) if s.active]

    async def serve(self, request, http):
        socket = web.WebSocketResponse(autoping=False, compress=False, max_msg_size=MAX_BODY)
        connection = self.endpoint.rpc.connections.get(http.transport)
        if not connection or not socket.can_prepare(http):
            return text_reply("Bad Request", 400)
        with contextlib.suppress(ConnectionError):
            await socket.prepare(http)
            request.status = 101
            self.opened += 1
            client = Client(self, connection)
            self.clients.append(client)
            try:
                await client.run(socket)
            finally:
                self.clients.remove(client)
        return socket

    @on_loop
    def publish(self):
        """Sends the events of new blocks. Needed by hand only after a lag is lowered."""
        if self._lead != self.endpoint.faults.height_lead:
            self._published += self.endpoint.faults.height_lead - self._lead
            self._lead = self.endpoint.faults.height_lead
        first, self._published = self._published + 1, max(self._published, self.endpoint.height)
        if not self.subscriptions:
            return
        events = [e for height in range(first, self._published + 1) for e in self.events(height)]
        faults = self.endpoint.faults
        if faults.reorder:
            faults.reorder.shuffle(events)
        for event in events:
            if _chosen(faults.drop, event):
                continue
            for _ in range(2 if _chosen(faults.repeat, event) else 1):
                self._offer(event, _chosen(faults.withhold, event))

    def events(self, height):
        header = Event("NewBlockHeader", height, header=self.endpoint.header(height))
        return [header, *(Event("Tx", height, tx) for tx in self.endpoint.block(height).txs)]

    def _offer(self, event, withhold):
        for client in self.clients:
            for subscription in client.subscriptions.values():
                if subscription.active and query.matches(subscription.conditions, event.flattened):
                    delivery = functools.partial(self._deliver, client, subscription, event)
                    if withhold:
                        self.held.append(delivery)
                    else:
                        delivery()

    def _deliver(self, client, subscription, event):
        faults = self.endpoint.faults
        frame = event.frame(subscription.identifier, subscription.text)
        if faults.rewrite_frame:
            frame = faults.rewrite_frame(event, frame)
        client.forward(subscription, frame)
        if event.tx and faults.cut_after is not None:
            faults.cut_after -= 1
            if faults.cut_after <= 0:
                faults.cut_after = None
                client.connection.transport.close()

    @on_loop
    def release(self):
        """Sends what was withheld, to the sockets that it was meant for."""
        held, self.held = self.held, []
        if self.endpoint.faults.reorder:
            self.endpoint.faults.reorder.shuffle(held)
        for delivery in held:
            delivery()

    @on_loop
    def replay(self, height):
        """Sends a block's events again."""
        for event in self.events(height):
            self._offer(event, withhold=False)

    @on_loop
    def send_raw(self, *messages, fragment=None, binary=False):
        for client in self.clients:
            for message in messages:
                client.send(message, fragment, binary)

    @on_loop
    def cancel(self, reason=OVERFLOW, identifier=None):
        """Ends every subscription and leaves the sockets open. With no reason, says nothing."""
        for client in self.clients:
            for subscription in client.subscriptions.values():
                client.cancel(subscription, reason, identifier)

    @on_loop
    async def ping(self, timeout=10):
        """Pings every socket; returns the seconds until each pong."""
        pongs = [client.ping() for client in self.clients if client.reachable]
        return await asyncio.wait_for(asyncio.gather(*pongs), timeout)

    @on_loop
    async def drain(self):
        """Waits until the kernel has taken everything that was sent."""
        while any(client.reachable and client.unsent for client in self.clients):
            await asyncio.sleep(0.001)
