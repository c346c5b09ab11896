"""Following a chain at mainnet's pace: what a day costs, and a busy chain over a slow link."""

import collections
import contextlib
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from listeners import (
    accounts,
    empty_daemon,
    wait_following,
    wait_for_connections_to_close,
    watch_all,
)
from measure import cpu_seconds, duration, heading, memory_mib, row, verdict
from stream import BLOCK_SECONDS, BLOCKS_A_MINUTE, transfers
from versus import compare_operators

from harness.bus import Bus
from harness.daemon import Daemon
from harness.home import Home
from harness.slow_link import SlowLink
from node import Authority, Chain, Endpoint, Token

BLOCKS_FOR_A_TRANSACTION = 5
MINUTES_A_DAY = 24 * 60
# Each comes up to a quarter of an hour early.
REFRESHES_A_DAY = 24 / 0.875

BUSY_BLOCK = 20
MISSED_BLOCKS = 3
LIVE_BLOCKS = 5


@dataclass
class Household:
    daemon: Any
    link: Any

    def spent(self) -> tuple[float, int]:
        """CPU seconds and bytes."""
        return cpu_seconds(self.daemon.pid), self.link.carried


@contextlib.contextmanager
def household(token: Any, operators: int) -> Iterator[Household]:
    """A desktop that reaches the nodes by TLS at 10 Mbit/s."""
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(Home())
        Bus(home)
        authority = Authority(home.root / "ca.pem")
        nodes = [
            stack.enter_context(Endpoint(token.chain, authority.server())) for _ in range(operators)
        ]
        link = stack.enter_context(contextlib.closing(SlowLink(nodes[0].rpc, 10e6, 0.02)))
        daemon = Daemon(
            home,
            *nodes,
            rpc=[link.url_to(node.rpc) for node in nodes],
            lcd=[link.url_to(node.lcd) for node in nodes],
            ca_file=authority.ca_file,
        )
        watch_all(daemon.start(), token, accounts(1))
        wait_following(daemon, operators)
        yield Household(daemon, link)
        daemon.stop()


def day_of(readings: Sequence[float]) -> float:
    """From readings before a minute, after it, and after a refresh of the seeds."""
    start, after_minute, after_refresh = readings
    return (after_minute - start) * MINUTES_A_DAY + (after_refresh - after_minute) * REFRESHES_A_DAY


def day() -> None:
    chain = Chain()
    token = Token(chain)
    txs = transfers(token, BLOCKS_A_MINUTE // BLOCKS_FOR_A_TRANSACTION)
    with household(token, 1) as on_one, household(token, 2) as on_two:
        both = on_one, on_two
        # The first block is saved at once, and others are not.
        chain.advance()
        wait_for_connections_to_close()
        readings = [[each.spent() for each in both]]
        for number in range(BLOCKS_A_MINUTE):
            chain.commit(*([] if number % BLOCKS_FOR_A_TRANSACTION else [txs.pop()]))
            time.sleep(BLOCK_SECONDS)
        readings.append([each.spent() for each in both])
        for each in both:
            each.daemon.run("refresh")
        wait_for_connections_to_close()
        readings.append([each.spent() for each in both])
        peaks = [memory_mib(each.daemon.pid) for each in both]
    (cpu_one, bytes_one), (cpu_two, bytes_two) = (
        [day_of(series) for series in zip(*own, strict=True)] for own in zip(*readings, strict=True)
    )
    heading("A day like mainnet's, over TLS", "One operator", "Two operators", "Ratio", "Target")
    compare_operators("CPU", cpu_one, cpu_two)
    compare_operators("Traffic", bytes_one / 1e6, bytes_two / 1e6, "MB")
    compare_operators("Peak RSS", peaks[0], peaks[1], "MiB")


def fetched_heights(node: Any) -> list[int]:
    """One entry each time that a block's transactions were asked for."""
    asked = [params["query"] for _, params in node.rpc.calls("tx_search")]
    asked += [params["height"] for _, params in node.rpc.calls("block")]
    return [int(re.sub(r"\D", "", each)) for each in asked]


def slow_link() -> None:
    """Two operators and a spare share the link. The daemon starts a few blocks behind."""
    chain, watched = Chain(), accounts(1)
    token = Token(chain)
    downloads: collections.Counter[tuple[Any, int]] = collections.Counter()

    def make_block() -> Any:
        return chain.commit(*transfers(token, BUSY_BLOCK, watched))

    with (
        empty_daemon(chain, operators=3) as daemon,
        contextlib.closing(SlowLink(daemon.nodes[0].rpc, 1e6, 0.3)) as link,
    ):
        watch_all(daemon.start(), token, watched)
        daemon.stop()
        for _ in range(MISSED_BLOCKS):
            make_block()
        daemon.configure(rpc=[link.url_to(node.rpc) for node in daemon.nodes])
        wait_following(daemon.start(), 2)
        for _ in range(LIVE_BLOCKS):
            height, made_at = make_block().height, time.monotonic()
            downloads.update((node, height) for node in daemon.nodes if node.feed.subscriptions)
            owed = len(chain.owed(watched[0]))
            while len(daemon.history()) < owed and time.monotonic() < made_at + BLOCK_SECONDS:
                time.sleep(0.05)
            delay = time.monotonic() - made_at
            time.sleep(max(0, BLOCK_SECONDS - delay))
        state = daemon.status()["state"]
        daemon.settled(*watched)
        downloads.update((node, each) for node in daemon.nodes for each in fetched_heights(node))
    repeats = downloads.total() - len(downloads)
    heading(f"1 Mbit/s and 300 ms, {BUSY_BLOCK} transactions a block", "Result", "Target")
    row(
        f"{MISSED_BLOCKS} missed blocks and {LIVE_BLOCKS} live ones",
        f"{downloads.total()} downloads, {repeats} of them repeated",
        verdict("none twice from one operator", repeats == 0),
    )
    row(
        "The last block's record",
        f"after {duration(delay)}, and the state is {state}",
        verdict("before the next block", delay < BLOCK_SECONDS and state == "live"),
    )


def run() -> None:
    day()
    slow_link()
