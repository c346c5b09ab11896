"""Drives the real CometBFT node of cometbft/, as its application."""

import contextlib
import json
import signal
import subprocess
import threading
import urllib.request

from harness import wait_until
from node.encoding import b64
from node.port import reserve_port


class Comet:
    """Makes a block every tenth of a second. `chain` starts empty and follows it block by block."""

    def __init__(self, home, program, chain):
        self.home, self.chain, self._program = home, chain, program
        self.retain = 0  # lower blocks are pruned
        self._reservation = reserve_port("127.0.0.1")
        self._address = "{}:{}".format(*self._reservation.getsockname())
        self.url = f"http://{self._address}"
        self.ws_url = f"ws://{self._address}/websocket"
        self._pending = {}
        self._process = self._thread = None

    def start(self, *options):
        # One block back, since a killed node may not have stored the last results that it got.
        executed = max(0, self.chain.height - 1)
        self._process = self.home.spawn(
            self._program,
            *("-home", self.home.root / "comet", "-listen", self._address),
            *("-chain-id", self.chain.chain_id, "-height", executed, *options),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._thread = threading.Thread(target=self._serve, args=[self._process.popen], daemon=True)
        self._thread.start()
        self.wait_height(self.chain.height + 2)

    def stop(self, number=signal.SIGTERM):
        self._process.stop(number)
        self._thread.join()

    def close(self):
        if self._process:
            self.stop(signal.SIGKILL)
        self._reservation.close()

    @property
    def subscribe_count(self):
        return self._process.log.count("Subscribe to query")

    def commit(self, *items):
        """As Chain.commit. Returns once the block's events have gone out."""
        txs = [self.chain.sign(item) for item in items]
        self._pending = {b64(tx.raw): tx for tx in txs}
        wait_until(lambda: not self._pending, "the block")
        self.wait_height(txs[0].height + 1)
        return self.chain.block(txs[0].height)

    def sync_info(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.url + "/status") as response:
            return json.load(response)["result"]["sync_info"]

    def wait_height(self, height):
        def reached():
            assert self._process.running, self._process.log
            return self.chain.height >= height

        wait_until(reached, f"height {height}")

    def _serve(self, pipes):
        with contextlib.suppress(BrokenPipeError), pipes.stdin, pipes.stdout:
            for line in pipes.stdout:
                if line.endswith(b"\n"):
                    pipes.stdin.write(json.dumps(self._answer(**json.loads(line))).encode() + b"\n")
                    pipes.stdin.flush()

    def _answer(self, ask, height, txs):
        if ask == "propose":
            return {"txs": list(self._pending)}
        if height > self.chain.height:
            self.chain.commit(*(self._pending[raw] for raw in txs or ()))
            if txs:
                self._pending = {}
        results = [tx.result() for tx in self.chain.block(height).txs]
        return {"results": results, "retain": self.retain}
