"""Readings from a running process, and the table that they go into."""

import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

MIB = 2**20
SMALL = "--small" in sys.argv


def cpu_seconds(pid: int) -> float:
    """User and system time of all its threads, from the kernel's clock for that process."""
    return time.clock_gettime(~pid << 3 | 2)


def _status_field(path: Path, name: str) -> int:
    match = re.search(rf"^{name}:\s+(\d+)", path.read_text(), re.MULTILINE)
    assert match
    return int(match[1])


def memory_mib(pid: int, field: str = "VmHWM") -> float:
    return _status_field(Path(f"/proc/{pid}/status"), field) / 1024


def sleeps(pid: int) -> list[int]:
    """How often each thread has gone to sleep, the main thread first."""
    threads = sorted(Path(f"/proc/{pid}/task").iterdir(), key=lambda path: int(path.name))
    return [_status_field(thread / "status", "voluntary_ctxt_switches") for thread in threads]


def wait_until_idle(pid: int, quiet: float = 0.01) -> None:
    while True:
        before = cpu_seconds(pid)
        time.sleep(quiet)
        if cpu_seconds(pid) - before < quiet / 20:
            return


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.{0 if seconds >= 100 * size else 1}f} {unit}"
    return f"{seconds / 1e-9:.0f} ns"


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def verdict(target: str, met: bool) -> str:
    """Targets are for the full size."""
    return "" if SMALL else f"{target}: {'met' if met else 'MISSED'}"
