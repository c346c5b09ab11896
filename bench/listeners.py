"""The two listeners, each with an endpoint of its own on the same chain."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from stream import Player

from harness import wait_until
from harness.bus import Bus
from harness.daemon import Daemon
from harness.home import BUILD, CTL, Home
from harness.receiver import Receiver, add_hook
from node import Authority, Endpoint, address

LONG = 3600


@dataclass
class Listener:
    pid: int
    players: list[Player]
    """One for each operator."""
    output: IO[bytes]
    """A line for each notification."""


def accounts(count: int, label: str = "account") -> list[str]:
    return [address(f"{label} {number}") for number in range(count)]


def write_accounts(home: Any, token: Any, watched: Sequence[str]) -> Path:
    lines = (
        {
            "name": f"a{number}",
            "contract": str(token),
            "address": each,
            "viewing_key": token.viewing_key(each),
        }
        for number, each in enumerate(watched)
    )
    return Path(home.write("accounts.jsonl", "".join(json.dumps(line) + "\n" for line in lines)))


@contextlib.contextmanager
def empty_daemon(chain: Any, on_disk: bool = False, operators: int = 1) -> Iterator[Any]:
    """Not started yet. Its state is on tmpfs, unless it is to be on a disk."""
    folder = BUILD if on_disk else "/dev/shm"
    with contextlib.ExitStack() as cleanup:
        home = cleanup.enter_context(Home())
        nodes = [cleanup.enter_context(Endpoint(chain)) for _ in range(operators)]
        state = cleanup.enter_context(tempfile.TemporaryDirectory(dir=folder))
        # Blocks come only when a benchmark plays them.
        daemon = Daemon(home, *nodes, stall_timeout="1h")
        home.env["XDG_STATE_HOME"] = state
        yield daemon
        daemon.stop()


def watch_all(daemon: Any, token: Any, watched: Sequence[str]) -> None:
    daemon.run("import", write_accounts(daemon.home, token, watched), timeout=LONG)
    daemon.wait_live()


def wait_following(daemon: Any, operators: int) -> None:
    def followed() -> int:
        return sum(bool(each.get("following")) for each in daemon.status()["endpoints"])

    wait_until(lambda: followed() == operators, f"{operators} operators to be followed")


def wait_for_connections_to_close() -> None:
    """The daemon keeps an idle HTTP connection for five seconds."""
    time.sleep(6)


def cli_output(daemon: Any) -> Any:
    reader = daemon.home.spawn(CTL, "follow", "--json", "--after", "0", stdout=subprocess.PIPE)
    return reader.popen.stdout


def socket_output(daemon: Any) -> Any:
    client = daemon.connect()
    client.call("follow")
    return client.socket.makefile("rb")


def use_all_features(daemon: Any, cleanup: contextlib.ExitStack) -> None:
    """A session bus, a hook over TLS and a trusted LCD."""
    Bus(daemon.home)
    authority = Authority(daemon.home.root / "ca.pem")
    receiver = cleanup.enter_context(Receiver(authority.server()))
    daemon.configure(lcd=[], trusted_lcd=daemon.nodes[0].lcd.url, stall_timeout="1h")
    add_hook(daemon, receiver.url, ca_file=authority.ca_file)


@contextlib.contextmanager
def snip52d(
    token: Any,
    watched: Sequence[str],
    on_disk: bool = False,
    read_by_cli: bool = True,
    operators: int = 1,
    all_features: bool = False,
) -> Iterator[Listener]:
    with contextlib.ExitStack() as cleanup, empty_daemon(token.chain, on_disk, operators) as daemon:
        if all_features:
            use_all_features(daemon, cleanup)
        watch_all(daemon.start(), token, watched)
        wait_following(daemon, operators)
        output = cli_output(daemon) if read_by_cli else socket_output(daemon)
        yield Listener(daemon.pid, [Player(node) for node in daemon.nodes], output)
        # A block that it had to fetch would mean that the stream was not what was measured.
        assert not any(node.rpc.calls("blockchain") for node in daemon.nodes)


@contextlib.contextmanager
def neutrino(token: Any, watched: Sequence[str]) -> Iterator[Listener]:
    script = Path(os.environ["SNIP52_NEUTRINO_DIR"]) / "listen.js"
    with Home() as home, Endpoint(token.chain) as node:
        where = (node.rpc.url, node.lcd.url, token, write_accounts(home, token, watched))
        process = home.spawn(
            "node", "--experimental-websocket", script, *where, stdout=subprocess.PIPE
        )
        assert process.popen.stdout.readline() == b"ready\n", process.log
        yield Listener(process.pid, [Player(node)], process.popen.stdout)
