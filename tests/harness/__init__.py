"""Runs the real binaries in a throwaway home. tests/README.md describes it."""

from .alerts import Dunst, NotificationServer
from .bus import LISTENER, Bus, plain
from .clients import RpcFailure
from .daemon import Daemon
from .home import BUILD, CTL, DAEMON, ROOT, Home
from .truth import assert_delivered, exact_change
from .waiting import wait_until

__all__ = [
    "BUILD",
    "CTL",
    "DAEMON",
    "LISTENER",
    "ROOT",
    "Bus",
    "Daemon",
    "Dunst",
    "Home",
    "NotificationServer",
    "RpcFailure",
    "assert_delivered",
    "exact_change",
    "plain",
    "wait_until",
]
