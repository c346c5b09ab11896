"""What the service's sandbox stops, and what it must not."""

import secrets
import shutil

import pytest
from machine import give_to_user

from node import ALICE, BOB

UNITS = "/usr/lib/systemd/user"
CAPABILITIES = f"{UNITS}/snip52d.service.d/capabilities.conf"


def require_full_sandbox(machine):
    if not machine.path(CAPABILITIES).exists():
        pytest.skip("user namespaces grant nothing here")


def test_the_units_verify(installed):
    units = [f"{UNITS}/{unit.name}" for unit in installed.path(UNITS).glob("snip52d*")]
    units = [unit for unit in units if not unit.endswith(".d")]
    assert len(units) == 4
    result = installed.run("systemd-analyze", "--user", "verify", "--recursive-errors=no", *units)
    assert result.stdout + result.stderr == ""


def test_the_exposure_is_at_most_2(machine, service):
    require_full_sandbox(machine)
    machine.run("systemd-analyze", "--user", "security", "--threshold=20", "snip52d.service")


def test_the_kernel_confines_it(machine, service):
    require_full_sandbox(machine)
    process = machine.path(f"/proc/{machine.show('MainPID')}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    assert [int(status[name], 16) for name in ("NoNewPrivs", "Seccomp", "CapBnd")] == [1, 2, 0]
    mounts = [line.split() for line in (process / "mounts").read_text().splitlines()]
    access = {mount[1]: mount[3][:2] for mount in mounts}
    assert access["/usr"] == access["/etc"] == "ro"
    assert machine.show("LimitCORE") == "0"


def test_it_runs_without_user_namespaces_as_documented(machine, service):
    machine.write(".config/systemd/user/snip52d.service.d/capabilities.conf", "")
    machine.drop_in("PrivateUsers=no")
    machine.systemctl("restart", "snip52d")
    assert service.status()["state"] == "idle"


@pytest.mark.parametrize("moved", [False, True], ids=["default", "xdg"])
def test_it_shares_the_store_with_a_foreground_run(installed, client, chain, token, moved):
    if moved:
        installed.path("/var/elsewhere").mkdir()
        give_to_user(installed.path("/var/elsewhere"))
        installed.env |= {f"XDG_{n}_HOME": f"/var/elsewhere/{n}" for n in ("STATE", "DATA")}
    with installed.foreground():
        client.add(token, ALICE)
    installed.log_in()
    installed.systemctl("start", "snip52d")
    chain.send(token.transfer(BOB, ALICE, 5))
    (record,) = client.settled(ALICE)
    installed.systemctl("stop", "snip52d.socket", "snip52d.service")
    with installed.foreground():
        assert client.history() == [record]
    assert installed.state.exists() == installed.data.exists() == (not moved)


def test_a_server_takes_its_key_from_a_credential(installed, client, token):
    key = installed.write(".config/snip52d/store-key", secrets.token_hex(32) + "\n")
    installed.run("systemctl", "--global", "mask", "dbus.socket", "dbus.service", as_root=True)
    installed.log_in()
    installed.drop_in("LoadCredential=store-key:%E/snip52d/store-key")
    installed.systemctl("start", "snip52d")
    client.add(token, ALICE)
    client.wait_caught_up()
    client.run("status", "--check")
    installed.systemctl("reload", "snip52d")
    client.run("backup", "copy")
    assert (installed.root / "copy/secretdev-1.key").read_text() == key.read_text()
    assert not (installed.data / "secretdev-1.key").exists()

    installed.drop_in()
    installed.systemctl("restart", "snip52d")
    assert "key is missing" in client.run("status", "--check", status=1).stdout


def test_it_keeps_its_key_in_the_keyring(installed, client):
    installed.run("systemctl", "--global", "mask", "gnome-keyring-daemon.socket", as_root=True)
    installed.log_in()
    installed.run("sh", "-c", "gnome-keyring-daemon --unlock >/dev/null 2>&1", input="password")
    installed.run("gdbus", "wait", "--session", "org.freedesktop.secrets")
    for _ in range(2):
        installed.systemctl("restart", "snip52d")
        assert client.status()["state"] == "idle"
    installed.wait_logged("put it in the desktop keyring")
    assert not (installed.data / "secretdev-1.key").exists()


def test_a_backup_restores_as_documented(machine, service, chain, token):
    service.add(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, 5))
    service.settled(ALICE)
    service.run("backup", machine.root / "backup")
    chain.send(token.transfer(BOB, ALICE, 6))
    ids = [record["id"] for record in service.settled(ALICE)]

    machine.systemctl("stop", "snip52d.socket", "snip52d.service")
    shutil.rmtree(machine.data)
    machine.run("mv", machine.state, f"{machine.state}.old")
    install = ("install", "-D", "-m", "600")
    machine.run(*install, "-t", machine.state, "backup/secretdev-1.db")
    machine.run(*install, "-b", "-t", machine.data, "backup/secretdev-1.key")
    machine.systemctl("start", "snip52d")
    assert [record["id"] for record in service.settled(ALICE)] == ids


@pytest.mark.parametrize("folder", ["/tmp", "/var/tmp"])
def test_a_backup_to_a_private_folder_is_refused(machine, service, folder):
    require_full_sandbox(machine)
    assert "Read-only file system" in service.run("backup", f"{folder}/copy", status=1).stderr
