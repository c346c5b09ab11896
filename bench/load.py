"""Putting a daemon under load, and reading what that costs it."""

import contextlib
import re
import resource
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from listeners import LONG
from measure import cpu_seconds, duration, timed

from harness import wait_until
from harness.home import BUILD, CTL


def fill(daemon: Any, what: str, count: int) -> None:
    """Adds copies of a watch or of a record to a stopped daemon's store."""
    chain_id = daemon.nodes[0].chain.chain_id
    daemon.home.run(BUILD / "bench/bench-fill", chain_id, what, count, timeout=LONG)


def start(daemon: Any, *wrapper: str) -> float:
    """Returns how long it took to be ready, which may be longer than the tests would wait."""

    def is_ready() -> bool:
        daemon.assert_running()
        return "is ready" in daemon.process.log

    daemon.start(wrapper=wrapper, wait=False)
    return timed(lambda: wait_until(is_ready, "the start", LONG))


def bytes_written(pid: int) -> int:
    """To the disk, so the state must not be on tmpfs."""
    match = re.search(r"^write_bytes: (\d+)", Path(f"/proc/{pid}/io").read_text(), re.MULTILINE)
    assert match
    return int(match[1])


def size(count: float) -> str:
    unit, scale = ("MB", 1e6) if count >= 1e6 else ("KB", 1e3)
    return f"{count / scale:,.1f} {unit}"


@dataclass
class Cost:
    seconds: float = 0
    cpu: float = 0
    written: int = 0

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {duration(self.cpu)} CPU"


@contextlib.contextmanager
def cost_to(daemon: Any) -> Iterator[Cost]:
    """Filled in at the end of the block."""
    cost, began = Cost(), time.perf_counter()
    cpu, written = cpu_seconds(daemon.pid), bytes_written(daemon.pid)
    yield cost
    cost.seconds = time.perf_counter() - began
    cost.cpu = cpu_seconds(daemon.pid) - cpu
    cost.written = bytes_written(daemon.pid) - written


@contextlib.contextmanager
def asking_status(daemon: Any) -> Iterator[list[float]]:
    """Asks ten times a second during the block, and collects how long the answers took."""
    waits: list[float] = []
    done = threading.Event()

    def ask() -> None:
        with daemon.connect() as client:
            while not (waits and done.wait(0.1)):
                waits.append(timed(lambda: client.call("status")))

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield waits
    finally:
        done.set()
        thread.join()


def run_silently(daemon: Any, *arguments: object, program: object = CTL) -> Cost:
    """Throws the output away. The CPU is the program's own."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    words, before = [str(word) for word in (program, *arguments)], spent()
    seconds = timed(
        lambda: subprocess.run(words, env=daemon.home.env, stdout=subprocess.DEVNULL, check=True)
    )
    return Cost(seconds, spent() - before)
