"""Rare jobs that are hard on memory or on the disk. `shrink` divides each size."""

import contextlib
import selectors
from typing import Any

from listeners import LONG, accounts, empty_daemon, watch_all
from load import Cost, asking_status, cost_to, size, start
from measure import duration, heading, memory_mib, row, timed, verdict
from stream import STRANGERS, Player, commit_unseen, transfers

from harness import wait_until
from node import Chain, Messenger, Token

# With fewer empty blocks between them, two gaps are reported as one.
GAP_BRIDGE = 600


def play_block(daemon: Any, txs: list[Any]) -> int:
    player = Player(daemon.nodes[0])
    (height,) = commit_unseen(daemon.nodes[0].chain, txs, len(txs))
    player.play(player.frames(height))
    return height


def high_counters(number: int) -> None:
    chain, watched = Chain(), accounts(12)
    messenger = Messenger(chain)
    chain.commit(*(messenger.skip_counters(each, each, "message", number) for each in watched))
    with empty_daemon(chain) as daemon:
        watch_all(daemon.start(), messenger, watched)
        block = chain.commit(*(messenger.message(STRANGERS[0], each, "hello") for each in watched))
        chain.send(messenger.message(STRANGERS[0], STRANGERS[1], *["hello"] * 500))
        daemon.wait_caught_up()
        with asking_status(daemon) as waits, cost_to(daemon) as cost:
            daemon.run("rescan", "--since", block.height)
            daemon.run("wait", timeout=LONG)
        peak, after = memory_mib(daemon.pid), memory_mib(daemon.pid, "VmRSS")
    row(
        f"`rescan` of 12 watches at counter {number:,}",
        f"{cost}; peak {peak:.0f} MiB, then {after:.0f}; slowest `status` {duration(max(waits))}",
        verdict("48 MiB and 100 ms", peak <= 48 and max(waits) <= 0.1),
    )


def airdrops(watches: int, count: int) -> None:
    """A stranger's batch to 100 accounts fills the filter, which seven watches in ten then pass."""
    token = Token(Chain())
    lucky = [(each, 1) for each in accounts(100, "lucky")]
    with empty_daemon(token.chain, on_disk=True) as daemon:
        watch_all(daemon.start(), token, accounts(watches))
        with asking_status(daemon) as waits, cost_to(daemon) as cost:
            for _ in range(count):
                height = play_block(daemon, [token.batch_transfer(STRANGERS[0], lucky)])
                wait_until(lambda height=height: daemon.status()["scanned"] == height)
        records = daemon.status()["last_seq"]
    row(
        f"{count} airdrops over {watches:,} watches: {records:,} records",
        f"{size(cost.written / records)} written and {duration(cost.cpu / records)} CPU for each; "
        f"slowest `status` {duration(max(waits))}",
        verdict("5 KB", cost.written / records <= 5000),
    )


def cost_of_gaps(watches: int, count: int) -> Cost:
    token = Token(Chain())
    with empty_daemon(token.chain, on_disk=True) as daemon:
        watch_all(daemon.start(), token, accounts(watches))
        daemon.stop()
        for tx in transfers(token, count):
            token.chain.commit(tx)
            token.chain.advance(GAP_BRIDGE)
        faults = daemon.nodes[0].faults
        faults.indexer, faults.discard_results = False, True
        with cost_to(daemon.start()) as cost:
            daemon.run("wait", timeout=LONG)
        gaps = daemon.status()["gap_count"]
        assert gaps == watches * count, gaps
    return cost


def scattered_gaps(watches: int, count: int) -> None:
    """What one watch takes goes into the headers in between, and is the same for any number."""
    cost, headers = cost_of_gaps(watches, count), cost_of_gaps(1, count).cpu
    row(
        f"{count} scattered gaps for each of {watches} watches",
        f"{duration(cost.cpu)} CPU, of which one watch takes {duration(headers)}; "
        f"{size(cost.written)} written",
        verdict("1.8 s and 140 MB", cost.cpu <= 1.8 and cost.written <= 140e6),
    )


def unfinished_lines(count: int) -> None:
    with empty_daemon(Chain()) as daemon, contextlib.ExitStack() as cleanup:
        start(daemon, "prlimit", f"--as={400 * 2**20}")
        clients = [cleanup.enter_context(daemon.connect()) for _ in range(count)]
        for client in clients:
            with contextlib.suppress(ConnectionError):
                client.send(b" " * (2**20 - 1))
        refusal = clients[-1].receive()["error"]["data"]["kind"]
        state, peak = daemon.status()["state"], memory_mib(daemon.pid)
    row(
        f"{count} clients partway through a 1 MiB line, under a 400 MiB cap",
        f"the last gets `{refusal}`; peak {peak:.0f} MiB",
        verdict("a shared limit, and a refusal", state == "idle" and refusal == "Unavailable"),
    )


def drain_all(clients: list[Any], lines: int) -> None:
    with selectors.DefaultSelector() as selector:
        for client in clients:
            selector.register(client.socket, selectors.EVENT_READ, [client.socket, lines])
        while selector.get_map():
            for key, _ in selector.select():
                key.data[1] -= key.data[0].recv(1 << 20).count(b"\n")
                if key.data[1] == 0:
                    selector.unregister(key.fileobj)


def many_readers(count: int) -> None:
    token, (account,) = Token(Chain()), accounts(1)
    with empty_daemon(token.chain, on_disk=True) as daemon, contextlib.ExitStack() as cleanup:
        watch_all(daemon.start(), token, [account])
        clients = [cleanup.enter_context(daemon.connect()) for _ in range(100)]
        for client in clients:
            client.call("follow")
        txs = transfers(token, count, [account], ours_every=1)
        player = Player(daemon.nodes[0])
        frames = player.frames(commit_unseen(token.chain, txs, count)[0])
        seconds = timed(lambda: player.play(frames)) + timed(lambda: drain_all(clients[1:], count))
    row(f"{count:,} live records to 100 readers, one of them stalled", duration(seconds), "")


def run(shrink: int) -> None:
    heading("Under strain", "Result", "Target")
    high_counters(1_000_000 // shrink)
    airdrops(1000 // shrink, 15)
    scattered_gaps(100, 500 // shrink)
    unfinished_lines(155)
    many_readers(2000 // shrink)
