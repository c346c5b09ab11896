"""The chain behind format-1-books: transfers of every kind, of which only some were reconciled.

It was made as scene.py describes, with the release that wrote format 1.
"""

import sys
from pathlib import Path

from outages import offline
from till import PLENTY, overfull

from node import ALICE, BOB, CAROL, Token
from stores.scene import make


class BooksScene:
    def __init__(self, chain):
        self.chain = chain
        self.tokens = [Token(chain, decimals=n, opening_balance=PLENTY) for n in (6, 9, 18)]
        self.steps = [self.every_kind, self.pruned, self.every_kind, self.pruned]

    def every_kind(self):
        for token in self.tokens:
            batch = token.batch_transfer(ALICE, [(BOB, 5), (CAROL, 3)])
            for calls in (
                [token.transfer(BOB, ALICE, 7, "unread memo"), token.transfer(BOB, ALICE, 7)],
                [token.transfer(BOB, ALICE, 7), overfull(token, BOB, 7)],
                [token.batch_transfer(BOB, [(ALICE, 2**62 + 1)]), token.transfer(ALICE, ALICE, 1)],
                [token.deposit(ALICE, 4), token.mint(BOB, ALICE, 4)],
                [token.transfer(BOB, ALICE, 2**64 + 7)],
                [batch],
                [batch, token.transfer(ALICE, BOB, 5), token.redeem(ALICE, 2)],
            ):
                self.chain.commit(*calls)

    def pruned(self):
        self.chain.commit(*(token.transfer(BOB, ALICE, 9) for token in self.tokens))
        self.chain.advance(2)


def fill(node, daemon):
    scene = BooksScene(node.chain)
    for token in scene.tokens:
        daemon.watch(token, ALICE, f"w{token.decimals}")
    for reconciled in (True, False):
        scene.every_kind()
        daemon.wait_caught_up()
        with offline(daemon):
            scene.pruned()
            node.faults.earliest = node.chain.height
        daemon.wait_caught_up()
        if reconciled:
            daemon.run("reconcile")


if __name__ == "__main__":
    make(Path(sys.argv[1]), fill)
