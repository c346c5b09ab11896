"""Waiting on conditions."""

import os
import time

# Only a failing test waits this long, so it can be generous enough for a loaded machine.
PATIENCE = int(os.environ.get("SNIP52_PATIENCE", "60"))


def wait_until(condition, what=None, timeout=PATIENCE):
    """Polls until `condition()` is true and returns its value. `what` may be a callable."""
    deadline, pause = time.monotonic() + timeout, 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            described = what() if callable(what) else what or condition
            raise AssertionError(f"waited {timeout} s for {described}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value


def wait_count(items, count, what, timeout=PATIENCE):
    """Waits until the list that `items()` gives has at least `count` entries, and returns it."""
    latest = []

    def enough():
        latest[:] = items()
        return len(latest) >= count

    wait_until(enough, lambda: f"{count} {what}; got {len(latest)}, last {latest[-3:]}", timeout)
    return latest
