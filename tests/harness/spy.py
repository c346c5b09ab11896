"""Watches a daemon's lookups, connections and disk syncs from inside, through spy.c."""

import contextlib
import subprocess
from pathlib import Path


class Spy:
    """Takes effect at the daemon's next start. The kinds are "lookup", "connect" and "sync"."""

    def __init__(self, daemon):
        self._folder = daemon.home.write("spy/log", "").parent
        library, source = self._folder / "spy.so", Path(__file__).with_suffix(".c")
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library, source], check=True
        )
        sanitizer = daemon.home.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        daemon.env |= {
            "LD_PRELOAD": str(library),
            "SNIP52_SPY": str(self._folder),
            "ASAN_OPTIONS": sanitizer,
        }

    def seen(self, kind):
        """The name, or the address and port, of each call so far."""
        lines = (line.partition(" ") for line in (self._folder / "log").read_text().splitlines())
        return [detail for word, _, detail in lines if word == kind]

    @contextlib.contextmanager
    def holding(self, kind):
        """Calls of that kind do not return until the block ends."""
        (self._folder / kind).touch()
        try:
            yield
        finally:
            (self._folder / kind).unlink()
