"""One chain: its blocks, its contracts and the truth about who is owed what."""

import contextlib
import itertools
import threading
import time
from array import array
from dataclasses import dataclass

from .crypto import IoKey, derive, merkle_root
from .encoding import b64, go_time
from .state import State
from .tx import Tx

SECOND = 10**9
BLOCK_TIME = 6
EMPTY_HASH = merkle_root([]).hex().upper()


@dataclass(frozen=True)
class Block:
    height: int
    txs: list
    data_hash: str = EMPTY_HASH


def _hash(*labels, size=32):
    return derive(*labels, size=size).hex().upper()


def block_id(height):
    return {"hash": _hash("block", height), "parts": {"total": 1, "hash": _hash("parts", height)}}


class Chain:
    """Starts with `blocks` empty blocks, the last of them made just now."""

    def __init__(self, chain_id="secretdev-1", blocks=100, first_height=1):
        self.chain_id, self.first_height = chain_id, first_height
        self.state = State()
        self.contracts = {}
        self.io_key = IoKey(derive("io key", chain_id))
        self.listeners = []
        self._blocks = {}
        now = time.time_ns()
        self._times = array("q", (now - age * BLOCK_TIME * SECOND for age in range(blocks)[::-1]))
        self._past_clock = None
        self._sequence = itertools.count()
        self._lock = threading.Lock()
        self._ticker = None

    @property
    def height(self):
        return self.first_height + len(self._times) - 1

    def sign(self, item):
        """Gives a Tx, or a Call in a Tx of its own, its bytes and hash."""
        tx = item if isinstance(item, Tx) else Tx(item)
        if tx.raw is None:
            tx.sign(self.chain_id, next(self._sequence))
        return tx

    def commit(self, *items):
        """Makes one block, with a transaction for each Tx or Call, and publishes it."""
        with self._lock:
            height, txs = self.height + 1, [self.sign(item) for item in items]
            with self.state.attempt(keep=True):
                for index, tx in enumerate(txs):
                    tx.execute(self.state, height, index)
            self.state.settle()
            if txs:
                root = merkle_root([bytes.fromhex(tx.hash) for tx in txs])
                self._blocks[height] = Block(height, txs, root.hex().upper())
            self._stamp()
        self._publish()
        return self.block(height)

    def send(self, *calls, **options):
        """Commits one transaction in a block of its own, and returns it."""
        return self.commit(Tx(*calls, **options)).txs[0]

    def advance(self, count=1):
        """Commits empty blocks."""
        with self._lock:
            for _ in range(count):
                self._stamp()
        self._publish()

    def _stamp(self):
        now = time.time_ns()
        if self._past_clock:
            now = min(now, next(self._past_clock))
        self._times.append(max(now, self._times[-1] + 1) if self._times else now)

    def _publish(self):
        for listener in list(self.listeners):
            listener()

    @contextlib.contextmanager
    def backdated(self, seconds, block_time=BLOCK_TIME):
        """Blocks made inside start that long ago. Earlier blocks move back to make room."""
        start, step = time.time_ns() - int(seconds * SECOND), int(block_time * SECOND)
        shift = max(0, self._times[-1] + step - start)
        self._times = array("q", (moment - shift for moment in self._times))
        self._past_clock = itertools.count(start, step)
        try:
            yield
        finally:
            self._past_clock = None

    def respace(self, intervals):
        """Moves all blocks but the last, to lie so many seconds apart, the newest first."""
        for at, seconds in zip(range(len(self._times) - 1)[::-1], intervals, strict=False):
            self._times[at] = self._times[at + 1] - int(seconds * SECOND)

    def start_ticker(self, interval=0.2):
        """Commits an empty block at that interval, until stop_ticker."""
        self.stop_ticker()
        stop = threading.Event()

        def tick():
            while not stop.wait(interval):
                self.advance()

        self._ticker = threading.Thread(target=tick, daemon=True), stop
        self._ticker[0].start()

    def stop_ticker(self):
        if self._ticker:
            thread, stop = self._ticker
            stop.set()
            thread.join()
            self._ticker = None

    def rotate_io_key(self):
        self.io_key = IoKey(derive("io key", self.io_key.public))

    def owed(self, account, contract=None, since=0):
        """The Notices that the chain carries for an account, in order, from height `since`."""
        return [
            notice
            for notice in self.state.log(("owed", account), self.height)
            if notice.height >= since and (contract is None or notice.contract == str(contract))
        ]

    def block(self, height):
        return self._blocks.get(height) or Block(height, [])

    def txs(self):
        return [tx for block in list(self._blocks.values()) for tx in block.txs]

    def time(self, height):
        """A block's time, in seconds since the epoch."""
        return self._times[height - self.first_height] // SECOND

    def header(self, height):
        return {
            "version": {"block": "11"},
            "chain_id": self.chain_id,
            "height": str(height),
            "time": go_time(self._times[height - self.first_height]),
            "last_block_id": block_id(height - 1),
            "last_commit_hash": _hash("commit", height),
            "data_hash": self.block(height).data_hash,
            "validators_hash": _hash("validators"),
            "next_validators_hash": _hash("validators"),
            "consensus_hash": _hash("consensus"),
            "app_hash": _hash("app", height),
            "last_results_hash": EMPTY_HASH,
            "evidence_hash": EMPTY_HASH,
            "proposer_address": _hash("proposer", size=20),
            "encrypted_random": {
                "random": b64(derive("random", height, size=48)),
                "proof": b64(derive("proof", height)),
            },
            "implicit_hash": "",
        }
