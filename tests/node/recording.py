"""Replays a run of a real token's own code, from tests/vectors/recorded_NAME.json."""

import json
from pathlib import Path

from .chain import Chain
from .contract import required
from .crypto import sha256
from .encoding import unb64
from .snip20 import TokenQueries, history_page
from .tx import Tx, raw_events

RECORDINGS = ("sscrt", "18_decimals")
_VECTORS = Path(__file__).resolve().parents[1] / "vectors"


class RecordedToken(TokenQueries):
    """Makes a `chain` of its own, which stands just before the first recorded block."""

    def __init__(self, name, chain_id="secretdev-1"):
        self.run = json.loads((_VECTORS / f"recorded_{name}.json").read_text())
        super().__init__(Chain(chain_id, self.run["start_height"]), self.run["contract"])
        self._accounts = {account["address"]: account for account in self.run["accounts"]}
        self.accounts = list(self._accounts)

    def play(self, blocks=None):
        """Commits that many of the recorded blocks, or all that are left."""
        left = [block for block in self.run["blocks"] if block["height"] > self.chain.height]
        for block in left[:blocks]:
            assert block["height"] == self.chain.height + 1, "its payloads are bound to its height"
            self.chain.commit(*map(_recorded_tx, block["txs"]))

    def viewing_key(self, account, height=None):
        return self._accounts.get(account, {}).get("viewing_key")

    def movements(self, account):
        """What the calls asked for: height, txhash, action, owner, recipient, amount and memo."""
        return self._accounts[account]["movements"]

    def change_of_balance(self, account):
        """Over the whole run, by the token's own answers."""
        recorded = self._accounts[account]
        return int(recorded["closing_balance"]) - int(recorded["opening_balance"])

    def balance(self, account, height=None):
        return int(self._accounts[account]["opening_balance"]) + sum(
            int(move["amount"]) * ((move["recipient"] == account) - (move["owner"] == account))
            for move in self.movements(account)
            if move["height"] <= self.at(height).height
        )

    def queries(self):
        fixed = ("token_info", "list_channels")
        return {n: lambda *_, n=n: {n: self.run[n]} for n in fixed} | super().queries()

    def private_queries(self):
        return {"channel_info": (self._channel_info, None), **super().private_queries()}

    def _channel_info(self, context, account, arguments):
        info, wanted = self._accounts[account]["channel_info"], required(arguments, "channels")
        rows = [row for row in info["channels"] if row["channel"] in wanted]
        return {"channel_info": info | {"as_of_block": str(context.height), "channels": rows}}

    def history(self, context, account, arguments):
        rows = self._accounts[account]["history_newest_first"]
        page, total = history_page(
            [row for row in rows if row["block_height"] <= context.height], arguments
        )
        return {"transaction_history": {"txs": page, "total": total}}


def _recorded_tx(recorded):
    events = [("wasm", [tuple(pair) for pair in event]) for event in recorded["wasm_events"]]
    tx = Tx(raw_events(*events))
    tx.sign("", 0)
    tx.raw = unb64(recorded["tx"])
    tx.hash = sha256(tx.raw).hex().upper()
    return tx
