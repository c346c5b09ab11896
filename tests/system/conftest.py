import contextlib
import fcntl
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from machine import UID, Machine

from harness import ROOT, Daemon, NotificationServer


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """The folder of the Debian packages, built once for all of pytest's workers."""
    if "SNIP52_PACKAGE_DIR" in os.environ:
        return Path(os.environ["SNIP52_PACKAGE_DIR"]).resolve()
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    with (shared / "packages.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(shared.glob("packages/*.changes")):
            env = os.environ | {"DEB_BUILD_OPTIONS": "nocheck"}
            subprocess.run([ROOT / "scripts/package", shared / "packages"], env=env, check=True)
    return shared / "packages"


@pytest.fixture
def machine():
    with Machine() as machine:
        machine.boot()
        yield machine


@pytest.fixture
def installed(packages, machine):
    """A machine with the packages."""
    machine.run("dpkg", "--install", *packages.glob("*.deb"), as_root=True)
    return machine


@pytest.fixture
def home(machine):
    return machine


@pytest.fixture
def client(machine, node):
    """The harness's Daemon, for its configuration and commands. systemd does the starting."""
    return Daemon(machine, node)


@pytest.fixture
def service(installed, client):
    """`client`, with the service running."""
    installed.log_in()
    installed.systemctl("start", "snip52d")
    return client


@pytest.fixture
def notifications(machine, service):
    bus = SimpleNamespace(address=f"unix:path={machine.runtime.parent}/bus", peers=[])
    # A session bus admits its own user alone.
    os.seteuid(UID)
    try:
        server = NotificationServer(bus)
    finally:
        os.seteuid(0)
    with contextlib.closing(server):
        yield server
