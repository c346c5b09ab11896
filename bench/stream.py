"""The stream of transactions, made beforehand so that the node's own speed does not pace it."""

import random
import socket
import time
from collections.abc import Sequence
from typing import Any

from node import Tx, address
from node.websocket import FINAL, make_frame

BLOCK_SECONDS = 6
BLOCKS_A_MINUTE = 60 // BLOCK_SECONDS
# Brings a transfer's frame to 7 KB.
PADDING = 1150
BATCH_EVERY = 10
# CometBFT encodes each event as it sends it, which leaves about this long between two.
FRAME_GAP = 200e-6
TEXT = 1
STRANGERS = [address(f"stranger {number}") for number in range(50)]


def transfers(token: Any, count: int, ours: Sequence[str] = (), ours_every: int = 200) -> list[Any]:
    """Between strangers, every tenth a batch, and now and then and at the end one to `ours`."""
    choose = random.Random(count)
    made = []
    for number in range(1, count + 1):
        sender, *recipients = choose.sample(STRANGERS, 6)
        amount = choose.randrange(1, 10**6)
        if ours and (number % ours_every == 0 or number == count):
            call = token.transfer(sender, choose.choice(ours), amount)
        elif number % BATCH_EVERY == BATCH_EVERY // 2:
            call = token.batch_transfer(sender, [(each, amount) for each in recipients])
        else:
            call = token.transfer(sender, recipients[0], amount)
        made.append(Tx(call, padding=PADDING))
    return made


def commit_unseen(chain: Any, txs: Sequence[Any], per_block: int) -> list[int]:
    """Makes blocks that no endpoint publishes: a Player does that. Returns their heights."""
    listeners, chain.listeners = chain.listeners, []
    blocks = [chain.commit(*txs[at : at + per_block]) for at in range(0, len(txs), per_block)]
    chain.listeners = listeners
    return [block.height for block in blocks]


class Player:
    """Sends frames to an endpoint's one subscriber, each in a write of its own, like a node."""

    def __init__(self, node: Any) -> None:
        self.node = node
        (client,) = node.feed.clients
        self.subscriptions = {
            text.split("'")[1]: each for text, each in client.subscriptions.items()
        }
        shared = client.connection.transport.get_extra_info("socket")
        self.socket = socket.fromfd(shared.fileno(), shared.family, shared.type)
        self.socket.settimeout(600)
        # A ping from the node's own thread could land in the middle of a frame.
        node.faults.ping_interval = node.faults.read_timeout = 10**6

    def frames(self, height: int) -> list[bytes]:
        """A block's events, the header first if it is subscribed to."""
        return [
            make_frame(FINAL | TEXT, event.frame(subscription.identifier, subscription.text))
            for event in self.node.feed.events(height)
            if (subscription := self.subscriptions.get(event.kind))
        ]

    def play(self, frames: Sequence[bytes]) -> None:
        """Without the pauses, the kernel would join the writes and hide what waking up costs."""
        for number, frame in enumerate(frames):
            if number:
                time.sleep(FRAME_GAP)
            self.socket.sendall(frame)
