"""The parts of the chaos test: traffic, misbehaving endpoints, and a consumer that keeps score."""

import contextlib
import random
import threading
from dataclasses import dataclass

from harness import CTL, RpcFailure
from node import BOB, Contract, Messenger, Notifier, Token, Tx, address
from node.lies import LIES

ACCOUNTS = [address(f"chaos {number}") for number in range(6)]
STRANGERS = [address(f"stranger {number}") for number in range(4)]


@dataclass
class Subject:
    """An account on a contract, which is watched from `since` once that is set."""

    name: str
    contract: Contract
    account: str
    since: int | None = None
    listed: bool = False
    seed_changed_at: int = 0


def game_rows(version):
    """Each version adds a channel, and gives the filter another size."""
    number = {"type": "uint64", "label": "n"}
    data = {"type": "packet[2]", "version": "1", "packet_size": 8, "data": number}
    parameters = {"m": 512 << version % 3, "k": 12, "h": "sha256"}
    group = {"channel": "group", "mode": "bloom", "parameters": parameters, "data": data}
    modes = ("txhash", "counter")
    return [
        group,
        *({"channel": f"c{n}", "mode": modes[n % 2]} for n in range(min(version + 1, 40))),
    ]


class Traffic:
    """Blocks of notifications in all three modes, to watched accounts and to strangers."""

    def __init__(self, chain, rng):
        self.chain, self.rng = chain, rng
        self.token = Token(chain)
        self.messengers = [Messenger(chain), Messenger(chain, spec_form=True)]
        self.game, self.game_version = Notifier(chain, game_rows(0)), 0
        self.subjects = [
            Subject(f"watch-{i}-{j}", contract, account)
            for i, contract in enumerate([self.token, *self.messengers, self.game])
            for j, account in enumerate(ACCOUNTS)
        ]

    def owed(self):
        watched = [subject for subject in self.subjects if subject.since]
        return [n for s in watched for n in self.chain.owed(s.account, s.contract, s.since)]

    def _call(self):
        rng, everyone = self.rng, ACCOUNTS + STRANGERS[:1]
        to, amount = rng.choice(everyone), rng.randint(1, 1000)
        match rng.randrange(8):
            case 0 | 1:
                return self.token.transfer(rng.choice([BOB, *ACCOUNTS]), to, amount)
            case 2:
                # Whoever is named twice gets no packet, only a `possible`.
                recipients = [to, *rng.sample(everyone, rng.randint(1, 6))]
                return self.token.batch_transfer(BOB, [(each, amount) for each in recipients])
            case 3:
                return rng.choice(self.messengers).react(BOB, to, "+1")
            case 4:
                return self.game.notify_group(BOB, "group", [(to, amount.to_bytes(8, "big"))])
            case 5:
                row = rng.choice(game_rows(self.game_version)[1:])
                return self.game.notify(BOB, to, row["channel"], amount)
            case _:
                # Forty at once are more than a listener looks ahead.
                texts = ["hello"] * rng.choices([1, 3, 40], [10, 10, 1])[0]
                return rng.choice(self.messengers).message(BOB, to, *texts)

    def change_channels(self):
        self.game_version += 1
        self.chain.send(self.game.set_rows(BOB, game_rows(self.game_version)))

    def _tx(self):
        calls = [self._call() for _ in range(self.rng.randint(1, 3))]
        return Tx(*calls, fail=self.rng.random() < 0.05)

    def commit(self):
        self.chain.commit(*(self._tx() for _ in range(self.rng.randint(1, 4))))
        self.chain.advance(self.rng.choice([0, 0, 0, 1, 3, 60]))


def disturb(node, rng):
    """One thing goes wrong with an endpoint, until it is healed."""
    faults, dice = node.faults, random.Random(rng.random())
    method = rng.choice(["blockchain", "tx_search", "block", "block_results"])
    switches = [
        (faults, "drop", lambda _: dice.random() < 0.3),
        (faults, "repeat", lambda _: dice.random() < 0.3),
        (faults, "withhold", lambda _: dice.random() < 0.3),
        (faults, "reorder", dice),
        (faults, "cut_after", rng.randint(1, 4)),
        (faults, "lag", rng.randint(1, 80)),
        (faults, "indexer", False),
        (faults, "indexer_lag", rng.randint(1, 80)),
        (faults, "results_lag", 1),
        (faults, "short", {method}),
        (faults, "empty", {method}),
        (faults, "max_batch", rng.randint(1, 9)),
        (faults, "lcd_lag", rng.randint(1, 200)),
        (faults.rpc, "html", 502),
        (faults.rpc, "rate_limited", 2),
        (faults.rpc, "refuse_connections", 3),
        (faults.lcd, "html", 503),
    ]
    if rng.random() < 0.7:
        setattr(*rng.choice(switches))
    else:
        rpc = node.rpc
        rng.choice([rpc.cut, rpc.reset, rpc.black_hole, node.feed.cancel, node.stop])()


def lie(node, rng):
    if rng.random() < 0.8:
        node.faults.lie = rng.choice(LIES)
    else:
        node.faults.height_lead = rng.choice([1, 50, 1_000_000])


def heal(node):
    node.start()
    node.feed.release()
    node.heal()


def start_adding(daemon, subject):
    """In the background, so that a kill can land in the middle of it."""
    key = daemon.home.write(f"{subject.name}.key", subject.contract.viewing_key(subject.account))
    where = ("--contract", subject.contract, "--address", subject.account)
    options = ("--viewing-key-file", key, "--since", subject.since)
    return daemon.home.spawn(CTL, "add", subject.name, *where, *options)


class Consumer(threading.Thread):
    """Acknowledges late and out of order, and reconnects whenever the daemon dies."""

    def __init__(self, daemon, rng):
        super().__init__(daemon=True)
        self._target_daemon, self._rng = daemon, rng
        self.ids = {}  # by seq
        self.acknowledged = set()
        self.newest = {}  # by watch, the height of its latest notification
        self.broken_promises = []
        self.finished = threading.Event()

    def run(self):
        while not self.finished.wait(0.02):
            with contextlib.suppress(OSError, ValueError), self._target_daemon.connect() as client:
                try:
                    self._consume(client)
                except RpcFailure as failure:
                    self.broken_promises.append(failure.message)

    def _consume(self, client):
        client.call("follow", consumer="chaos")
        client.socket.settimeout(0.5)
        unacknowledged = []
        with contextlib.suppress(TimeoutError):
            while message := client.receive():
                unacknowledged.append(self._take(message["params"]))
                if len(unacknowledged) == 200:
                    self._rng.shuffle(unacknowledged)
                    self._acknowledge(unacknowledged[:150])
                    del unacknowledged[:150]
        if unacknowledged:
            self._acknowledge(unacknowledged)

    def _take(self, record):
        seq, watch = record["seq"], record["watch"]
        if seq in self.acknowledged:
            self.broken_promises.append(f"{seq} was offered after its acknowledgement")
        if self.ids.setdefault(seq, record["id"]) != record["id"]:
            self.broken_promises.append(f"{seq} was given to two records")
        if (
            record["kind"] in ("notification", "confirmed")
            and "raw" in record
            and not record.get("unconfirmed")
        ):
            self.newest[watch] = max(record["height"], self.newest.get(watch, 0))
        return seq

    def _acknowledge(self, seqs):
        with self._target_daemon.connect() as client:
            client.call("ack", consumer="chaos", seqs=seqs)
        self.acknowledged.update(seqs)
