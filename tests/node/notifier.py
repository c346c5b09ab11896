"""A contract that speaks SNIP-52, with whatever channels it is given."""

from collections import Counter
from dataclasses import dataclass

import cbor2

from . import crypto
from .contract import ContractError, execute, required
from .encoding import b64, unb64
from .viewers import PrivateContract
from .wallet import sign_doc, signer, verifies

COUNTER_LIMIT = 2**64


@dataclass(frozen=True)
class Notice:
    """A record that a listener owes its user. `plaintext` is None for a `possible` one."""

    height: int
    txhash: str
    contract: str
    account: str
    channel: str
    mode: str
    plaintext: bytes | None

    @property
    def kind(self):
        return "possible" if self.plaintext is None else "notification"


class Notifier(PrivateContract):
    """`rows` are channel_info rows, served as given; counter rows gain `counter` and `next_id`."""

    gives_height = True

    def __init__(self, chain, rows, seed_per_row=False):
        super().__init__(chain)
        self._rows, self._seed_per_row = rows, seed_per_row

    def rows(self, context):
        return {row["channel"]: row for row in self.load(context, "rows", default=self._rows)}

    def seed(self, account, height=None):
        chosen = self.load(self.at(height), "seed", account)
        return chosen or crypto.derive("seed", self.address, account)

    def counter(self, account, channel, height=None):
        return self.load(self.at(height), "counter", account, channel, default=0)

    @execute
    def set_rows(self, context, rows):
        self.save(context, "rows", value=rows)

    @execute
    def change_seed(self, context, seed=None):
        """Changes the sender's seed with no document to sign."""
        seed = seed or crypto.sha256(self.seed(context.sender, context.height))
        self.save(context, "seed", context.sender, value=seed)

    @execute
    def update_seed(self, context, message):
        """Takes the whole `{"update_seed": …}` message that a wallet sends."""
        signed = required(required(message, "update_seed"), "signed_doc")
        names = ("chain_id", "contract", "previous_seed")
        params = {name: required(required(signed, "params"), name) for name in names}
        signature = required(signed, "signature")
        document = sign_doc("notification_seed", params)
        if not verifies(document, signature) or signer(signature) != context.sender:
            raise ContractError("Failed to verify signatures for the given signed doc")
        if params["contract"] != self.address:
            raise ContractError("Signed doc is for another contract")
        if params["previous_seed"] != b64(self.seed(context.sender, context.height)):
            raise ContractError("Previous seed does not match previous seed in signed doc")
        seed = crypto.sha256(unb64(signature["signature"]))
        self.save(context, "seed", context.sender, value=seed)

    @execute
    def skip_counters(self, context, account, channel, count):
        """Uses up counters and emits nothing."""
        self._take_counters(context, account, channel, count)

    @execute
    def notify(self, context, account, channel, *payloads):
        """One direct notification for each payload: bytes as they are, anything else as CBOR."""
        encoded = (each if isinstance(each, bytes) else cbor2.dumps(each) for each in payloads)
        return [self.direct(context, account, channel, plaintext) for plaintext in encoded]

    @execute
    def notify_group(self, context, channel, recipients, data=b""):
        """`recipients` are (account, packet bytes) pairs, or accounts if there are no packets."""
        pairs = [(each, None) if isinstance(each, str) else each for each in recipients]
        return [self.group(context, channel, pairs, data)]

    def _take_counters(self, context, account, channel, count):
        first = self.counter(account, channel, context.height)
        self.save(context, "counter", account, channel, value=(first + count) % COUNTER_LIMIT)
        return first

    def _owe(self, context, account, row, plaintext):
        place = (context.height, context.txhash, self.address, str(account))
        notice = Notice(*place, row["channel"], row["mode"], plaintext)
        context.state.put(("owed", account), context.height, notice)

    def aad(self, context):
        return f"{context.height}:{context.txhash}"

    def direct(self, context, account, channel, plaintext):
        row = self.rows(context)[channel]
        counted = row["mode"] == "counter"
        salt = self._take_counters(context, account, channel, 1) if counted else context.txhash
        if row["mode"] in ("counter", "txhash"):
            self._owe(context, account, row, plaintext)
        seed = self.seed(account, context.height)
        return crypto.direct_attribute(seed, channel, salt, self.aad(context), plaintext)

    def group(self, context, channel, recipients, data=b""):
        """Whoever is named twice, or finds the packets full, is in the filter alone."""
        row = self.rows(context)[channel]
        slots, size = _packet_layout(row)
        times_named = Counter(account for account, _ in recipients)
        members, packets = [], []
        for account, plaintext in dict(recipients).items():
            seed = self.seed(account, context.height)
            members.append(crypto.notification_id(seed, channel, context.txhash))
            fits = plaintext is not None and times_named[account] == 1 and len(packets) < slots
            if fits:
                packets.append(crypto.packet(members[-1], plaintext))
            self._owe(context, account, row, plaintext if fits else None)
        while len(packets) < slots:
            members.append(crypto.derive("decoy", context.txhash, channel, len(packets)))
            packets.append(crypto.packet(members[-1], bytes(size)))
        value = _filter(members, row["parameters"]) + b"".join(packets) + data
        return f"snip52:#{channel}", b64(value)

    def queries(self):
        return {"list_channels": self._list_channels, **super().queries()}

    def private_queries(self):
        return {"channel_info": (self.channel_info, None)}

    def check_form(self, name, arguments):
        if name == "channel_info":
            required(arguments, "channels")

    def _list_channels(self, context, arguments):
        return {"list_channels": {"channels": list(self.rows(context))}}

    def counter_fields(self, context, account, channel):
        counter = self.counter(account, channel, context.height)
        next_id = crypto.notification_id(self.seed(account, context.height), channel, counter)
        return {"counter": str(counter), "next_id": b64(next_id)}

    def channel_info(self, context, account, arguments):
        seed = {"seed": b64(self.seed(account, context.height))}
        txhash = arguments.get("txhash")
        rows = [self._row(context, account, channel, txhash) for channel in arguments["channels"]]
        if self._seed_per_row:
            rows, seed = [seed | row for row in rows], {}
        height = {"as_of_block": str(context.height)} if self.gives_height else {}
        return {"channel_info": {**height, **seed, "channels": rows}}

    def _row(self, context, account, channel, txhash):
        row = self.rows(context).get(channel)
        if row is None:
            raise ContractError(f"`{channel}` channel is undefined")
        if row["mode"] == "counter":
            return row | self.counter_fields(context, account, channel)
        if txhash:
            seed = self.seed(account, context.height)
            return row | {"answer_id": b64(crypto.notification_id(seed, channel, txhash))}
        return row


def _packet_layout(row):
    data = row.get("data") or {}
    if not data.get("type", "").startswith("packet["):
        return 0, 0
    return int(data["type"][len("packet[") : -1]), data.get("packet_size") or data["packetSize"]


def _filter(members, parameters):
    bits = 0
    for member in members:
        bits |= crypto.bloom_mask(member, parameters)
    return bits.to_bytes(parameters["m"] // 8, "big")
