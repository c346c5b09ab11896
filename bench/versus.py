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
from stream import FRAME_GAP, commit_unseen, transfers

from harness.home import BUILD
from node import Chain, Token

LATENCY_SAMPLES = 200
SAMPLES_A_TURN = 50


@dataclass
class Cost:
    cpu: float
    """Seconds for each transaction."""
    peak_mib: float


def cpu_for(listener: Listener, heights: Sequence[int], notifications: int) -> float:
    """One operator sends a block after the other, so that they share no wake-up."""
    turns = [(player, player.frames(height)) for height in heights for player in listener.players]
    start = cpu_seconds(listener.pid)
    for player, frames in turns:
        player.play(frames)
        wait_until_idle(listener.pid)
    for _ in range(notifications):
        assert listener.output.readline()
    wait_until_idle(listener.pid, 0.1)
    return cpu_seconds(listener.pid) - start


def costs(
    account_count: int, rounds: int, blocks: int, per_block: int, operators: Sequence[int] = (1, 2)
) -> list[Cost]:
    """Theirs, then ours for each count of operators: the median of rounds taken in turn."""
    chain, watched = Chain(), accounts(account_count)
    token = Token(chain)
    with contextlib.ExitStack() as stack:
        listeners = [stack.enter_context(neutrino(token, watched))]
        listeners += [stack.enter_context(snip52d(token, watched, operators=n)) for n in operators]
        txs_a_round, taken = blocks * per_block, []
        for _ in range(1 + rounds):
            heights = commit_unseen(chain, transfers(token, txs_a_round, watched), per_block)
            owed = sum(len(chain.owed(each, since=heights[0])) for each in watched)
            taken.append([cpu_for(each, heights, owed) / txs_a_round for each in listeners])
        # The first round only warms up.
        return [
            Cost(statistics.median(each[side] for each in taken[1:]), memory_mib(listener.pid))
            for side, listener in enumerate(listeners)
        ]


def peak_with_all_features() -> float:
    chain, watched = Chain(), accounts(1)
    token = Token(chain)
    with snip52d(token, watched, on_disk=True, all_features=True) as listener:
        heights = commit_unseen(chain, transfers(token, 2000, watched), 50)
        cpu_for(listener, heights, len(chain.owed(watched[0])))
        return memory_mib(listener.pid)


def latency_of(listener: Listener, height: int) -> float:
    (player,) = listener.players
    *before, transfer = player.frames(height)
    player.play(before)
    # In a block of one, both have gone cold by then, though only snip52d takes the header.
    time.sleep(FRAME_GAP if len(before) > 1 else 0.01)
    start = time.perf_counter()
    player.play([transfer])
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


def latencies_in_busy_blocks() -> list[float]:
    """Theirs and ours, for the last of 50 transactions."""
    chain, watched = Chain(), accounts(1)
    token = Token(chain)
    with neutrino(token, watched) as theirs, snip52d(token, watched) as ours:
        heights = commit_unseen(chain, transfers(token, 50 * SAMPLES_A_TURN, watched, 50), 50)
        return [
            statistics.median(latency_of(listener, height) for height in heights)
            for listener in (theirs, ours)
        ]


def sync_time() -> float:
    with tempfile.TemporaryFile(dir=BUILD) as file:

        def append_and_sync() -> None:
            os.write(file.fileno(), bytes(4096))
            os.fdatasync(file.fileno())

        return statistics.median(timed(append_and_sync) for _ in range(LATENCY_SAMPLES))


def shown(value: float, unit: str) -> str:
    return f"{value:.1f} {unit}" if unit else duration(value)


def compare(name: str, theirs: float, ours: float, target: int | None, unit: str = "") -> None:
    outcome = verdict(f"{target}x", theirs / ours >= target) if target else ""
    row(name, shown(theirs, unit), shown(ours, unit), f"{theirs / ours:.1f}x", outcome)


def compare_operators(name: str, one: float, two: float, unit: str = "") -> None:
    outcome = verdict("at most 2x", two <= 2 * one)
    row(name, shown(one, unit), shown(two, unit), f"{two / one:.2f}x", outcome)


def run() -> None:
    heading("One operator", "neutrino 1.9.0", "snip52d", "Ratio", "Target")
    theirs, busy, busy_on_two = costs(1, rounds=11, blocks=8, per_block=50)
    compare("CPU per transaction, 1 account, blocks of 50", theirs.cpu, busy.cpu, 10)
    compare("Peak RSS, 1 account", theirs.peak_mib, busy.peak_mib, 6, "MiB")
    compare(
        "... with a bus, a hook and a `trusted-lcd`",
        theirs.peak_mib,
        peak_with_all_features(),
        6,
        "MiB",
    )
    theirs, quiet, quiet_on_two = costs(1, rounds=7, blocks=40, per_block=1)
    compare("CPU per block of one transaction, 1 account", theirs.cpu, quiet.cpu, 8)
    theirs, ours = costs(1000, rounds=3, blocks=1, per_block=20, operators=[1])
    compare("CPU per transaction, 1,000 accounts", theirs.cpu, ours.cpu, 640)
    reference, on_tmpfs, at_socket, on_disk = latencies()
    compare("Frame to the output of `follow`, state on tmpfs", reference, on_tmpfs, 2)
    compare("Frame to a client of the socket, state on tmpfs", reference, at_socket, 2)
    compare(
        f"To `follow`, on a disk whose sync takes {duration(sync_time())}", reference, on_disk, None
    )
    reference, last = latencies_in_busy_blocks()
    compare("The last frame of a block of 50 to `follow`, on tmpfs", reference, last, None)

    heading("snip52d, 1 account", "One operator", "Two operators", "Ratio", "Target")
    compare_operators("CPU per transaction, blocks of 50", busy.cpu, busy_on_two.cpu)
    compare_operators("CPU per block of one transaction", quiet.cpu, quiet_on_two.cpu)
    compare_operators("Peak RSS", busy.peak_mib, busy_on_two.peak_mib, "MiB")
