"""Nodes, proxies and contracts that answer, but not as they should."""

import re
from datetime import datetime, timezone

import pytest
from outages import amounts, gaps, offline, pay, wait_status

from harness import wait_until
from node import ALICE, CAROL, Chain, Reply


def miss_payments(daemon, token, count=12):
    daemon.watch(token, ALICE)
    daemon.stop()
    return pay(token, *range(1, count + 1))


def claim_to_have_everything(node):
    def rewrite(_, reply):
        reply.body = re.sub(rb'("earliest_block_height": ?)"\d+"', rb'\1"0"', reply.body)
        return reply

    node.faults.rpc.rewrite = rewrite


def test_a_pruned_node_that_gives_0_as_its_earliest_height(node, token, daemon):
    heights = miss_payments(daemon, token)
    node.faults.earliest = heights[6]
    claim_to_have_everything(node)
    daemon.start().wait_caught_up()
    assert gaps(daemon.history()) == [(heights[0], heights[5])]
    assert amounts(daemon.history()) == [7, 8, 9, 10, 11, 12]


def test_a_date_is_found_on_such_a_node(chain, node, token, daemon):
    node.faults.earliest = 60
    claim_to_have_everything(node)
    date = datetime.fromtimestamp(chain.time(80), timezone.utc).isoformat()
    daemon.add(token, ALICE, "--since", date)
    assert daemon.ctl("list")["since"] == 80


def test_an_endless_rate_limit_is_not_waited_for(chain, node, token, make_node, make_daemon):
    limited = make_node()
    daemon = make_daemon(node, limited, stall_timeout="1s")
    chain.start_ticker()
    heights = miss_payments(daemon, token)
    node.faults.earliest = heights[6]
    limited.faults.rpc.rate_limited, limited.faults.rpc.retry_after = 10**9, "3600"
    daemon.start()
    wait_status(daemon, lambda status: status["scanned"] >= heights[-1])
    assert gaps(daemon.history())[0][1] == heights[6] - 1
    assert amounts(daemon.history()) == [7, 8, 9, 10, 11, 12]


@pytest.mark.parametrize(
    "refusal",
    [
        Reply(b"batch requests are not allowed", 403),
        Reply(b"<html>Gateway Timeout</html>", 504),
        Reply(b'[{"id":null,"error":{"message":"no batches"}}]', 200),
    ],
    ids=["text", "timeout", "array"],
)
def test_a_proxy_that_takes_no_batches(node, token, daemon, refusal):
    miss_payments(daemon, token)
    node.faults.rpc.intercept = lambda request: refusal if len(request.calls) > 1 else None
    assert len(daemon.start().settled(ALICE)) == 12


def test_batches_grow_again_after_passing_errors(node, token, daemon):
    miss_payments(daemon, token, 300)
    errors = [Reply(b'{"error":"try again"}', 400)] * 3
    node.faults.rpc.intercept = lambda r: errors.pop() if errors and len(r.calls) > 1 else None
    daemon.start().settled(ALICE)
    sizes = [len(request.calls) for request in node.rpc.requests]
    assert not errors
    assert max(sizes[-10:]) == 10


def test_a_key_that_a_stuck_lcd_has_not_seen(chain, node, token, make_node, make_daemon):
    daemon = make_daemon(node, make_node())
    chain.send(token.set_viewing_key(ALICE, "new key"))
    node.faults.lcd_lag = 50
    daemon.add(token, ALICE, key="new key")
    assert daemon.ctl("list")["state"] == "ok"


def test_a_seed_change_on_a_contract_that_gives_no_height(chain, node, token, daemon):
    token.gives_height = False
    daemon.watch(token, ALICE)
    with offline(daemon):
        chain.advance(1000)
        pay(token, 1)
        chain.send(token.change_seed(ALICE))
        pay(token, 2)
        node.rpc.stop()
    daemon.wait_log("new seed")
    node.rpc.start()
    assert amounts(daemon.settled(ALICE)) == [1, 2]


def test_every_request_has_a_user_agent_that_does_not_name_us(node, token, daemon):
    daemon.watch(token, ALICE)
    sent = [request for request in node.rpc.requests + node.lcd.requests if request.verb != "WS"]
    assert {request.headers["User-Agent"] for request in sent} == {"curl/8"}
    assert any(request.path == "/websocket" for request in sent)


def test_a_watch_added_on_a_false_tip_misses_nothing(chain, node, token, make_node, make_daemon):
    ahead = make_node(Chain(blocks=5000))
    daemon = make_daemon(node)
    daemon.watch(token, CAROL, "first")
    with offline(daemon):
        daemon.configure(rpc=[ahead.rpc.url, node.rpc.url], stall_timeout="2s")
        node.rpc.stop()
    daemon.add(token, ALICE, "second")
    wait_status(daemon, lambda status: status["scanned"] == 5000)
    ahead.stop()
    node.rpc.start()
    chain.start_ticker()
    pay(token, 1)
    wait_until(lambda: amounts(daemon.history()), daemon.status)
    assert amounts(daemon.history()) == [1]
