"""No LCD can make the daemon encrypt a credential to a key or code hash of its own choosing."""

import json

import pytest

from harness import wait_until
from node import ADMIN, ALICE, BOB
from node.encoding import b64
from node.lcd import THIEF_CODE_HASH, THIEF_IO_KEY, WRONG_CODE_HASH, WRONG_IO_KEY


class IoKey:
    name, title, forged = "io-key", "IO key", b64(THIEF_IO_KEY.public)
    switch, error = "swap_io_key", WRONG_IO_KEY

    def value(token):
        return b64(token.chain.io_key.public)

    def change(token):
        token.chain.rotate_io_key()


class CodeHash:
    name, title, forged = "code-hash", "code hash", THIEF_CODE_HASH
    switch, error = "swap_code_hash", WRONG_CODE_HASH

    def value(token):
        return token.code_hash()

    def change(token):
        token.chain.send(token.migrate(ADMIN))


@pytest.fixture(params=[IoKey, CodeHash], ids=lambda pin: pin.name)
def pin(request):
    return request.param


def lie(node, pin):
    """Serves a value of its own, and claims that the enclave turns down the true one."""
    setattr(node.faults, pin.switch, True)
    node.faults.query_error = pin.error


def changes(daemon):
    with daemon.connect() as client:
        return client.call("pins")["changes"]


def assert_still_listening(chain, token, daemon):
    chain.send(token.transfer(BOB, ALICE, 5))
    daemon.settled(ALICE)


@pytest.mark.parametrize("place", [0, 2])
def test_two_honest_operators_outvote_a_first_lie(chain, token, make_node, make_daemon, pin, place):
    nodes = [make_node() for _ in range(3)]
    lie(nodes[place], pin)
    daemon = make_daemon(*nodes)
    daemon.watch(token, ALICE)
    assert_still_listening(chain, token, daemon)
    assert nodes[place].lcd.stolen == []
    assert daemon.status()["ok"]


@pytest.mark.parametrize("other", ["honest", "down"])
def test_one_of_two_operators_cannot_set_a_first_value(token, make_node, make_daemon, pin, other):
    liar, second = make_node(), make_node()
    lie(liar, pin)
    if other == "down":
        second.lcd.stop()
    daemon = make_daemon(liar, second)
    assert "do not agree" in daemon.add(token, ALICE, status=1).stderr
    assert liar.lcd.queries() == []
    assert daemon.ctl_lines("list") == []


def test_one_operator_under_two_names_has_one_vote(token, make_node, make_daemon, pin):
    liar, honest = make_node(), make_node()
    lie(liar, pin)
    names = [liar.lcd.url.replace(liar.host, f"{host}.liar.localhost") for host in "ab"]
    daemon = make_daemon(honest, lcd=[*names, honest.lcd.url])
    assert "do not agree" in daemon.add(token, ALICE, status=1).stderr
    assert names in [change["reported_by"] for change in changes(daemon)]
    assert liar.lcd.stolen == []


def test_the_only_lcd_cannot_change_a_pin(chain, node, token, daemon, pin):
    daemon.watch(token, ALICE)
    daemon.kill()
    lie(node, pin)
    daemon.start()
    (change,) = wait_until(lambda: changes(daemon), "the dispute")
    assert (change["old"], change["new"]) == (pin.value(token), pin.forged)
    daemon.add(token, BOB, status=1)
    daemon.run("reconcile", status=1)
    assert pin.title in daemon.run("status", "--check", status=1).stdout
    assert_still_listening(chain, token, daemon)
    assert node.lcd.stolen == []

    node.heal()
    daemon.add(token, ALICE)
    assert changes(daemon) == []
    assert daemon.status()["ok"]


def test_a_later_liar_is_passed_over(chain, token, make_node, make_daemon, pin):
    liar, honest = make_node(), make_node()
    daemon = make_daemon(liar, honest)
    daemon.watch(token, ALICE)
    lie(liar, pin)
    daemon.run("reconcile")
    assert_still_listening(chain, token, daemon)
    assert liar.lcd.stolen == []


def test_a_later_liar_gains_nothing_while_the_other_is_down(token, make_node, make_daemon, pin):
    liar, honest = make_node(), make_node()
    daemon = make_daemon(liar, honest)
    daemon.add(token, ALICE)
    lie(liar, pin)
    honest.lcd.stop()
    assert "do not agree" in daemon.add(token, BOB, status=1).stderr
    assert liar.lcd.stolen == []


@pytest.mark.parametrize("liars", [0, 1])
def test_two_operators_carry_a_real_change(chain, token, make_node, make_daemon, pin, liars):
    nodes = [make_node() for _ in range(2 + liars)]
    daemon = make_daemon(*nodes)
    daemon.watch(token, ALICE)
    pin.change(token)
    for node in nodes[:liars]:
        lie(node, pin)
    daemon.add(token, BOB)
    assert changes(daemon) == []
    assert nodes[0].lcd.stolen == []


def test_one_liar_cannot_hide_a_rotation(chain, token, make_node, make_daemon):
    nodes = [make_node() for _ in range(3)]
    daemon = make_daemon(*nodes)
    daemon.watch(token, ALICE)
    chain.rotate_io_key()

    def blame_the_code_hash(request, reply):
        reply.body = reply.body.replace(WRONG_IO_KEY.encode(), WRONG_CODE_HASH.encode())
        return reply

    nodes[2].faults.lcd.rewrite = blame_the_code_hash
    daemon.add(token, BOB)


def test_trust_carries_a_change_that_one_lcd_reports(
    chain, node, token, notifications, make_daemon, pin
):
    daemon = make_daemon(node, refresh_interval="1s")
    daemon.watch(token, ALICE)
    old = pin.value(token)
    pin.change(token)
    (alert,) = notifications.wait(1)
    assert pin.title in str(alert)
    assert f"{pin.title} has changed" in json.dumps(daemon.status()["problems"])
    assert_still_listening(chain, token, daemon)

    shown = daemon.run("trust").stdout
    assert all(text in shown for text in (old, pin.value(token), node.lcd.url))
    daemon.kill()
    daemon.start().add(token, BOB)
    wait_until(lambda: daemon.status()["ok"], "the watch to recover")
