"""`--since` and `rescan` are stored jobs, which repeat nothing and close the gaps that they can."""

import signal
from datetime import datetime, timezone

import pytest
from outages import amounts, gaps, hold_catch_up, offline, pay, wait_state, wait_status

from harness import CTL, assert_delivered, wait_until
from node import ALICE, BOB, CAROL, Token


def test_since_a_height(chain, token, daemon):
    _, start, _ = pay(token, 1, 2, 3)
    chain.advance(500)
    assert "502 blocks" in daemon.add(token, ALICE, "--since", start).stdout
    daemon.wait_caught_up()
    assert amounts(daemon.history()) == [2, 3]


def test_since_a_date(chain, token, daemon):
    with chain.backdated(3 * 86400, block_time=600):
        chain.advance(200)
        _, start, _ = pay(token, 1, 2, 3)
        chain.advance(200)
    chain.advance()
    moment = datetime.fromtimestamp(chain.time(start), timezone.utc)
    daemon.watch(token, ALICE, "--since", moment.strftime("%Y-%m-%dT%H:%M:%SZ"))
    assert amounts(daemon.history()) == [2, 3]
    daemon.run("rescan", "--since", moment.strftime("%Y-%m-%d"))
    daemon.run("rescan", "--since", "2020-01-01")
    assert amounts(daemon.settled(ALICE)) == [2, 3, 1]


def test_a_look_back_is_for_its_own_watch_alone(chain, token, daemon):
    chain.commit(token.transfer(BOB, ALICE, 1), token.transfer(BOB, CAROL, 2))
    daemon.watch(token, ALICE, "alice")
    daemon.watch(token, CAROL, "carol", "--since", 1)
    assert amounts(daemon.history()) == [2]
    job = daemon.ctl("rescan", "alice", "--since", 50)
    assert job == {"from": 50, "to": 101, "blocks": 52, "watches": 1}
    assert amounts(daemon.settled(ALICE, CAROL)) == [2, 1]


def test_a_rescan_repeats_nothing(chain, token, messenger, daemon):
    daemon.watch(token, ALICE)
    daemon.watch(messenger, ALICE, "chat")
    chain.send(token.transfer(BOB, ALICE, 1), token.transfer(BOB, ALICE, 1))
    chain.send(token.batch_transfer(BOB, [(ALICE, 2)]), messenger.message(BOB, ALICE, "a", "a"))
    before = daemon.settled(ALICE)
    daemon.run("rescan", "--since", 1)
    assert daemon.settled(ALICE) == before
    daemon.run("remove", "chat")
    daemon.watch(messenger, ALICE, "renamed", "--since", 1)
    assert daemon.settled(ALICE) == before


def test_watches_share_a_pass(chain, node, token, daemon):
    tokens = [token, *(Token(chain, f"T{number}") for number in range(4))]
    for each in tokens:
        pay(each, 1)
        daemon.add(each, ALICE, "--since", chain.height + 1)
    daemon.wait_live()
    node.rpc.requests.clear()
    assert daemon.ctl("rescan", "--since", 1)["watches"] == 5
    assert len(daemon.settled(ALICE)) == 5
    assert len(node.rpc.calls("tx_search")) == 5


@pytest.mark.threads
@pytest.mark.parametrize("command", ["add", "rescan"])
def test_a_job_survives_a_kill(chain, node, token, daemon, command):
    pay(token, 1)
    chain.advance(1000)
    pay(token, 2)
    hold_catch_up(node, above=600)
    daemon.add(token, ALICE, *(("--since", 1) if command == "add" else ()))
    if command == "rescan":
        daemon.run("rescan", "--since", 1)
    daemon.kill()
    daemon.start().wait_records(1)
    daemon.kill()
    (job,) = wait_state(daemon.start(), "catching-up")["look_backs"]
    assert (job["from"], job["to"]) == (1, chain.height)
    node.heal()
    assert amounts(daemon.settled(ALICE)) == [1, 2]
    assert daemon.status()["look_backs"] == []


def test_a_watch_that_joins_a_job_half_way(chain, node, token, daemon):
    chain.commit(token.transfer(BOB, ALICE, 1), token.transfer(BOB, CAROL, 2))
    chain.advance(1000)
    hold_catch_up(node, above=600)
    daemon.add(token, ALICE, "--since", 1)
    daemon.wait_records(1)
    daemon.add(token, CAROL, "--since", 1)
    node.heal()
    assert len(daemon.settled(ALICE, CAROL)) == 2


def test_removing_the_last_watch_ends_its_job(chain, node, token, daemon):
    pay(token, 1)
    hold_catch_up(node)
    daemon.add(token, ALICE, "savings", "--since", 1)
    daemon.run("remove", "savings")
    assert daemon.ctl("status", "--check")["look_backs"] == []
    node.heal()
    pay(token, 2)
    daemon.watch(token, ALICE)
    pay(token, 3)
    daemon.wait_caught_up()
    assert amounts(daemon.history()) == [3]


@pytest.mark.threads
@pytest.mark.parametrize("first_watch", [True, False])
@pytest.mark.parametrize("mode", ["txhash", "counter"])
def test_blocks_that_land_during_add(chain, node, token, messenger, daemon, mode, first_watch):
    contract = token if mode == "txhash" else messenger
    if not first_watch:
        daemon.watch(contract, CAROL)
    node.faults.lcd.hang = True
    node.lcd.requests.clear()
    key = daemon.home.write("key", contract.viewing_key(ALICE))
    where = ("--contract", contract, "--address", ALICE, "--viewing-key-file", key)
    adding = daemon.home.spawn(CTL, "add", "late", *where)
    wait_until(lambda: node.lcd.requests, "the first request for the seed")
    chain.commit(token.transfer(BOB, ALICE, 1), messenger.message(BOB, ALICE, *["a"] * 40))
    daemon.wait_caught_up()
    node.heal()
    assert adding.wait() == 0
    daemon.wait_caught_up()
    assert_delivered(daemon.history(), chain.owed(ALICE, contract))


@pytest.fixture
def gap(node, token, daemon):
    """Of four transfers made while the daemon was away, the first three are pruned."""
    daemon.watch(token, ALICE, "savings")
    with offline(daemon):
        *lost, node.faults.earliest = pay(token, 1, 2, 3, 4)
    daemon.wait_caught_up()
    assert gaps(daemon.history()) == [(lost[0], lost[-1])]
    return {"watch": "savings", "from": lost[0], "to": lost[-1]}


def test_a_gap_stays_in_status_until_it_is_dismissed(daemon, gap):
    daemon.restart()
    daemon.wait_caught_up()
    status = daemon.ctl("status", "--check", status=1)
    assert (status["state"], status["gaps"]) == ("live", [gap])
    assert "rescan" in status["problems"][0]["advice"]
    assert daemon.ctl("dismiss") == {"dismissed": 1}
    daemon.kill()
    daemon.start().wait_caught_up()
    assert daemon.ctl("status", "--check")["gaps"] == []
    assert len(gaps(daemon.history())) == 1


def test_a_rescan_fills_a_gap_from_an_archive(node, make_node, daemon, gap):
    daemon.configure(node, trusted_rpc=make_node().rpc.url)
    daemon.signal(signal.SIGHUP)
    daemon.wait_log("reloaded")
    daemon.run("rescan", "--since", gap["from"])
    assert amounts(daemon.settled(ALICE)) == [4, 1, 2, 3]
    assert daemon.ctl("status", "--check")["gaps"] == []


def test_a_rescan_that_cannot_fill_a_gap_leaves_it_as_it_was(daemon, gap):
    before = daemon.history()
    daemon.run("rescan", "--since", gap["from"])
    daemon.wait_caught_up()
    assert (daemon.status()["gaps"], daemon.history()) == ([gap], before)


def test_a_rescan_that_fills_part_of_a_gap(node, daemon, gap):
    node.faults.earliest = gap["to"]
    daemon.run("rescan", "--since", gap["from"])
    daemon.wait_caught_up()
    assert daemon.status()["gaps"] == [gap | {"to": gap["to"] - 1}]
    assert amounts(daemon.history()) == [4, 3]


def test_a_rescan_of_blocks_pruned_since_they_were_read_invents_no_gap(node, token, daemon):
    daemon.watch(token, ALICE)
    first, node.faults.earliest = pay(token, 1, 2)
    before = daemon.settled(ALICE)
    daemon.run("rescan", "--since", first)
    assert daemon.settled(ALICE) == before
    daemon.run("status", "--check")


def test_since_before_the_earliest_block(node, token, daemon):
    _, node.faults.earliest = pay(token, 1, 2)
    daemon.watch(token, CAROL, "from-now")
    daemon.watch(token, ALICE, "savings", "--since", 10)
    status = wait_status(daemon, lambda status: status["gaps"])
    assert status["gaps"] == [{"watch": "savings", "from": 10, "to": 101}]
    assert (gaps(daemon.history()), amounts(daemon.history())) == ([(10, 101)], [2])
