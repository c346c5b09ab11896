"""Accounts, and the documents that they sign."""

import functools
import hashlib
import json

import ecdsa
from Cryptodome.Hash import RIPEMD160

from .crypto import derive, sha256
from .encoding import b64, bech32, unb64


def address(label):
    """An address that cannot sign. Cheap enough to make 100,000."""
    return bech32(derive("address", label, size=20))


def address_of(public_key):
    return bech32(RIPEMD160.new(sha256(public_key)).digest())


def sign_doc(kind, params):
    """The amino document behind a `query_permit` or a `notification_seed`."""
    value = {name: item for name, item in params.items() if name != "chain_id" and item is not None}
    return {
        "account_number": "0",
        "chain_id": params["chain_id"],
        "fee": {"amount": [{"amount": "0", "denom": "uscrt"}], "gas": "1"},
        "memo": "",
        "msgs": [{"type": kind, "value": value}],
        "sequence": "0",
    }


def sign_bytes(document):
    return json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def signer(signature):
    return address_of(unb64(signature["pub_key"]["value"]))


def verifies(document, signature):
    key, value = unb64(signature["pub_key"]["value"]), unb64(signature["signature"])
    return _verifies(sign_bytes(document), key, value)


@functools.lru_cache(maxsize=1024)
def _verifies(message, public_key, signature):
    if int.from_bytes(signature[32:], "big") > ecdsa.SECP256k1.order // 2:
        return False
    try:
        key = ecdsa.VerifyingKey.from_string(public_key, ecdsa.SECP256k1)
        return key.verify(signature, message, hashlib.sha256)
    except (ecdsa.BadSignatureError, ecdsa.MalformedPointError):
        return False


class Account(str):
    """An address, usable wherever text is, that can also sign."""

    def __new__(cls, label, private_key=None):
        key = ecdsa.SigningKey.from_string(private_key or derive("key", label), ecdsa.SECP256k1)
        public_key = key.verifying_key.to_string("compressed")
        account = super().__new__(cls, address_of(public_key))
        account._key, account.public_key = key, public_key
        return account

    def sign(self, document):
        """What `secretcli tx sign-doc` prints."""
        signature = self._key.sign_deterministic(
            sign_bytes(document), hashlib.sha256, ecdsa.util.sigencode_string_canonize
        )
        return {
            "pub_key": {"type": "tendermint/PubKeySecp256k1", "value": b64(self.public_key)},
            "signature": b64(signature),
        }

    def permit(self, *tokens, permissions=(), name="test", chain_id="secretdev-1", **dates):
        """A finished permit for contracts, addresses or "ANY_TOKEN"; dates: created, expires."""
        params = {
            "permit_name": name,
            "allowed_tokens": [str(token) for token in tokens],
            "chain_id": chain_id,
            "permissions": list(permissions),
            **dates,
        }
        return {"params": params, "signature": self.sign(sign_doc("query_permit", params))}


ALICE, BOB, CAROL, MALLORY = map(Account, ("alice", "bob", "carol", "mallory"))
