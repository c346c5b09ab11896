"""Contracts that get their notifications wrong, each in one way."""

import hmac

from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from . import crypto
from .contract import execute
from .encoding import b64
from .notifier import Notifier


def _key(seed, message):
    return "snip52:" + b64(hmac.digest(seed, message.encode(), "sha256"))


def encrypted(attribute, block=1):
    """As the chain emits an attribute that was not marked as plaintext, after any padding."""
    cipher = AESSIV(crypto.derive("the sender's key"))
    padded = (text + " " * (-len(text) % block) for text in attribute)
    return tuple(b64(cipher.encrypt(text.encode(), [b""])) for text in padded)


class Faulty(Notifier):
    """`botch` notifies as `notify` does, but for what its options change.

    `message` is the text that the ID is made from, and `aad` the associated data; in both, {hash},
    {lower}, {height} and {sender} are filled in. `sealed_for` is the channel in the nonce, `salt`
    a counter to use in it, and `emit` changes the finished attribute. Nothing is owed for it.
    """

    @execute
    def botch(self, context, account, channel, plaintext, **options):
        seed = self.seed(account, context.height)
        key, value = crypto.direct_attribute(
            seed,
            options.get("sealed_for", channel),
            options.get("salt", context.txhash),
            _fill(options.get("aad", "{height}:{hash}"), context),
            plaintext,
        )
        if "message" in options:
            key = _key(seed, _fill(options["message"], context))
        return [options.get("emit", tuple)((key, value))]

    @execute
    def botch_group(self, context, account, channel, packet, message):
        """One packet, on a channel that has room for one."""
        seed = self.seed(account, context.height)
        member = hmac.digest(seed, _fill(message, context).encode(), "sha256")
        parameters = self.rows(context)[channel]["parameters"]
        bits = crypto.bloom_mask(member, parameters).to_bytes(parameters["m"] // 8, "big")
        return [(f"snip52:#{channel}", b64(bits + crypto.packet(member, packet)))]


def _fill(pattern, context):
    return pattern.format(
        hash=context.txhash,
        lower=context.txhash.lower(),
        height=context.height,
        sender=context.sender,
    )
