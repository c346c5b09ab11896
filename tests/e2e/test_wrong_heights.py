"""One operator's wrong height undoes nothing that is true, and leaves nothing false behind."""

import json
from dataclasses import replace

import pytest
from outages import amounts, offline, pay, wait_status

from harness import wait_until
from node import ALICE, CAROL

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
