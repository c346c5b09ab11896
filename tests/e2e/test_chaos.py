"""Everything goes wrong at once, and still each notification is in the history exactly once.

SNIP52_CHAOS_NOTIFICATIONS and SNIP52_CHAOS_KILLS set the size. SNIP52_CHAOS_SEED chooses the
traffic and the faults; where each one lands in the daemon's work is up to the scheduler.
"""

import os
import random
import time
from collections import Counter

import pytest
from chaos import Consumer, Traffic, disturb, heal, lie, start_adding
from outages import wait_status

from harness import assert_delivered, wait_until

SEED = int(os.environ.get("SNIP52_CHAOS_SEED", "52"))
NOTIFICATIONS = int(os.environ.get("SNIP52_CHAOS_NOTIFICATIONS", "2000"))
KILLS = int(os.environ.get("SNIP52_CHAOS_KILLS", "20"))

# A daemon that never lives to catch up saves no progress, so each storm ends in a calm.
KILLS_PER_STORM = min(20, KILLS // 4 + 1)
# A step brings about 12 notifications.
STEPS_PER_LIFE = NOTIFICATIONS // KILLS // 12 + 1


class Chaos:
    def __init__(self, chain, daemon):
        self.chain, self.daemon, self.rng = chain, daemon, random.Random(SEED)
        self.traffic = Traffic(chain, self.rng)
        self.consumer = Consumer(daemon, random.Random(SEED))
        self.counts, self.adding = Counter(), []
        self.liar = self.rng.choice(daemon.nodes)
        self.unwatched = self.rng.sample(self.traffic.subjects, len(self.traffic.subjects))

    def add_watch(self):
        if self.unwatched:
            subject = self.unwatched.pop()
            subject.since = self.rng.randint(max(1, self.chain.height - 1500), self.chain.height)
            self.adding.append(start_adding(self.daemon, subject))

    def change_seed(self):
        """A seed that is replaced before the daemon has fetched it is lost by design."""
        subject = self.rng.choice(self.traffic.subjects)
        if subject.listed and self.consumer.newest.get(subject.name, 0) > subject.seed_changed_at:
            change = subject.contract.change_seed(subject.account)
            subject.seed_changed_at = self.chain.send(change).height
            self.counts["seed changes"] += 1

    def step(self):
        node, chance = self.rng.choice(self.daemon.nodes), self.rng.random()
        if chance < 0.05:
            lie(self.liar, self.rng)
            self.counts["lies"] += 1
        elif chance < 0.25:
            disturb(node, self.rng)
            self.counts["faults"] += 1
        elif chance < 0.45:
            heal(node)
        elif chance < 0.50:
            self.add_watch()
        elif chance < 0.50 + min(0.08, 16 / KILLS):
            self.change_seed()
        self.traffic.commit()
        time.sleep(self.rng.random() * 0.04)

    def leave_the_liar_alone(self):
        """Long enough for its word to be delivered as unconfirmed."""
        heal(self.liar)
        lie(self.liar, self.rng)
        for node in self.daemon.nodes:
            if node is not self.liar:
                node.rpc.stop()
        for _ in range(8):
            self.traffic.commit()
            time.sleep(0.6)
        for node in self.daemon.nodes:
            if node is not self.liar:
                heal(node)

    def live_and_die(self):
        self.counts["kills"] += 1
        for _ in range(self.rng.randint(0, 2 * STEPS_PER_LIFE)):
            self.step()
        time.sleep(self.rng.choice([0, 0.02, 0.1, 0.4]))
        self.daemon.kill()
        self.traffic.commit()
        self.daemon.start(wait=self.rng.random() < 0.9)

    def calm(self):
        for node in self.daemon.nodes:
            heal(node)
        self.chain.start_ticker(0.1)
        while self.adding:
            self.adding.pop().wait()
        self.daemon.wait_caught_up()
        listed = {watch["name"] for watch in self.daemon.status()["watches"]}
        for subject in self.traffic.subjects:
            if subject.since and subject.name not in listed:
                wait_until(lambda s=subject: start_adding(self.daemon, s).wait() == 0, "add")
            subject.listed = bool(subject.since)
        # A start refreshes every watch, so the last changes are found too.
        self.daemon.restart()
        self.daemon.wait_caught_up()
        wait_status(
            self.daemon,
            lambda status: (
                status["health"]["failing"] == 0
                and status["unconfirmed"] == 0
                and status["caught_up"]
            ),
        )
        self.chain.stop_ticker()

    def run(self):
        for _ in range(len(self.unwatched) // 2):
            self.add_watch()
        self.calm()
        while self.counts["kills"] < KILLS or len(self.traffic.owed()) < NOTIFICATIONS:
            # A calm ends with every definition fetched. One that is replaced sooner is never seen.
            self.liar = self.rng.choice(self.daemon.nodes)
            change_at, alone_at = (self.rng.randrange(KILLS_PER_STORM) for _ in range(2))
            for life in range(KILLS_PER_STORM):
                if life == alone_at:
                    self.leave_the_liar_alone()
                if life == change_at:
                    self.traffic.change_channels()
                    self.counts["channel changes"] += 1
                self.live_and_die()
            self.calm()


def without_chance_hits(records, owed):
    """About one filter in a million matches an account that is not in it."""
    due = {(notice.txhash, notice.account, notice.channel) for notice in owed}
    hits = [
        r
        for r in records
        if "chance" in r
        and not r.get("unconfirmed")
        and r["kind"] == "possible"
        and (r["txhash"], r["account"], r["channel"]) not in due
    ]
    assert len(hits) <= 2 + len(records) // 10_000, hits[:3]
    return [record for record in records if record not in hits]


def first_unacknowledged(daemon):
    return daemon.ctl("ack", "--consumer", "chaos", 1)["next"]


@pytest.mark.threads
def test_chaos(chain, make_node, make_daemon):
    daemon = make_daemon(
        make_node(), make_node(), make_node(), stall_timeout="2s", refresh_interval="5s"
    )
    chaos, follower = Chaos(chain, daemon), daemon.follow("--after", 0)
    consumer = chaos.consumer
    consumer.start()
    try:
        chaos.run()
        records, owed = daemon.history(), chaos.traffic.owed()
        wait_until(lambda: first_unacknowledged(daemon) > len(records), "every acknowledgement")
    finally:
        consumer.finished.set()
    modes = Counter(notice.mode for notice in owed)
    print(f"seed {SEED}: {len(owed)} owed {dict(modes)} in {chain.height} blocks, {chaos.counts}")
    print(Counter("unconfirmed" if r.get("unconfirmed") else r["kind"] for r in records))

    assert [record for record in records if record["kind"] == "gap"] == []
    assert_delivered(without_chance_hits(records, owed), owed)
    assert [record["seq"] for record in records] == list(range(1, len(records) + 1))
    assert set(modes) == {"counter", "txhash", "bloom"}
    assert follower.wait(len(records)) == records
    assert consumer.broken_promises == []
    assert consumer.ids == {record["seq"]: record["id"] for record in records}
