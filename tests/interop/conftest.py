"""Builds the real peers, once for all of pytest's workers."""

import contextlib
import fcntl
import subprocess
from pathlib import Path

import pytest
from comet import Comet

from harness import BUILD
from node import Chain

HERE = Path(__file__).parent


@contextlib.contextmanager
def alone_in(folder, file):
    with (folder / file).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


@pytest.fixture(scope="session")
def comet_program():
    program = BUILD / "cometbft"
    with alone_in(HERE / "cometbft", "main.go") as folder:
        subprocess.run(["go", "build", "-buildvcs=false", "-o", program], cwd=folder, check=True)
    return program


@pytest.fixture(scope="session")
def secretjs():
    with alone_in(HERE / "secretjs", "package.json") as folder:
        if not (folder / "node_modules/.package-lock.json").exists():
            subprocess.run(["npm", "ci"], cwd=folder, check=True)
    return folder / "query.js"


@pytest.fixture
def chain():
    """A chain with no blocks yet, for a real node to fill."""
    return Chain(blocks=0)


@pytest.fixture
def comet(home, comet_program, chain):
    with contextlib.closing(Comet(home, comet_program, chain)) as comet:
        yield comet
