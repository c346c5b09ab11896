"""Any height that the feed did not prove is fetched, and only a whole answer counts."""

import ctypes
import os
import random
import signal
import subprocess

import pytest
from outages import amounts, gaps, hold_catch_up, offline, pay, wait_state, wait_status

from harness import CTL, assert_delivered, exact_change, wait_until
from node import ALICE, BOB, CAROL, Chain
from node.loop import on_loop

DAY = 14_700
CLONE_NEWNET = 0x40000000


def miss_blocks(daemon, token, blocks=12):
    """Stops the daemon and commits blocks whose last transaction, like their first, is ours."""
    daemon.watch(token, ALICE)
    daemon.stop()
    for amount in range(blocks):
        token.chain.commit(*(token.transfer(BOB, to, amount) for to in (ALICE, CAROL, ALICE)))
    return range(token.chain.height - blocks + 1, token.chain.height + 1)


FEED_FAULTS = {
    "a-dropped-tx": {"drop": lambda event: event.tx and event.tx.index == 1},
    "every-tx-dropped": {"drop": lambda event: event.tx},
    "dropped-headers": {"drop": lambda event: not event.tx and event.height <= 102},
    "dropped-blocks": {"drop": lambda event: event.height <= 102},
    "repeats": {"repeat": True},
    "late-txs": {"withhold": lambda event: event.tx},
    "late-headers": {"withhold": lambda event: not event.tx},
    "shuffled": {"withhold": True, "reorder": random.Random(1)},
}


@pytest.mark.threads
@pytest.mark.parametrize("faults", FEED_FAULTS.values(), ids=FEED_FAULTS)
def test_a_faulty_feed(chain, node, token, daemon, faults):
    daemon.watch(token, ALICE)
    for name, value in faults.items():
        setattr(node.faults, name, value)
    for _ in range(3):
        chain.commit(*(token.transfer(BOB, ALICE, amount) for amount in (1, 2, 3)))
    node.feed.release()
    assert len(daemon.settled(ALICE)) == 9
    assert node.feed.opened == 1


NODES_WITH_ANOTHER_WAY = {
    "short-search": {"short": {"tx_search"}},
    "empty-search": {"empty": {"tx_search"}},
    "lagging-index": {"indexer_lag": 5},
    "overwritten-index": {"overwritten": {103, 112}},
    "no-index": {"indexer": False},
    "discarded-results": {"discard_results": True},
    "batches-of-3": {"max_batch": 3},
    "no-batches-or-index": {"max_batch": 1, "indexer": False},
}


@pytest.mark.parametrize("faults", NODES_WITH_ANOTHER_WAY.values(), ids=NODES_WITH_ANOTHER_WAY)
def test_a_node_that_can_supply_blocks_in_one_way_only(node, token, daemon, faults):
    miss_blocks(daemon, token)
    for name, value in faults.items():
        setattr(node.faults, name, value)
    records = daemon.start().settled(ALICE)
    assert amounts(records) == [amount for amount in range(12) for _ in range(2)]


@pytest.mark.parametrize("fault", ["short", "empty"])
@pytest.mark.parametrize("method", ["blockchain", "block", "block_results"])
def test_an_incomplete_answer_is_asked_for_again(node, token, daemon, method, fault):
    missed = miss_blocks(daemon, token)
    node.faults.indexer = False
    setattr(node.faults, fault, {method})
    daemon.start()
    status = wait_status(daemon, lambda status: "incomplete" in str(status["endpoints"]))
    assert (status["caught_up"], status["scanned"]) == (False, missed[0] - 1)
    node.heal()
    assert len(daemon.settled(ALICE)) == 24


def test_a_block_that_is_stored_but_not_yet_executed(node, token, daemon):
    miss_blocks(daemon, token)
    node.faults.results_lag = node.faults.indexer_lag = 1
    daemon.start().wait_records(22)
    asked = len(node.rpc.calls("block_results"))
    wait_until(lambda: len(node.rpc.calls("block_results")) >= asked + 5, "retries")
    node.heal()
    assert len(daemon.settled(ALICE)) == 24


def test_a_block_of_many_pages(chain, token, daemon):
    daemon.watch(token, ALICE)
    with offline(daemon):
        for count in (100, 101, 1001):
            others = [token.transfer(BOB, CAROL, 1) for _ in range(count - 1)]
            chain.commit(*others, token.transfer(BOB, ALICE, count))
    assert amounts(daemon.settled(ALICE)) == [100, 101, 1001]


def test_a_rate_limit_is_waited_out(node, token, daemon):
    daemon.watch(token, ALICE)
    node.faults.drop = lambda event: event.tx
    node.faults.rpc.rate_limited, node.faults.rpc.retry_after = 1, "2"
    node.rpc.requests.clear()
    pay(token, 1)
    wait_status(daemon, lambda status: status["last_seq"] == 1)
    refused, retry, *_ = node.rpc.requests
    assert refused.status == 429
    assert retry.time - refused.time >= 2
    assert len(daemon.settled(ALICE)) == 1


FAILURES = {
    "down": lambda node: node.stop(),
    "bad-gateway": lambda node: setattr(node.faults.rpc, "html", 502),
    "hanging": lambda node: setattr(node.faults.rpc, "hang", True),
    "stuck": lambda node: setattr(node.faults, "stuck_at", 100),
    "syncing": lambda node: [setattr(node.faults, *f) for f in (("catching_up", True), ("lag", 9))],
    "empty-answers": lambda node: setattr(node.faults, "empty", {"blockchain"}),
    "no-results": lambda node: [
        setattr(node.faults, *f) for f in (("indexer", False), ("discard_results", True))
    ],
    "rate-limited-for-an-hour": lambda node: [
        setattr(node.faults.rpc, *f) for f in (("rate_limited", 99), ("retry_after", "3600"))
    ],
}


@pytest.mark.parametrize("fail", FAILURES.values(), ids=FAILURES)
def test_failover(chain, node, token, make_node, make_daemon, fail):
    daemon = make_daemon(node, make_node(), make_node(), stall_timeout="2s")
    miss_blocks(daemon, token)
    fail(node)
    chain.start_ticker()
    daemon.start().wait_records(24)
    pay(token, 1)
    wait_until(lambda: exact_change(daemon.history()) == 2 * sum(range(12)) + 1, daemon.status)
    assert gaps(daemon.history()) == []


def test_an_endpoint_that_claims_a_height_far_ahead(chain, token, make_node, make_daemon):
    """Such as a node that kept the blocks of a test network from before its reset."""
    ahead, honest = make_node(Chain(blocks=5000)), make_node()
    daemon = make_daemon(honest, stall_timeout="2s")
    daemon.watch(token, ALICE)
    with offline(daemon):
        daemon.configure(rpc=[ahead.rpc.url, honest.rpc.url], stall_timeout="2s")
    chain.start_ticker()
    ahead.chain.start_ticker()
    pay(token, 1)
    wait_until(lambda: 1 in amounts(daemon.history()), "the payment")
    ahead.chain.stop_ticker()
    assert daemon.status()["tip"] <= chain.height
    assert gaps(daemon.history()) == []


def test_blocks_without_an_index_or_results_are_one_gap(chain, node, token, daemon):
    missed = miss_blocks(daemon, token)
    chain.advance(10)
    node.faults.indexer, node.faults.discard_results = False, True
    daemon.start().wait_live()
    pay(token, 1)
    daemon.wait_caught_up()
    assert gaps(daemon.history()) == [(missed[0], missed[-1])]
    assert amounts(daemon.history()) == [1]


def test_an_archive_that_is_down_for_a_while_is_waited_for(node, token, make_node, make_daemon):
    archive = make_node()
    daemon = make_daemon(node, archive, rpc=node.rpc.url, trusted_rpc=archive.rpc.url)
    node.faults.earliest = miss_blocks(daemon, token)[6]
    archive.faults.rpc.refuse_connections = 4
    daemon.start()
    wait_until(lambda: exact_change(daemon.history()) == 2 * sum(range(12)), daemon.status)
    assert gaps(daemon.history()) == []


def test_pruning_that_overtakes_a_catch_up(node, token, daemon):
    missed = miss_blocks(daemon, token)
    hold_catch_up(node)
    wait_state(daemon.start(), "catching-up")
    node.faults.earliest, node.faults.rpc.intercept = missed[6], None
    daemon.wait_caught_up()
    assert gaps(daemon.history()) == [(missed[0], missed[5])]
    assert_delivered(daemon.history(), token.chain.owed(ALICE, since=missed[6]))


@pytest.mark.threads
def test_live_notifications_do_not_wait_behind_a_catch_up(node, token, daemon):
    missed = miss_blocks(daemon, token)
    hold_catch_up(node)
    wait_state(daemon.start(), "catching-up")
    pay(token, 99)
    assert amounts(daemon.wait_records(1)) == [99]
    status = daemon.ctl("status", "--check", status=1)
    assert (status["scanned"], status["blocks_left"]) == (missed[0] - 1, len(missed))
    assert "12 blocks left" in daemon.run("wait", "--timeout", "1s", status=1).stderr

    waiting = daemon.home.spawn(CTL, "wait")
    node.heal()
    assert waiting.wait() == 0
    assert len(daemon.history()) == 25
    daemon.run("status", "--check")


def test_a_catch_up_resumes_where_it_stopped(chain, node, token, daemon):
    miss_blocks(daemon, token)
    chain.advance(2000)
    pay(token, 1)
    hold_catch_up(node, above=1200)
    reached = wait_status(daemon.start(), lambda status: status["scanned"] >= 900)["scanned"]
    with offline(daemon):
        node.heal()
        node.rpc.requests.clear()
    assert len(daemon.settled(ALICE)) == 25
    assert min(int(params["minHeight"]) for _, params in node.rpc.calls("blockchain")) > reached


def test_a_node_with_old_blocks_is_not_live(chain, token, daemon):
    daemon.watch(token, ALICE)
    with chain.backdated(3600):
        pay(token, 1)
    assert not wait_state(daemon, "behind")["caught_up"]
    daemon.run("wait", "--timeout", "1s", status=1)
    assert len(daemon.history()) == 1
    chain.advance()
    wait_state(daemon, "live")


def test_no_node_is_not_live(node, token, daemon):
    daemon.watch(token, ALICE)
    node.stop()
    wait_state(daemon, "connecting")
    daemon.restart()
    assert daemon.ctl("status", "--check", status=1)["state"] == "connecting"
    assert "timed out" in daemon.run("wait", "--timeout", "1s", status=1).stderr


def test_wait_covers_blocks_that_the_feed_has_not_brought(chain, node, token, daemon):
    daemon.watch(token, ALICE)
    node.faults.withhold = True
    pay(token, 1)
    result = daemon.run("wait", "--timeout", "1s", status=None)
    assert result.returncode == 1 or len(daemon.history()) == 1
    node.feed.release()
    assert len(daemon.settled(ALICE)) == 1


def test_a_suspend_with_the_socket_left_open(chain, node, token, daemon):
    daemon.watch(token, ALICE)
    node.faults.backlog = 20
    daemon.signal(signal.SIGSTOP)
    while len(node.feed.subscriptions) == 2:
        chain.send(token.transfer(BOB, ALICE, 1), padding=100_000)
    pay(token, 2)
    daemon.signal(signal.SIGCONT)
    assert amounts(daemon.settled(ALICE)).count(2) == 1


@pytest.fixture
def own_network():
    """Moves this thread and the node's into a new network namespace, with loopback alone."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as usual:
        if libc.unshare(CLONE_NEWNET) != 0:
            pytest.skip("needs the right to make a network namespace")
        try:
            with open("/proc/thread-self/ns/net") as own:
                assert os.fstat(own.fileno()).st_ino != os.fstat(usual.fileno()).st_ino
                assert on_loop(libc.setns)(own.fileno(), CLONE_NEWNET) == 0
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert on_loop(libc.setns)(usual.fileno(), CLONE_NEWNET) == 0
            assert libc.setns(usual.fileno(), CLONE_NEWNET) == 0


@pytest.mark.threads
def test_a_network_change_does_not_wait_for_the_stall_timeout(
    own_network, node, token, make_daemon
):
    daemon = make_daemon(node, stall_timeout="1h")
    daemon.watch(token, ALICE)
    node.rpc.black_hole()
    pay(token, 1)
    subprocess.run(["ip", "address", "add", "127.0.0.2/32", "dev", "lo"], check=True)
    assert amounts(daemon.wait_records(1)) == [1]


def commit_days(token, days):
    """A quarter of the blocks have a transaction, and one in fifty of those is ours."""
    chain, rng = token.chain, random.Random(1)
    busy = set(rng.sample(range(days * DAY), days * DAY // 4))
    with chain.backdated(days * DAY * 6):
        for block in range(days * DAY):
            to = ALICE if rng.random() < 0.02 else CAROL
            chain.send(token.transfer(BOB, to, 1)) if block in busy else chain.advance()


@pytest.mark.threads
@pytest.mark.parametrize(("indexer", "budget"), [(True, 600), (False, 850)])
def test_a_day_offline(node, token, make_daemon, indexer, budget):
    daemon = make_daemon(node, stall_timeout="1h")
    daemon.watch(token, ALICE)
    with offline(daemon):
        commit_days(token, 1)
        node.faults.indexer = indexer
        node.rpc.requests.clear()
        node.lcd.requests.clear()
    records = daemon.settled(ALICE)
    assert [record["height"] for record in records] == sorted(r["height"] for r in records)
    assert sum(r.verb != "WS" for r in node.rpc.requests + node.lcd.requests) <= budget
