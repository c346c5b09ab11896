"""The five channels of the SNIP-20 reference token, and their payloads."""

import cbor2

from .encoding import canonical

PACKET_AMOUNT_MAX = 2**62 - 1
UINT64_MAX = 2**64 - 1


def _row(channel, mode, **given):
    unused = dict.fromkeys(("answer_id", "parameters", "data", "counter", "next_id", "cddl"))
    return {"channel": channel, "mode": mode, **unused, **given}


def _direct_row(channel, fields):
    return _row(channel, "txhash", cddl=f"{channel}=[amount:biguint .size 8,{fields}]")


def _bloom_row(channel, bits, slots, members):
    members = [dict(zip(("type", "label", "description"), m, strict=True)) for m in members]
    data = {
        "type": f"packet[{slots}]",
        "version": "1",
        "packet_size": 8 * len(members),
        "data": {"type": "struct", "label": "transfer", "members": members},
    }
    return _row(channel, "bloom", parameters={"m": bits, "k": 22, "h": "sha256"}, data=data)


def _flags_member(second_flag):
    text = f"Bit field of [0]: non-empty memo; {second_flag} uint62 transfer amount"
    return "uint64", "flagsAndAmount", text + " in base denomination"


def _id_member(who):
    return "bytes8", f"{who}Id", f"The last 8 bytes of the {who}'s canonical address"


ROWS = [
    _direct_row("recvd", "sender:bstr .size 20,memo_len:uint .size 1"),
    _direct_row("spent", "actions:uint .size 1,recipient:bstr .size 20,balance:biguint .size 8"),
    _direct_row("allowance", "allower:bstr .size 20,expiration:uint .size 8"),
    _bloom_row(
        "multirecvd", 512, 16, [_flags_member("[2]: sender is owner; [2..]:"), _id_member("owner")]
    ),
    _bloom_row(
        "multispent",
        128,
        4,
        [
            _flags_member("[1]: reserved; [2..]"),
            _id_member("recipient"),
            ("uint64", "balance", "Spender's new balance after the transfer"),
        ],
    ),
]


def _bytes_of(account):
    return canonical(account) if account else bytes(20)


def _cut(amount):
    """A bignum that silently keeps the low 64 bits."""
    return cbor2.CBORTag(2, (amount & UINT64_MAX).to_bytes(8, "big"))


def _padded(size, *fields):
    return cbor2.dumps(list(fields)).ljust(size, b"\0")


def recvd(amount, sender, memo_length):
    return _padded(34, _cut(amount), _bytes_of(sender), min(memo_length, 255))


def spent(amount, actions, recipient, balance):
    return _padded(44, _cut(amount), min(actions, 255), _bytes_of(recipient), _cut(balance))


def allowance(amount, allower, expiration):
    return _padded(42, _cut(amount), _bytes_of(allower), cbor2.CBORTag(1, expiration or 0))


def _flags_and_amount(amount, has_memo, sender_is_owner=False):
    number = min(amount, PACKET_AMOUNT_MAX) | has_memo << 63 | sender_is_owner << 62
    return number.to_bytes(8, "big")


def multirecvd(amount, owner, has_memo, sender_is_owner):
    return _flags_and_amount(amount, has_memo, sender_is_owner) + _bytes_of(owner)[12:]


def multispent(amount, recipient, has_memo, balance):
    head = _flags_and_amount(amount, has_memo) + _bytes_of(recipient)[12:]
    return head + min(balance, UINT64_MAX).to_bytes(8, "big")
