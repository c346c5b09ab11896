"""Contract storage that can be read as of any height, and rolled back."""

import bisect
import contextlib


class State:
    """Keeps every value that a key has had. One thread writes, at a height not yet readable."""

    def __init__(self):
        self._keys = {}
        self._journal = []

    def put(self, key, height, value):
        heights, values = self._keys.setdefault(key, ([], []))
        values.append(value)
        heights.append(height)
        self._journal.append(key)

    def _versions(self, key, height):
        heights, values = self._keys.get(key, ((), []))
        return values, bisect.bisect_right(heights, height)

    def get(self, key, height, default=None):
        values, count = self._versions(key, height)
        return values[count - 1] if count else default

    def log(self, key, height):
        """Every value put under the key up to that height, oldest first."""
        values, count = self._versions(key, height)
        return values[:count]

    @contextlib.contextmanager
    def attempt(self, keep):
        """Undoes the writes made inside, unless `keep` is set and nothing is raised."""
        mark, kept = len(self._journal), False
        try:
            yield
            kept = keep
        finally:
            while not kept and len(self._journal) > mark:
                heights, values = self._keys[self._journal.pop()]
                heights.pop()
                values.pop()

    def settle(self):
        self._journal.clear()
