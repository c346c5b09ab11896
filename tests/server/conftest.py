"""Fetches the real peers of a server into the build folder, once for all of pytest's workers."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD

PEERS = BUILD / "peers"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")


def fetched(name, script, *arguments):
    """The folder that `script` has filled."""
    folder = PEERS / name
    folder.mkdir(parents=True, exist_ok=True)
    with (PEERS / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            subprocess.run(["sh", "-ec", script, "sh", *arguments], cwd=folder, check=True)
            (folder / "done").touch()
    return folder


@pytest.fixture(scope="session")
def python_with_verifier():
    """A Python that has the package standardwebhooks."""
    script = '"$1" -m venv . && bin/pip install --quiet --requirement "$2"'
    return fetched("standardwebhooks", script, sys.executable, REQUIREMENTS) / "bin/python"


@pytest.fixture(scope="session")
def ntfy_program():
    if program := shutil.which("ntfy"):
        return program
    if not shutil.which("micromamba"):
        pytest.skip("needs ntfy, or micromamba to fetch it")
    script = "micromamba create --yes --quiet --prefix ./env --channel conda-forge ntfy"
    return fetched("ntfy", script) / "env/bin/ntfy"


@pytest.fixture(scope="session")
def promtool():
    """Unpacked, since installing Debian's package would start a Prometheus server."""
    script = """
        apt-get download promtool || apt-get download prometheus
        dpkg-deb --fsys-tarfile ./*.deb | tar --extract ./usr/bin/promtool"""
    return shutil.which("promtool") or fetched("promtool", script) / "usr/bin/promtool"
