"""The chain behind the stores in this folder, which every later snip52d must still open.

A store is never made again. For a new format, add one beside the others:

    PYTHONPATH=tests:tests/e2e /usr/bin/python3 tests/stores/scene.py tests/stores/format-N

Its key is a throwaway, and its seeds and credentials are the test node's.
"""

import shutil
import sys
from pathlib import Path

from outages import hold_catch_up, offline, wait_state

from harness import Daemon, Home
from node import ALICE, BOB, CAROL, Chain, Endpoint, Messenger, Token


class Scene:
    """Played in order on a new chain, its steps give the same transactions every time."""

    def __init__(self, chain):
        self.chain, self.token, self.messenger = chain, Token(chain), Messenger(chain)
        self.steps = [self.before_watching, self.each_mode, self.while_offline, self.far_ahead]

    def before_watching(self):
        self.chain.send(self.token.transfer(BOB, ALICE, 1))

    def each_mode(self):
        self.chain.commit(
            self.token.transfer(BOB, ALICE, 2),
            self.token.batch_transfer(BOB, [(ALICE, 3)]),
            self.messenger.message(BOB, ALICE, "hello"),
            self.token.change_seed(ALICE),
            self.token.transfer(BOB, ALICE, 4),
        )

    def while_offline(self):
        self.chain.send(self.messenger.message(BOB, ALICE, *["missed"] * 40))

    def far_ahead(self):
        self.chain.commit(*(self.messenger.message(BOB, to, "held") for to in (ALICE, CAROL)))


def fill(node, daemon):
    scene = Scene(node.chain)
    scene.before_watching()
    daemon.watch(scene.token, ALICE, "savings")
    daemon.watch(scene.messenger, ALICE, "chat")
    permit = daemon.home.write("permit", CAROL.permit(scene.messenger, permissions=["owner"]))
    daemon.run("add", "by-permit", "--permit", permit)
    daemon.run("mute", "chat")
    scene.each_mode()
    daemon.restart()
    daemon.wait_records(4)
    daemon.wait_caught_up()
    daemon.run("ack", "--consumer", "shop", 1, 3)
    with offline(daemon):
        scene.while_offline()
        hold_catch_up(node)
        node.lcd.stop()
    wait_state(daemon, "catching-up")
    scene.far_ahead()
    daemon.wait_records(5)
    daemon.run("rescan", "savings", "--since", 1)


def make(folder, fill):
    chain = Chain()
    with Home() as home, Endpoint(chain) as node:
        daemon = Daemon(home, node).start()
        fill(node, daemon)
        folder.mkdir()
        (folder / "records.jsonl").write_text(daemon.run("history", "--json").stdout)
        daemon.stop()
        shutil.copy(home.state / f"{chain.chain_id}.db", folder)
        shutil.copy(home.data / f"{chain.chain_id}.key", folder)


if __name__ == "__main__":
    make(Path(sys.argv[1]), fill)
