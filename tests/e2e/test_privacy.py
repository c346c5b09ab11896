"""What a node, a thief of the state folder, a reader of the log and another user get to see."""

import base64
import json
import os
import re
import stat
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from harness import wait_until
from harness.spy import Spy
from node import ALICE, BOB, CAROL, altered
from node.encoding import canonical, unb64

AMOUNT = 7_318_264_905_417
MEMO = "for the blue bicycle"


def notify_alice(chain, token, messenger):
    """In every mode, and with both sorts of `possible` record."""
    chain.commit(
        token.transfer(BOB, ALICE, AMOUNT, MEMO),
        token.batch_transfer(BOB, [(ALICE, AMOUNT)]),
        token.batch_transfer(BOB, [(ALICE, AMOUNT), (ALICE, AMOUNT)]),
        messenger.message(BOB, ALICE, MEMO),
        altered(token.transfer(BOB, ALICE, AMOUNT), lambda key, value: (key, value[4:])),
    )


def visible(request):
    """All of a request but what is random or names the endpoint."""
    random = ("Host", "Sec-WebSocket-Key")
    headers = [pair for pair in request.headers.items() if pair[0] not in random]
    sizes = [(name, len(value)) for name, value in request.arguments.items()]
    return repr((request.verb, request.path, sizes, headers, request.body))


def traffic(daemon):
    """For each node, once idle. It asks over the socket: `snip52ctl wait` would add a request."""
    with daemon.connect() as client:

        def idle():
            status = client.call("status")
            following = sum(each.get("following", 0) for each in status["endpoints"])
            done = status["scanned"] == daemon.nodes[0].chain.height
            return status["caught_up"] and done and following == min(2, len(daemon.nodes))

        wait_until(idle, "the scan")
    return [Counter(map(visible, node.rpc.requests + node.lcd.requests)) for node in daemon.nodes]


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        assert one == other, f"{one - other} against {other - one}"


@pytest.mark.threads
def test_a_node_cannot_tell_a_recipient_from_a_bystander(
    chain, token, messenger, notifications, make_node, make_daemon
):
    recipient = make_daemon(make_node(), stall_timeout="1h")
    bystander = make_daemon(make_node(), stall_timeout="1h", new_home=True)
    both = {recipient: ALICE, bystander: CAROL}

    def compare():
        assert_same(traffic(recipient), traffic(bystander))

    for daemon, account in both.items():
        for contract in (token, messenger):
            daemon.add(contract, account)
            traffic(daemon)
    compare()
    chain.advance()  # the first block is saved at once, to recognise the chain by
    compare()
    for end in ("kill", "stop"):
        # A header that ran far ahead of its transactions would have one of the two fetch them.
        for daemon in both:
            daemon.nodes[0].faults.withhold = lambda event: event.header
        notify_alice(chain, token, messenger)
        chain.advance(3)
        for daemon in both:
            daemon.nodes[0].feed.release()
        compare()
        for daemon in both:
            getattr(daemon, end)()
        notify_alice(chain, token, messenger)
        chain.advance(30)
        for daemon in both:
            daemon.start()
        compare()
    assert Counter(r["kind"] for r in recipient.history()) == {"notification": 12, "possible": 8}
    assert bystander.history() == []

    told_to_rpc = repr(recipient.nodes[0].rpc.requests)
    assert not re.search("secret1|snip52|wasm|[0-9A-F]{64}", told_to_rpc)


@pytest.mark.threads
@pytest.mark.parametrize("live", [True, False], ids=["live", "catch-up"])
@pytest.mark.parametrize("lie", [None, "stripped", "repeated"])
def test_no_operator_can_tell_even_when_they_disagree(
    chain, token, messenger, make_node, make_daemon, lie, live
):
    def start(account):
        nodes = [make_node() for _ in range(3)]
        daemon = make_daemon(*nodes, lcd=nodes[0].lcd.url, stall_timeout="1h", new_home=True)
        for contract in (token, messenger):
            daemon.add(contract, account)
            traffic(daemon)
        nodes[0].faults.lie = lie
        return daemon

    def settled_traffic(daemon):
        if lie:
            wait_until(lambda: not daemon.nodes[0].feed.subscriptions, "the liar to be left")
        return traffic(daemon)

    both = recipient, bystander = start(ALICE), start(CAROL)
    for daemon in () if live else both:
        daemon.stop()
    notify_alice(chain, token, messenger)
    for daemon in () if live else both:
        daemon.start()
    recipient.wait_records(5)
    assert_same(settled_traffic(recipient), settled_traffic(bystander))
    assert bystander.history() == []
    assert bool(bystander.nodes[2].rpc.calls("tx_search")) == bool(lie)


@pytest.mark.threads
def test_a_match_on_a_slow_disk_delays_no_pong(chain, node, token, make_daemon):
    daemon = make_daemon(node, start=False)
    spy = Spy(daemon)
    daemon.start().watch(token, ALICE)
    syncs = len(spy.seen("sync"))
    with spy.holding("sync"):
        chain.send(token.transfer(BOB, ALICE, 1))
        wait_until(lambda: len(spy.seen("sync")) > syncs, "the record's sync")
        chain.send(token.transfer(BOB, ALICE, 2))
        assert len(node.feed.ping()) == 1
    daemon.settled(ALICE)


def test_queries_are_padded_and_never_share_a_key(chain, node, token, daemon):
    for key in ("a", "b" * 30):
        chain.send(token.set_viewing_key(ALICE, key))
        daemon.watch(token, ALICE)
        daemon.run("reconcile")
    requests = [request for request in node.lcd.requests if request.plaintext]
    sealed = [unb64(request.arguments["query"]) for request in requests]
    assert (
        len({each[:32] for each in sealed}) == len({each[32:64] for each in sealed}) == len(sealed)
    )
    assert {len(request.plaintext) % 256 for request in requests} == {0}
    assert not any(ALICE in visible(request) for request in node.lcd.requests)


def test_with_no_watch_there_is_no_connection(node, token, make_daemon):
    daemon = make_daemon(node, start=False)
    spy = Spy(daemon)
    daemon.start()
    for command in ("status", "wait", "list", "history", "reconcile", "trust"):
        daemon.run(command)
    assert spy.seen("connect") == []

    daemon.watch(token, ALICE, "w")
    daemon.run("remove", "w")
    wait_until(lambda: not node.rpc.connections and not node.lcd.connections, "it to hang up")
    connections = spy.seen("connect")
    daemon.restart()
    daemon.run("wait")
    assert spy.seen("connect") == connections


def spellings(secret):
    """As it is, in hex, and in base64 at each of its three alignments."""
    yield from (secret, secret.hex().encode(), secret.hex().upper().encode())
    for shift in range(3):
        whole = secret[shift:][: (len(secret) - shift) // 3 * 3]
        yield from (base64.b64encode(whole), base64.urlsafe_b64encode(whole))


def secrets(chain, contracts, permit):
    hashes = {notice.txhash for notice in chain.owed(ALICE)}
    texts = [MEMO, "savings", str(AMOUNT), f"{AMOUNT / 10**6:.6f}", f"{AMOUNT // 10**6:,}"]
    texts += [ALICE, BOB, *hashes, *(contract.viewing_key(ALICE) for contract in contracts)]
    values = [text.encode() for text in texts] + [bytes.fromhex(each) for each in hashes]
    values += [canonical(ALICE), canonical(BOB), *(each.seed(ALICE) for each in contracts)]
    values += [unb64(permit["signature"]["signature"]), ALICE.public_key]
    values += [AMOUNT.to_bytes(6, order) for order in ("big", "little")]
    return {form for value in values for form in spellings(value) if len(form) >= 6}


def test_the_state_folder_and_the_log_give_nothing_away(
    home, chain, node, token, messenger, notifications, make_daemon
):
    daemon = make_daemon(node, start=False).start("--debug")
    permit = ALICE.permit(messenger, permissions=["owner"])
    notify_alice(chain, token, messenger)
    daemon.add(token, ALICE, "savings", "--since", 1)
    daemon.run("add", "--permit", home.write("permit", permit), "--since", 1)
    daemon.add(token, ALICE, key=token.viewing_key(ALICE) + "x", status=1)
    daemon.wait_live()
    notify_alice(chain, token, messenger)
    daemon.wait_records(10)
    daemon.run("reconcile")
    daemon.run("seed-update", "savings")
    sought = secrets(chain, (token, messenger), permit)

    def found_in(content):
        return [secret for secret in sought if secret in content]

    def state():
        return b"".join(file.read_bytes() for file in home.state.iterdir())

    assert found_in(json.dumps(daemon.history()).encode()), "the search finds what is there"
    daemon.kill()
    assert any(file.stat().st_size for file in home.state.glob("*-wal"))
    assert found_in(state()) == []
    daemon.start("--debug").wait_live()
    daemon.stop()
    assert found_in(state() + daemon.log.encode()) == []
    assert str(token).encode() not in state()


def test_files_are_private_whatever_the_umask(home, node, token, make_daemon):
    daemon = make_daemon(node, start=False)
    daemon.start(wrapper=["sh", "-c", 'umask 0 && exec "$0"']).add(token, ALICE)
    daemon.run("backup", "copy")
    for folder in (home.state, home.data, home.runtime, home.root / "copy"):
        paths = [folder, *folder.rglob("*")]
        assert len(paths) > 1
        assert [path for path in paths if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


def test_a_crash_dumps_no_memory(daemon):
    process = Path(f"/proc/{daemon.pid}")
    assert re.search(r"Max core file size +0 +0", (process / "limits").read_text())
    assert int((process / "coredump_filter").read_text(), 16) == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_is_turned_away_even_if_the_modes_let_them_in(home, daemon):
    for path in (home.root, home.runtime.parent, home.runtime, daemon.socket_path):
        path.chmod(0o777)
    client = (
        "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]);"
        "print(s.makefile().read())"
    )
    command = [sys.executable, "-c", client, daemon.socket_path]
    output = subprocess.check_output(command, user=65534, cwd="/", timeout=60)
    assert json.loads(output)["error"]["data"]["kind"] == "Rejected"
