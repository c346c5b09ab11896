"""snip52d beside neutrino, on the same blocks."""

import contextlib
import os
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass

from listeners import Listener, accounts, neutrino, snip52d
from measure import cpu_seconds, duration, heading, memory_mib, row, timed, verdict, wait_until_idle
from stream import commit_unseen, transfers

from harness.home import BUILD
from node import Chain, Token

ROUNDS = 5
LATENCY_SAMPLES = 200
SAMPLES_A_TURN = 50


@dataclass
class Cost:
    cpu: float
    """Seconds for each transaction."""
    peak_mib: float


def cpu_for(listener: Listener, heights: Sequence[int], notifications: int) -> float:
    blocks = [listener.player.frames(height) for height in heights]
    start = cpu_seconds(listener.pid)
    for frames in blocks:
        listener.player.play(frames)
        wait_until_idle(listener.pid)
    for _ in range(notifications):
        assert listener.output.readline()
    wait_until_idle(listener.pid, 0.2)
    return cpu_seconds(listener.pid) - start


def costs(account_count: int, txs_a_round: int, per_block: int) -> list[Cost]:
    """Theirs and ours: the median of several rounds, taken in turn, after one to warm up."""
    chain, watched = Chain(), accounts(account_count)
    token = Token(chain)
    with neutrino(token, watched) as theirs, snip52d(token, watched) as ours:
        rounds = []
        for _ in range(1 + ROUNDS):
            heights = commit_unseen(chain, transfers(token, txs_a_round, watched), per_block)
            owed = sum(len(chain.owed(each, since=heights[0])) for each in watched)
            rounds.append([cpu_for(each, heights, owed) / txs_a_round for each in (theirs, ours)])
        return [
            Cost(statistics.median(each[side] for each in rounds[1:]), memory_mib(listener.pid))
            for side, listener in enumerate((theirs, ours))
        ]


def latency_of(listener: Listener, height: int) -> float:
    *header, transfer = listener.player.frames(height)
    listener.player.play(header)
    time.sleep(0.01)
    start = time.perf_counter()
    listener.player.play([transfer])
    assert listener.output.readline()
    return time.perf_counter() - start


def latencies() -> list[float]:
    """Theirs, and ours on tmpfs, at the socket itself, and on a disk."""
    chain, watched = Chain(), accounts(1)
    token = Token(chain)
    with contextlib.ExitStack() as stack:
        listeners = [
            stack.enter_context(each)
            for each in (
                neutrino(token, watched),
                snip52d(token, watched),
                snip52d(token, watched, read_by_cli=False),
                snip52d(token, watched, on_disk=True),
            )
        ]
        heights = commit_unseen(chain, transfers(token, LATENCY_SAMPLES, watched, ours_every=1), 1)
        # In turns of many, so that one's after-work does not fall into the other's next sample.
        samples: list[list[float]] = [[] for _ in listeners]
        for at in range(0, len(heights), SAMPLES_A_TURN):
            for listener, own in zip(listeners, samples, strict=True):
                own += [latency_of(listener, each) for each in heights[at : at + SAMPLES_A_TURN]]
        return [statistics.median(own) for own in samples]


def sync_time() -> float:
    with tempfile.TemporaryFile(dir=BUILD) as file:

        def append_and_sync() -> None:
            os.write(file.fileno(), bytes(4096))
            os.fdatasync(file.fileno())

        return statistics.median(timed(append_and_sync) for _ in range(LATENCY_SAMPLES))


def compare(name: str, theirs: float, ours: float, target: int | None, unit: str = "") -> None:
    shown = [f"{value:.1f} {unit}" if unit else duration(value) for value in (theirs, ours)]
    outcome = verdict(f"{target}x", theirs / ours >= target) if target else ""
    row(name, *shown, f"{theirs / ours:.1f}x", outcome)


def run() -> None:
    heading("Measure", "neutrino 1.9.0", "snip52d", "Ratio", "Target")
    theirs, ours = costs(1, txs_a_round=2000, per_block=100)
    compare("CPU per transaction, 1 account", theirs.cpu, ours.cpu, 10)
    compare("Peak RSS, 1 account", theirs.peak_mib, ours.peak_mib, 6, "MiB")
    theirs, ours = costs(1, txs_a_round=100, per_block=1)
    compare("CPU per block of one transaction, 1 account", theirs.cpu, ours.cpu, None)
    theirs, ours = costs(1000, txs_a_round=20, per_block=20)
    compare("CPU per transaction, 1,000 accounts", theirs.cpu, ours.cpu, 400)
    reference, on_tmpfs, at_socket, on_disk = latencies()
    compare("Frame to the output of `follow`, state on tmpfs", reference, on_tmpfs, 2)
    compare("Frame to a client of the socket, state on tmpfs", reference, at_socket, 2)
    compare(
        f"To `follow`, on a disk whose sync takes {duration(sync_time())}", reference, on_disk, None
    )
