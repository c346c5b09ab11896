"""The packaged units under a real `systemd --user`."""

import signal
import stat
import syslog

import pytest

from harness import LISTENER, wait_until
from node import ALICE, BOB


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def deliver(service, chain, token):
    chain.send(token.transfer(BOB, ALICE, 1_250_000, "for the boat"))
    return service.settled(ALICE)


@pytest.fixture
def watching(service, token):
    service.add(token, ALICE)
    service.wait_caught_up()
    return service


def test_it_starts_in_an_empty_home(installed):
    installed.log_in()
    assert installed.show("ActiveState") == "inactive"
    installed.systemctl("start", "snip52d")
    assert installed.show("StatusText") == "secret-4: idle"
    assert mode(installed.state) == mode(installed.data) == 0o700
    assert mode(installed.state / "secret-4.db") == mode(installed.data / "secret-4.key") == 0o600
    installed.systemctl("stop", "snip52d")
    assert installed.show("Result") == "success"


def test_it_starts_at_login_and_catches_up(machine, watching, chain, token):
    machine.systemctl("enable", "snip52d")
    machine.log_out()
    chain.send(token.transfer(BOB, ALICE, 5))
    machine.log_in()
    assert machine.show("ActiveState") == "active"
    assert len(watching.settled(ALICE)) == 1


def test_the_socket_starts_it_and_outlives_it(installed, client):
    installed.log_in()
    installed.systemctl("start", "snip52d.socket")
    for _ in range(2):
        assert installed.show("ActiveState") == "inactive"
        assert (mode(client.socket_path), mode(installed.runtime)) == (0o600, 0o700)
        assert client.status()["state"] == "idle"
        installed.systemctl("stop", "snip52d.service")


def test_the_bus_starts_it(installed, client):
    installed.log_in()
    name, path = LISTENER.bus_name, LISTENER.object_path
    state = installed.run("busctl", "--user", "get-property", name, path, name, "State").stdout
    assert state == 's "idle"\n'
    installed.wait_shows("ActiveState", "active")


def test_it_delivers_a_record_and_an_alert(machine, notifications, watching, chain, token):
    deliver(watching, chain, token)
    assert "Received 1.25 sSCRT" in notifications.wait(1)[0].summary
    machine.wait_shows("StatusText", "secretdev-1: live")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["KILL", "TERM"])
def test_it_comes_back_after_a_kill(machine, watching, chain, token, number):
    machine.kill(machine.show("MainPID"), number)
    chain.send(token.transfer(BOB, ALICE, 5))
    machine.wait_shows("NRestarts", "1")
    assert len(watching.settled(ALICE)) == 1


def test_the_watchdog_spares_it_until_it_hangs(machine, service):
    machine.drop_in("WatchdogSec=8s", "RestartSec=0")
    machine.systemctl("restart", "snip52d")
    pid, pings = machine.show("MainPID"), set()

    def outlived_the_timeout():
        pings.add(machine.show("WatchdogTimestampMonotonic"))
        return len(pings) > 3

    wait_until(outlived_the_timeout, "three pings")
    assert machine.show("MainPID") == pid
    machine.kill(pid, signal.SIGSTOP)
    machine.wait_logged("Watchdog timeout")
    machine.wait_shows("NRestarts", "1")
    assert service.status()["state"] == "idle"


def test_a_reload_moves_it_to_another_node(machine, watching, make_node, authority):
    pid = machine.show("MainPID")
    other = make_node(tls=authority.server())
    watching.configure(other, ca_file=authority.ca_file)
    machine.systemctl("reload", "snip52d")
    wait_until(lambda: len(other.feed.subscriptions) == 2, "the other node's subscriptions")
    assert machine.wait_logged("reloaded the configuration") == syslog.LOG_INFO
    assert machine.show("MainPID") == pid


def test_a_bad_reload_fails_and_changes_nothing(machine, watching, chain, token):
    pid = machine.show("MainPID")
    watching.configure(stall_timeout="soon")
    machine.systemctl("reload", "snip52d", status=1)
    assert machine.wait_logged("stall-timeout") == syslog.LOG_ERR
    assert len(deliver(watching, chain, token)) == 1
    assert machine.show("MainPID") == pid


def test_a_bad_configuration_is_retried_slowly_until_mended(installed, client):
    client.configure(stall_timeout="soon")
    installed.log_in()
    installed.systemctl("start", "snip52d", status=1)
    first = int(installed.show("ExecMainStartTimestampMonotonic"))
    client.run("status", status=1)
    client.configure()
    installed.wait_shows("ActiveState", "active")
    elapsed = int(installed.show("ExecMainStartTimestampMonotonic")) - first
    assert elapsed >= int(installed.show("NRestarts")) * 10_000_000 > 0


def test_it_never_gives_up(installed, client):
    client.configure(stall_timeout="soon")
    installed.log_in()
    installed.drop_in("RestartSec=10ms")
    installed.systemctl("start", "snip52d", status=1)
    wait_until(lambda: int(installed.show("NRestarts")) > 10, "twice systemd's usual limit")
    client.configure()
    installed.wait_shows("ActiveState", "active")


def test_reconcile_appends_records_and_logs_no_amount(machine, watching, chain, token):
    chain.send(token.set_notifications(BOB, False))
    chain.send(token.transfer(BOB, ALICE, 7_654_321, "for the boat"))
    machine.systemctl("start", "snip52d-reconcile")
    (record,) = watching.history()
    assert (record["kind"], record["transfer"]["amount"]) == ("reconciled", "7654321")
    machine.wait_logged("Finished")
    assert machine.journal("--identifier=snip52ctl") == []
    assert not any("654321" in text or "boat" in text for _, text in machine.journal())


def test_the_timer_is_optional(machine, service):
    timer = "snip52d-reconcile.timer"
    assert machine.show("UnitFileState", timer) == "disabled"
    machine.systemctl("enable", "--now", timer)
    assert machine.show("SubState", timer) == "waiting"
    assert machine.show("Triggers", timer) == "snip52d-reconcile.service"
