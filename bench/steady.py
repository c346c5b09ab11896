"""One account over a long time: an idle chain, a million transactions, and days spent offline."""

import time
from dataclasses import dataclass
from typing import Any

from listeners import (
    LONG,
    accounts,
    empty_daemon,
    snip52d,
    wait_for_connections_to_close,
    watch_all,
)
from measure import cpu_seconds, duration, heading, memory_mib, row, sleeps, timed, verdict
from stream import BLOCK_SECONDS, BLOCKS_A_MINUTE, STRANGERS, commit_unseen, transfers

from harness.bus import Bus
from node import Chain, Token

BLOCKS_A_DAY = 14_700


@dataclass
class Reading:
    cpu: float
    sleeps: list[int]
    pings: int


def read(daemon: Any) -> Reading:
    pings = sum(len(node.feed.pongs) for node in daemon.nodes)
    return Reading(cpu_seconds(daemon.pid), sleeps(daemon.pid), pings)


def report_idle(operators: int, before: Reading, after: Reading) -> None:
    cpu, pings = after.cpu - before.cpu, after.pings - before.pings
    wakes = [now - then for now, then in zip(after.sleeps, before.sleeps, strict=True)]
    name = f"Idle on {operators} {'operator' if operators == 1 else 'operators'}"
    row(f"{name}: CPU in a minute", duration(cpu), verdict("5 ms", cpu <= 0.005))
    row(
        f"{name}: wake-ups for {BLOCKS_A_MINUTE} blocks and {pings} pings",
        f"{wakes[0]} main thread, {wakes[1]} network thread",
        verdict("only for those", max(wakes) <= operators * BLOCKS_A_MINUTE + pings),
    )


def idle() -> None:
    chain = Chain()
    token = Token(chain)
    with empty_daemon(chain) as on_one, empty_daemon(chain, operators=2) as on_two:
        daemons = on_one, on_two
        for daemon in daemons:
            Bus(daemon.home)
            watch_all(daemon.start(), token, accounts(1))
        wait_for_connections_to_close()
        before = [read(daemon) for daemon in daemons]
        for _ in range(BLOCKS_A_MINUTE):
            chain.advance()
            time.sleep(BLOCK_SECONDS)
        for daemon, reading in zip(daemons, before, strict=True):
            report_idle(len(daemon.nodes), reading, read(daemon))


def million_transactions() -> None:
    """One block of a thousand, played again at a thousand heights."""
    chain = Chain(first_height=1_000_000)
    token = Token(chain)
    with snip52d(token, accounts(1)) as listener:
        (first,) = commit_unseen(chain, transfers(token, 1000), 1000)
        (player,) = listener.players
        block, readings = b"".join(player.frames(first)), []
        for height in range(first, first + 1000):
            player.play([block.replace(b'"%d"' % first, b'"%d"' % height)])
            readings.append(memory_mib(listener.pid, "VmRSS"))
    early, late = readings[99], readings[-1]
    row(
        "RSS after 100,000 and 1,000,000 transactions",
        f"{early:.1f} and {late:.1f} MiB",
        verdict("flat", late - early < 1),
    )


def make_days(token: Any, account: str, days: int) -> None:
    """A quarter of the blocks have a transaction, and one in fifty of those is ours."""
    with token.chain.backdated(days * BLOCKS_A_DAY * BLOCK_SECONDS):
        for number in range(days * BLOCKS_A_DAY // 4):
            token.chain.advance(3)
            token.chain.send(
                token.transfer(STRANGERS[0], STRANGERS[1] if number % 50 else account, 1)
            )
    token.chain.advance()


def report_reading(name: str, daemon: Any, *command: str) -> None:
    requests = daemon.nodes[0].rpc.requests
    before, cpu = len(requests), cpu_seconds(daemon.pid) if command else 0
    if command:
        daemon.run(*command)
    seconds = timed(lambda: daemon.run("wait", timeout=LONG))
    sent = sum(request.verb == "POST" for request in requests[before:])
    cpu = cpu_seconds(daemon.pid) - cpu
    row(
        name,
        f"{sent} requests, {duration(seconds)}, {duration(cpu)} CPU, "
        f"peak {memory_mib(daemon.pid):.1f} MiB",
        "",
    )


def offline(days: int, indexer: bool) -> None:
    chain, (account,) = Chain(), accounts(1)
    token = Token(chain)
    with empty_daemon(chain) as daemon:
        daemon.nodes[0].faults.indexer = indexer
        watch_all(daemon.start(), token, [account])
        daemon.stop()
        make_days(token, account, days)
        span = f"{days * BLOCKS_A_DAY:,} blocks{'' if indexer else ', no tx index'}"
        report_reading(f"Catch-up of {span}", daemon.start())
        daemon.settled(account)
        if days == 1 and indexer:
            report_reading(f"`rescan` of {span}", daemon, "rescan", "--since", "1")


def run() -> None:
    heading("One account", "Result", "Target")
    idle()
    million_transactions()
    offline(1, indexer=True)
    offline(1, indexer=False)
    offline(7, indexer=True)
