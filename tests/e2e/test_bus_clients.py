"""Real clients on the bus: busctl, gdbus, a sandbox's proxy and the example."""

import json

import pytest

from harness import BUILD, DAEMON, LISTENER, ROOT, wait_until
from harness.activation import make_activatable
from node import ALICE, BOB

NAME, PATH = LISTENER.bus_name, LISTENER.object_path


@pytest.fixture(params=["direct", "sandboxed"])
def client_env(request, home, bus, daemon):
    """The proxy is what Flatpak runs for --talk-name."""
    bus.wait_owner()
    if request.param == "direct":
        return {}
    socket = home.root / "proxy"
    home.spawn("xdg-dbus-proxy", bus.address, socket, "--filter", f"--talk={NAME}")
    env = {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={socket}"}
    ask = ("gdbus", "introspect", "--session", "--dest", NAME, "--object-path", PATH)
    wait_until(lambda: home.run(*ask, env=env, status=None).returncode == 0, "the proxy")
    return env


def test_gdbus_alone_adds_listens_and_reads(home, chain, token, daemon, client_env):
    def call(method, *arguments):
        where = ("--session", "--dest", NAME, "--object-path", PATH, "--method", f"{NAME}.{method}")
        return home.run("gdbus", "call", *where, *arguments, env=client_env).stdout

    monitor = home.spawn("gdbus", "monitor", "--session", "--dest", NAME, env=client_env)
    wait_until(lambda: "is owned by" in monitor.log, "the monitor")
    key = token.viewing_key(ALICE)
    assert "'savings'" in call("AddWatch", "savings", token, ALICE, f"'{key}'", "{'since': <90>}")
    daemon.wait_live()
    sent = chain.send(token.transfer(BOB, ALICE, 5))
    wait_until(lambda: sent.hash in monitor.log, lambda: monitor.log)
    assert f"{NAME}.Notification ('savings', " in monitor.log
    assert sent.hash in call("GetRecords", "", 0, 10)


def test_busctl_alone_adds_and_reads(home, chain, token, daemon, client_env):
    def call(*arguments):
        command = ("busctl", "--user", "--json=short", "call", NAME, PATH, NAME, *arguments)
        return json.loads(home.run(*command, env=client_env).stdout)["data"]

    if client_env and home.run("busctl", "--user", "list", env=client_env, status=None).returncode:
        pytest.skip("this xdg-dbus-proxy cannot follow busctl's handshake, whatever the service")
    key = token.viewing_key(ALICE)
    call("AddWatch", "ssssa{sv}", "savings", token, ALICE, key, 1, "channels", "as", 1, "recvd")
    sent = chain.send(token.transfer(BOB, ALICE, 5))
    daemon.settled(ALICE)
    (record,), more = call("GetRecords", "stu", "", 0, 10)
    assert (record["txhash"]["data"], more) == (sent.hash, False)


def test_busctl_receives_the_signal(home, bus, chain, messenger, daemon):
    daemon.watch(messenger, ALICE, "chat")
    monitor = home.spawn("busctl", "--user", "--json=short", "monitor", NAME)
    wait_until(lambda: bus.call("GetStatus") and "GetStatus" in monitor.log, "the monitor")
    chain.send(messenger.message(BOB, ALICE, "not a character: \uffff"))
    wait_until(lambda: "not a character: \ufffd" in monitor.log, lambda: monitor.log)
    assert '"member":"Notification"' in monitor.log


def test_a_call_starts_the_daemon(home, bus, node, make_daemon):
    make_daemon(node, start=False)
    lines = (BUILD / f"dbus/{NAME}.service").read_text().splitlines()
    settings = dict(line.split("=") for line in lines[1:])
    assert settings["Exec"].endswith("/bin/snip52d")
    with make_activatable(home, bus, settings["Name"], DAEMON):
        assert bus.call("ListWatches", "su", "", 0) == ([], "")


def test_the_example_misses_and_repeats_nothing(home, bus, chain, token, daemon):
    def send(count):
        chain.commit(*(token.transfer(BOB, ALICE, 1) for _ in range(count)))

    def printed(example):
        return [int(line.split()[0]) for line in example.log.splitlines() if "Received" in line]

    def wait_acknowledged(seq):
        wait_until(lambda: bus.call("Acknowledge", "sat", "example", [1]) == (seq + 1,))

    daemon.watch(token, ALICE)
    send(150)
    first = home.spawn(ROOT / "examples/subscribe.py")
    send(2)
    wait_until(lambda: 152 in printed(first), lambda: first.log)
    wait_acknowledged(152)
    daemon.stop()
    send(1)
    daemon.start()
    wait_until(lambda: 153 in printed(first), lambda: first.log)
    wait_acknowledged(153)
    first.stop()
    send(2)
    second = home.spawn(ROOT / "examples/subscribe.py")
    wait_until(lambda: 155 in printed(second), lambda: second.log)
    assert printed(first) + printed(second) == list(range(1, 156))
