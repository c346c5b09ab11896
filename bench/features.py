"""Setup, hooks, the books and the migration, at a usual size and at ten times that. `shrink`
divides the sizes that take long."""

import shutil
from pathlib import Path
from typing import Any

from imports import entry
from listeners import LONG, accounts, empty_daemon, watch_all
from load import cost_to, fill, run_silently, start
from measure import cpu_seconds, duration, heading, memory_mib, row
from stream import STRANGERS

from harness import wait_until
from harness.home import ROOT
from harness.receiver import Receiver, add_hook
from harness.setup import Setup
from node import Chain, Token


def setup(count: int) -> str:
    """The calls that the page makes, without the page."""
    chain, (account,) = Chain(), accounts(1)
    tokens = [Token(chain, f"T{number}") for number in range(count)]
    with empty_daemon(chain, on_disk=True) as daemon:
        page = Setup(daemon.start().home, "--no-browser")
        with cost_to(daemon) as cost:
            answers = page.calls("probe", *({"contract": str(each)} for each in tokens))
            answers += page.calls("add", *(entry(each, account) for each in tokens))
    assert sum("result" in answer for answer in answers) == 2 * count, answers
    return str(cost)


def pay(token: Any, account: str, count: int) -> None:
    for amount in range(1, count + 1):
        token.chain.send(token.transfer(STRANGERS[0], account, amount))


def hook(count: int) -> str:
    token, (account,) = Token(Chain()), accounts(1)
    with empty_daemon(token.chain, on_disk=True) as daemon, Receiver() as receiver:
        watch_all(daemon.start(), token, [account])
        pay(token, account, 1)
        daemon.wait_records(1)
        daemon.stop()
        fill(daemon, "records", count - 1)
        add_hook(daemon, receiver.url, send="records")
        with cost_to(daemon.start()) as cost:
            daemon.run("resend", "shop", "--from", 1)
            receiver.wait(count, LONG)
    return str(cost)


def audit(count: int) -> str:
    token, (account,) = Token(Chain()), accounts(1)
    with empty_daemon(token.chain, on_disk=True) as daemon:
        watch_all(daemon.start(), token, [account])
        token.chain.commit(*(token.deposit(account, amount + 1) for amount in range(count)))
        token.chain.advance()
        daemon.wait_caught_up()
        daemon.run("reconcile", timeout=LONG)
        with cost_to(daemon) as cost:
            daemon.run("audit", "a0", timeout=LONG)
    return str(cost)


def completion(count: int) -> str:
    """A batch's filter tells each recipient only that it may be meant, or a shortened sender."""
    token, watched = Token(Chain()), accounts(count)
    with empty_daemon(token.chain, on_disk=True) as daemon:
        daemon.configure(lcd=[], trusted_lcd=daemon.nodes[0].lcd.url, stall_timeout="1h")
        watch_all(daemon.start(), token, watched)
        with cost_to(daemon) as cost:
            token.chain.send(token.batch_transfer(STRANGERS[0], [(each, 1) for each in watched]))
            wait_until(lambda: daemon.status()["last_seq"] >= count, "the records")
        exact = sum(each.get("transfer", {}).get("exact", False) for each in daemon.history())
    return f"{cost}; {exact} exact"


def metrics(count: int) -> str:
    token, (account,) = Token(Chain()), accounts(1)
    with empty_daemon(token.chain) as daemon:
        watch_all(daemon.start(), token, [account])
        daemon.stop()
        fill(daemon, "watches", count - 1)
        return duration(run_silently(daemon.start(), "metrics").seconds)


def migration(count: int) -> str:
    with empty_daemon(Chain(), on_disk=True) as daemon:
        daemon.nodes[0].stop()
        old, state = ROOT / "tests/stores/format-1", Path(daemon.home.env["XDG_STATE_HOME"])
        (state / "snip52d").mkdir(mode=0o700)
        shutil.copy(old / "secretdev-1.db", state / "snip52d")
        daemon.home.write(
            daemon.home.data / "secretdev-1.key", (old / "secretdev-1.key").read_bytes()
        )
        fill(daemon, "records", count)
        seconds = start(daemon)
        assert "converting the store" in daemon.log
        cpu, peak = cpu_seconds(daemon.pid), memory_mib(daemon.pid)
    return f"{duration(seconds)}, {duration(cpu)} CPU; peak {peak:.0f} MiB"


def run(shrink: int) -> None:
    heading("Job", "Usual size", "Ten times that")
    for name, job, count in (
        ("`setup`'s calls for {} tokens", setup, 20),
        ("A hook's backlog of {} records", hook, 1000 // shrink),
        ("`audit` of {} transfers", audit, 1000 // shrink),
        ("Completing a batch to {} watches from a `trusted-lcd`", completion, 20),
        ("`metrics` with {} watches", metrics, 10_000 // shrink),
        ("Migrating {} records", migration, 100_000 // shrink),
    ):
        row(name.format(f"{count:,}"), job(count), job(10 * count))
