"""A Secret Network node for tests. tests/README.md describes it."""

from .chain import Chain
from .contract import ADMIN, Contract, ContractError
from .endpoint import Endpoint
from .messenger import Messenger
from .notifier import Notifier
from .port import Reply
from .recording import RECORDINGS, RecordedToken
from .snip20 import Token
from .tls import Authority
from .tx import Tx, altered, raw_events, rolled_back
from .wallet import ALICE, BOB, CAROL, MALLORY, Account, address

__all__ = [
    "ADMIN",
    "ALICE",
    "BOB",
    "CAROL",
    "MALLORY",
    "RECORDINGS",
    "Account",
    "Authority",
    "Chain",
    "Contract",
    "ContractError",
    "Endpoint",
    "Messenger",
    "Notifier",
    "RecordedToken",
    "Reply",
    "Token",
    "Tx",
    "address",
    "altered",
    "raw_events",
    "rolled_back",
]
