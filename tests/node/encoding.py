"""Text forms that the chain uses: base64, bech32, Go's JSON and its timestamps."""

import base64
import functools
import json
import time

_CHARSET = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
_GENERATOR = (0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)
_FEEDBACK = [
    functools.reduce(int.__xor__, (g for i, g in enumerate(_GENERATOR) if top >> i & 1), 0)
    for top in range(32)
]


def b64(data):
    return base64.b64encode(data).decode()


def unb64(text):
    return base64.b64decode(text, validate=True)


def compact(value):
    """JSON as a contract writes it."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def go_json(value):
    """JSON as a node writes it."""
    text = compact(value)
    return text.replace(b"<", rb"\u003c").replace(b">", rb"\u003e").replace(b"&", rb"\u0026")


def go_time(nanoseconds):
    seconds, fraction = divmod(nanoseconds, 10**9)
    decimals = f".{fraction:09}".rstrip("0").rstrip(".")
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + decimals + "Z"


def _polymod(prefix, words):
    codes = prefix.encode()
    check = 1
    for word in (*(c >> 5 for c in codes), 0, *(c & 31 for c in codes), *words):
        check = (check & 0x1FFFFFF) << 5 ^ word ^ _FEEDBACK[check >> 25]
    return check


def _words(number, count):
    return [number >> shift & 31 for shift in range(5 * (count - 1), -1, -5)]


def bech32(data, prefix="secret"):
    spare = -8 * len(data) % 5
    words = _words(int.from_bytes(data, "big") << spare, (8 * len(data) + spare) // 5)
    words += _words(_polymod(prefix, words + [0] * 6) ^ 1, 6)
    return prefix + "1" + "".join(_CHARSET[word] for word in words)


@functools.lru_cache(maxsize=4096)
def canonical(address):
    """The bytes of a bech32 address. Raises ValueError for a bad one."""
    prefix, _, rest = address.lower().rpartition("1")
    number = 0
    for letter in rest[:-6]:
        number = number << 5 | _CHARSET.index(letter)
    size, spare = divmod(5 * len(rest[:-6]), 8)
    data = (number >> spare).to_bytes(size, "big")
    again = bech32(data, prefix)
    if not prefix or address not in (again, again.upper()):
        raise ValueError("invalid checksum")
    return data
