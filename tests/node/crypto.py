"""The contract's and the enclave's side of the protocol. Shares no code with the product."""

import hashlib
import hmac

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESSIV, ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256, SHA512
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from .encoding import b64

QUERY_SALT = bytes.fromhex("000000000000000000024bead8df69990852c202db0e0097c1a12ea637d7e96d")


def sha256(data):
    return hashlib.sha256(data).digest()


def derive(*labels, size=32):
    """Bytes that look random, and are the same in every run."""
    return hashlib.shake_128("/".join(map(str, labels)).encode()).digest(size)


def xor(left, right):
    return bytes(a ^ b for a, b in zip(left, right, strict=False))


def merkle_root(hashes):
    """A block's data_hash, from the binary hashes of its transactions."""
    if not hashes:
        return sha256(b"")
    if len(hashes) == 1:
        return sha256(b"\0" + hashes[0])
    split = 1 << (len(hashes) - 1).bit_length() - 1
    return sha256(b"\1" + merkle_root(hashes[:split]) + merkle_root(hashes[split:]))


def notification_id(seed, channel, salt):
    """`salt` is a counter (int) or a transaction hash (str), here and in direct_attribute."""
    return hmac.digest(seed, f"{channel}:{str(salt).upper()}".encode(), "sha256")


def direct_attribute(seed, channel, salt, aad, plaintext):
    salt_bytes = salt.to_bytes(12, "big") if isinstance(salt, int) else bytes.fromhex(salt)[:12]
    nonce = xor(sha256(channel.encode()), salt_bytes)
    payload = ChaCha20Poly1305(seed).encrypt(nonce, plaintext, aad.encode())
    return "snip52:" + b64(notification_id(seed, channel, salt)), b64(payload)


def bloom_mask(identifier, parameters):
    """The filter bits that a notification ID sets, as an integer."""
    digest = hashlib.new(parameters["h"], identifier).digest()
    number, width = int.from_bytes(digest, "big"), parameters["m"].bit_length() - 1
    mask = 0
    for i in range(1, parameters["k"] + 1):
        mask |= 1 << (number >> 8 * len(digest) - i * width) % parameters["m"]
    return mask


def packet(identifier, plaintext):
    key = identifier[8:]
    if len(plaintext) > len(key):
        key = HKDF(SHA512(), len(plaintext), bytes(64), b"").derive(key)
    return identifier[:8] + xor(plaintext, key)


class QueryCipher:
    """Seals and opens both directions of one query."""

    def __init__(self, key):
        self._siv = AESSIV(key)

    def seal(self, plaintext):
        return self._siv.encrypt(plaintext, [b""])

    def open(self, ciphertext):
        return self._siv.decrypt(ciphertext, [b""])


class IoKey:
    """An X25519 key pair for query encryption."""

    def __init__(self, private):
        self._private = X25519PrivateKey.from_private_bytes(private)
        self.public = self._private.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)

    def cipher(self, peer, nonce):
        shared = self._private.exchange(X25519PublicKey.from_public_bytes(peer))
        return QueryCipher(HKDF(SHA256(), 32, QUERY_SALT, b"").derive(shared + nonce))
