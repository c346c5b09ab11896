"""One operator's wrong height undoes nothing that is true, and leaves nothing false behind."""

import json
from dataclasses import replace

import pytest
from outages import amounts, offline, pay, wait_refreshes, wait_status

from harness import wait_until
from node import ALICE, BOB, CAROL, Messenger, Notifier

FAR_FUTURE = "2099-01-01T00:00:00Z"


def kinds(daemon):
    return [record["kind"] for record in daemon.history()]


def following(status):
    return [each["following"] for each in status["endpoints"] if each["role"] == "rpc"]


def rewrite_status(node, **sync_info):
    def rewrite(request, reply):
        if [method for method, _ in request.calls] != ["status"]:
            return reply
        answer = json.loads(reply.body)
        answer["result"]["sync_info"] |= sync_info
        return replace(reply, body=json.dumps(answer).encode())

    node.faults.rpc.rewrite = rewrite


@pytest.fixture
def nodes(make_node):
    return [make_node(), make_node()]


@pytest.fixture
def daemon(token, nodes, make_daemon):
    """Follows two operators, and has a confirmed payment of 1."""
    daemon = make_daemon(*nodes, stall_timeout="1h")
    daemon.watch(token, ALICE)
    pay(token, 1)
    wait_status(daemon, lambda status: daemon.history() and not status["unconfirmed"])
    return daemon


def test_an_operator_that_trails_retracts_nothing(chain, token, nodes, daemon):
    with offline(daemon):
        nodes[1].rpc.stop()
        nodes[1].faults.stuck_at = chain.height
        chain.advance(150)
        pay(token, 2)
    daemon.wait_records(2)
    with offline(daemon):
        nodes[1].rpc.start()
    wait_status(daemon, lambda status: following(status) == [True, True])
    assert "retracted" not in kinds(daemon)
    nodes[1].heal()
    wait_status(daemon, lambda status: not status["unconfirmed"])
    assert kinds(daemon) == ["notification", "notification", "confirmed"]


def test_a_low_head_with_a_new_time_keeps_no_alert_back(chain, token, nodes, daemon):
    with offline(daemon):
        nodes[1].faults.stuck_at = chain.height + 1
        rewrite_status(nodes[1], latest_block_time=FAR_FUTURE)
        chain.advance(30)
        pay(token, 2)
    chain.start_ticker(0.5)
    wait_until(lambda: 2 in amounts(daemon.history()), daemon.status)


def test_what_was_stripped_comes_after_a_restart(token, nodes, daemon):
    liar, honest = nodes
    honest.rpc.stop()
    liar.faults.lie = "stripped"
    pay(token, 2)
    wait_status(daemon, lambda status: status["unconfirmed"])
    with offline(daemon):
        honest.rpc.start()
    assert daemon.wait_records(2)[1]["unconfirmed"]


def test_a_watch_that_is_added_again_retracts_nothing(chain, token, nodes, daemon):
    daemon.add(token, CAROL, "other")
    nodes[1].rpc.stop()
    pay(token, 2)
    name = daemon.wait_records(2)[1]["watch"]
    daemon.run("remove", name)
    chain.advance(3)
    daemon.add(token, ALICE)
    nodes[1].rpc.start()
    wait_status(daemon, lambda status: not status["unconfirmed"])
    assert "retracted" not in kinds(daemon)


def test_one_operator_that_moves_a_start_back_retracts_nothing(chain, token, nodes, make_daemon):
    honest, liar = nodes
    liar.rpc.stop()
    daemon = make_daemon(*nodes, stall_timeout="1h")
    daemon.watch(token, ALICE)
    start = chain.height + 1
    pay(token, 1)
    daemon.wait_records(1)
    with offline(daemon):
        honest.rpc.stop()
        liar.faults.stuck_at = start - 20
        rewrite_status(liar, latest_block_time=FAR_FUTURE)
        liar.rpc.start()
    wait_status(daemon, lambda status: status["watches"][0]["since"] < start)
    assert kinds(daemon) == ["notification"]


def test_a_gap_above_the_true_tip_goes(chain, nodes, daemon):
    with offline(daemon):
        nodes[1].faults.chain_id = "another-1"
        nodes[0].faults.height_lead = 1_000_000
        nodes[0].faults.earliest = chain.height + 1_000_000
    wait_status(daemon, lambda status: status["gaps"])
    with offline(daemon):
        for node in nodes:
            node.heal()
    wait_status(daemon, lambda status: status["ok"])


def test_an_lcd_that_understates_its_height_loses_no_counter(chain, node, make_daemon):
    class Backdated(Messenger):
        def _single(self, context, account, arguments):
            answer = super()._single(context, account, arguments)
            answer["channel_info"]["as_of_block"] = str(start)
            return answer

    messenger, start = Backdated(chain), chain.height
    daemon = make_daemon(node, refresh_interval="1s")
    daemon.watch(messenger, ALICE)
    wait_refreshes(node)
    node.faults.stuck_at = chain.height
    chain.send(messenger.message(BOB, ALICE, "hello"))
    wait_status(daemon, lambda status: status["gaps"])
    node.heal()
    wait_until(lambda: "notification" in kinds(daemon), daemon.status)
    wait_status(daemon, lambda status: not status["gaps"])


def test_an_lcd_that_passes_old_state_off_as_new(chain, nodes, make_daemon):
    class Postdated(Notifier):
        def channel_info(self, context, account, arguments):
            answer = super().channel_info(context, account, arguments)
            answer["channel_info"]["as_of_block"] = str(chain.height)
            return answer

    contract = Postdated(chain, [{"channel": "turn", "mode": "txhash"}])
    daemon = make_daemon(*nodes, refresh_interval="1s")
    liar, honest = nodes
    daemon.watch(contract, ALICE)
    honest.lcd.stop()
    liar.faults.lcd_lag = 5000
    chain.commit(contract.change_seed(ALICE), contract.notify(BOB, ALICE, "turn", "yours"))
    chain.advance(2000)
    daemon.wait_caught_up()
    wait_refreshes(liar)
    honest.lcd.start()
    assert len(daemon.wait_records(1)) == 1
