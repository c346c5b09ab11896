"""100,000 accounts and a million records, through the command line, the socket and D-Bus."""

import selectors
import subprocess
import time
from collections.abc import Callable
from typing import Any

from listeners import LONG, accounts, empty_daemon, watch_all
from measure import cpu_seconds, duration, heading, memory_mib, row, timed, verdict, wait_until_idle
from stream import STRANGERS, Player, commit_unseen, transfers

from harness.bus import Bus
from harness.home import CTL
from node import Chain, Token

SMALL, LARGE = 1000, 100_000
FULL_BLOCK = 100
BUS_CALL = (
    "busctl",
    "--user",
    "call",
    "org.snip52.Listener1",
    "/org/snip52/Listener1",
    "org.snip52.Listener1",
)


def silently(daemon: Any, *command: object) -> float:
    """The time that a command takes, with its output thrown away."""
    words = [str(word) for word in command]
    return timed(
        lambda: subprocess.run(words, env=daemon.home.env, stdout=subprocess.DEVNULL, check=True)
    )


def worst_answers(daemon: Any, height: int) -> tuple[float, float]:
    """The slowest `status` and the slowest pong until the daemon has scanned `height`."""
    statuses, pongs, scanned = [], [], 0
    with daemon.connect() as client:
        while scanned < height:
            start = time.perf_counter()
            scanned = client.call("status")["scanned"]
            statuses.append(time.perf_counter() - start)
            pongs += daemon.nodes[0].feed.ping()
            time.sleep(0.05)
    return max(statuses), max(pongs)


def play_block(daemon: Any, txs: list[Any]) -> int:
    player = Player(daemon.nodes[0])
    (height,) = commit_unseen(daemon.nodes[0].chain, txs, len(txs))
    player.play(player.frames(height))
    return height


def matching(daemon: Any, token: Any, count: int) -> None:
    start = cpu_seconds(daemon.pid)
    play_block(daemon, transfers(token, FULL_BLOCK))
    wait_until_idle(daemon.pid, 0.3)
    each = (cpu_seconds(daemon.pid) - start) / FULL_BLOCK
    row(
        "CPU per transaction",
        f"{duration(each)}, or {duration(each / count)} an account",
        verdict("100 ms", each <= 0.1),
    )
    status, pong = worst_answers(daemon, play_block(daemon, transfers(token, FULL_BLOCK)))
    row(
        f"Slowest `status` and pong during a block of {FULL_BLOCK}",
        f"{duration(status)} and {duration(pong)}",
        verdict("100 ms", max(status, pong) <= 0.1),
    )


def restart(daemon: Any) -> None:
    daemon.stop()
    lcd = daemon.nodes[0].lcd
    seconds = timed(lambda: daemon.start().status())
    row("Restart, until it answers", duration(seconds), verdict("2 s", seconds <= 2))
    asked = len(lcd.requests)
    time.sleep(5)
    row("LCD requests in the 5 s after it", str(len(lcd.requests) - asked), "")
    daemon.wait_live()


def airdrops(daemon: Any, token: Any, records: int) -> None:
    """A stranger's batch to 100 accounts hits three filters in four."""
    start, cpu, slowest, count = time.perf_counter(), cpu_seconds(daemon.pid), 0.0, 0
    while (stored := daemon.status()["last_seq"]) < records:
        count += 1
        batch = token.batch_transfer(STRANGERS[0], [(each, 1) for each in accounts(100, "lucky")])
        slowest = max(slowest, *worst_answers(daemon, play_block(daemon, [batch])))
    seconds, cpu = time.perf_counter() - start, cpu_seconds(daemon.pid) - cpu
    row(
        f"An airdrop that fills the filter: {stored // count:,} records",
        f"{duration(seconds / count)}, {duration(cpu / stored)} CPU a record, "
        f"slowest answer {duration(slowest)}",
        "",
    )


def read_lines(read: Callable[[int], bytes], count: int) -> None:
    while count > 0:
        chunk = read(1 << 20)
        assert chunk
        count -= chunk.count(b"\n")


def reading(daemon: Any) -> None:
    total = daemon.status()["last_seq"]
    with daemon.connect() as client:
        client.send({"jsonrpc": "2.0", "id": 1, "method": "history"})
        row(
            f"Socket: `history` of {total:,} records",
            duration(timed(lambda: read_lines(client.socket.recv, total))),
            "",
        )
    follower = daemon.home.spawn(CTL, "follow", "--json", "--after", "0", stdout=subprocess.PIPE)
    row(
        "`follow --json` of the same",
        duration(timed(lambda: read_lines(follower.popen.stdout.read1, total))),
        "",
    )
    follower.stop()
    for options in (["--json"], ["--csv"], [], ["--watch", "a7"], ["--since", "2100-01-01"]):
        row(
            f"`{' '.join(['history', *options])}`",
            duration(silently(daemon, CTL, "history", *options)),
            "",
        )
    page = silently(daemon, *BUS_CALL, "--quiet", "GetRecords", "stu", "", total // 2, 1000)
    row("D-Bus: `GetRecords`, a page of 1,000 from the middle", duration(page), "")


def accounts_at_scale(count: int, records: int) -> None:
    heading(f"{count:,} accounts", "Result", "Target")
    chain = Chain()
    token = Token(chain)
    with empty_daemon(chain, on_disk=True) as daemon:
        Bus(daemon.home)
        watched = accounts(count)
        seconds = timed(lambda: watch_all(daemon.start(), token, watched))
        row(
            "`import`",
            f"{duration(seconds)}, {duration(cpu_seconds(daemon.pid))} CPU",
            "",
        )
        peak = memory_mib(daemon.pid)
        restart(daemon)
        matching(daemon, token, count)
        row(
            "`list` and `list --json`",
            " and ".join(
                duration(silently(daemon, CTL, "list", *each)) for each in ([], ["--json"])
            ),
            "",
        )
        row(
            "D-Bus: `ListWatches`, a page of 1,000",
            duration(silently(daemon, *BUS_CALL, "--quiet", "ListWatches", "su", "", 1000)),
            "",
        )
        airdrops(daemon, token, records)
        wait_until_idle(daemon.pid, 0.3)
        reading(daemon)
        peak = max(peak, memory_mib(daemon.pid))
        row("Peak RSS over all of these", f"{peak:.0f} MiB", verdict("256 MiB", peak <= 256))


def drain_all(clients: list[Any], lines: int) -> None:
    with selectors.DefaultSelector() as selector:
        for client in clients:
            selector.register(client.socket, selectors.EVENT_READ, [client.socket, lines])
        while selector.get_map():
            for key, _ in selector.select():
                key.data[1] -= key.data[0].recv(1 << 20).count(b"\n")
                if key.data[1] == 0:
                    selector.unregister(key.fileobj)


def readers(daemon: Any, token: Any, account: str, count: int) -> None:
    stalled, *clients = (daemon.connect() for _ in range(100))
    for client in (stalled, *clients):
        client.call("follow")
    txs = transfers(token, count, [account], ours_every=1)
    player = Player(daemon.nodes[0])
    frames = player.frames(commit_unseen(token.chain, txs, count)[0])
    seconds = timed(lambda: player.play(frames)) + timed(lambda: drain_all(clients, count))
    row(f"{count:,} live records to 100 readers, one of them stalled", duration(seconds), "")
    for client in (stalled, *clients):
        client.close()


def reconciling(daemon: Any, token: Any, account: str, count: int) -> None:
    wraps = [token.deposit(account, amount + 1) for amount in range(count)]
    play_block(daemon, wraps)
    daemon.wait_caught_up()
    cpu = cpu_seconds(daemon.pid)
    seconds = timed(lambda: daemon.run("reconcile", "--since", token.chain.height, timeout=LONG))
    row(
        f"`reconcile` of {count:,} new transfers",
        f"{duration(seconds)}, {duration(cpu_seconds(daemon.pid) - cpu)} CPU",
        "",
    )


def run() -> None:
    heading("A busy account", "Result", "Target")
    chain, (account,) = Chain(), accounts(1)
    token = Token(chain)
    with empty_daemon(chain, on_disk=True) as daemon:
        watch_all(daemon.start(), token, [account])
        for count in (1, 2000):
            readers(daemon, token, account, count)
        for count in (10, 10_000):
            reconciling(daemon, token, account, count)
    accounts_at_scale(SMALL, records=10_000)
    accounts_at_scale(LARGE, records=1_000_000)
