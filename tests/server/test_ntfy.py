"""Alerts through a real ntfy server."""

import contextlib
import json
import urllib.request

import pytest

from harness import wait_until
from harness.receiver import add_hook
from harness.waiting import wait_count
from node import ALICE, BOB
from node.port import reserve_port

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def messages(topic):
    with contextlib.suppress(OSError), DIRECT.open(f"{topic}/json?poll=1") as answer:
        return [json.loads(line) for line in answer]
    return None


def texts(topic, count):
    shown = wait_count(lambda: messages(topic), count, "messages")
    return [f"{each['title']}\n{each['message']}" for each in shown]


@pytest.fixture
def ntfy(home, ntfy_program):
    with reserve_port("127.0.0.1") as reserved:
        address = "{}:{}".format(*reserved.getsockname())
        config = home.write("ntfy.yml", f"listen-http: {address}\n")
        server = home.spawn(ntfy_program, "serve", "--config", config)
        wait_until(lambda: messages(f"http://{address}/up") is not None, lambda: server.log)
    return f"http://{address}"


def test_a_payment_and_a_rejected_key(chain, node, token, ntfy, make_daemon):
    daemon = make_daemon(node, start=False, refresh_interval="1s")
    add_hook(daemon, f"{ntfy}/phone", "phone", send="alerts")
    add_hook(daemon, f"{ntfy}/own", "own", send="alerts", show="details")
    daemon.start().watch(token, ALICE, "café")
    chain.send(token.transfer(BOB, ALICE, 1_250_000))
    assert "Received 1.25 sSCRT" in texts(f"{ntfy}/own", 1)[0]
    assert "café" in texts(f"{ntfy}/own", 1)[0]
    texts(f"{ntfy}/phone", 1)
    chain.send(token.set_viewing_key(ALICE, "another"))
    payment, trouble = texts(f"{ntfy}/phone", 2)
    print(payment, trouble, sep="\n--\n")
    assert "viewing key" in trouble
    assert messages(f"{ntfy}/phone")[1]["priority"] == 4
    for private in ("1.25", "1250000", "sSCRT", "secret1"):
        assert private not in payment + trouble
    daemon.run("test-hook", "phone")
    assert "A test from snip52d" in texts(f"{ntfy}/phone", 3)[2]
