"""`reconcile` of a million rows: its memory, what other clients feel of it, and the next run."""

import json
import time
from typing import Any

from listeners import LONG, accounts, empty_daemon, watch_all
from measure import cpu_seconds, duration, heading, memory_mib, row, verdict

from harness.home import CTL
from node import MALLORY, Chain, Token
from node.snip20 import history_page

ROWS, ROWS_PER_BLOCK = 1_000_000, 100


class FloodedToken(Token):
    """A stranger's empty transfers, which are made up as they are asked for and never notified."""

    flood = range(0)
    first_height = 0

    def history(self, _context: Any, account: str, arguments: Any) -> Any:
        numbers, total = history_page(self.flood[::-1], arguments)
        action = {"transfer": {"from": MALLORY, "sender": MALLORY, "recipient": account}}
        rows = [
            self._any_row(self.first_height + number // ROWS_PER_BLOCK, number, action, 0)
            for number in numbers
        ]
        return {"transaction_history": {"txs": rows, "total": total}}


def answers_until_done(daemon: Any, process: Any) -> list[float]:
    waits = []
    with daemon.connect() as client:
        while process.running:
            start = time.perf_counter()
            client.call("status")
            waits.append(time.perf_counter() - start)
            time.sleep(0.02)
    return sorted(waits)


def run() -> None:
    heading(f"`reconcile` of {ROWS:,} rows", "Result", "Target")
    chain, (account,) = Chain(), accounts(1)
    token = FloodedToken(chain)
    with empty_daemon(chain, on_disk=True) as daemon:
        watch_all(daemon.start(), token, [account])
        daemon.stop()
        token.flood, token.first_height = range(ROWS), chain.height + 1
        chain.advance(ROWS // ROWS_PER_BLOCK)
        daemon.start().run("wait", timeout=LONG)

        cpu, start = cpu_seconds(daemon.pid), time.perf_counter()
        with (daemon.home.root / "outcome").open("w+") as outcome:
            process = daemon.home.spawn(CTL, "reconcile", "--json", stdout=outcome)
            waits = answers_until_done(daemon, process)
            outcome.seek(0)
            assert json.load(outcome)["appended"] == ROWS
        seconds, cpu = time.perf_counter() - start, cpu_seconds(daemon.pid) - cpu
        row("Time", f"{duration(seconds)}, {duration(cpu)} CPU", "")
        peak = memory_mib(daemon.pid)
        row("Peak memory", f"{peak:.0f} MiB", verdict("64 MiB", peak < 64))
        row(
            "`status` meanwhile: median, 99th percentile and slowest",
            ", ".join(duration(waits[int(at * (len(waits) - 1))]) for at in (0.5, 0.99, 1)),
            verdict("100 ms", waits[-1] <= 0.1),
        )
        before = len(daemon.nodes[0].lcd.requests)
        assert daemon.ctl("reconcile")["appended"] == 0
        queries = len(daemon.nodes[0].lcd.requests) - before
        row("Queries of the next run", str(queries), verdict("4", queries <= 4))
