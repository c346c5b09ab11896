"""Two readers of the daemon: a bare socket client, and `snip52ctl follow`."""

import itertools
import json
import socket

from .home import CTL
from .waiting import PATIENCE, wait_count


class RpcFailure(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message, self.data = error["code"], error["message"], error.get("data")


class SocketClient:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        try:
            self.socket.connect(str(path))
        except OSError:
            self.socket.close()
            raise
        self._lines = self.socket.makefile("rb")
        self._ids = itertools.count(1)
        self._unread = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def send(self, message):
        """Bytes go as they are; anything else as a line of JSON."""
        line = message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n"
        self.socket.sendall(line)

    def _read(self):
        line = self._lines.readline()
        return json.loads(line) if line else None

    def receive(self):
        """The next message that `call` did not take, or None once the daemon has hung up."""
        return self._unread.pop(0) if self._unread else self._read()

    def call(self, method, **params):
        """The method's result. Raises RpcFailure."""
        identifier = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": identifier, "method": method, "params": params})
        while message := self._read():
            if message.get("id") != identifier:
                self._unread.append(message)
            elif "error" in message:
                raise RpcFailure(message["error"])
            else:
                return message["result"]
        raise ConnectionError("the daemon closed the socket")

    def close(self):
        self._lines.close()
        self.socket.close()


class Follower:
    def __init__(self, home, *options):
        self._output = home.root / f"follow.{next(home.serial)}.jsonl"
        with self._output.open("wb") as output:
            self.process = home.spawn(CTL, "follow", "--json", *options, stdout=output)

    @property
    def records(self):
        return [json.loads(line) for line in self._output.read_bytes().split(b"\n")[:-1]]

    def wait(self, count, timeout=PATIENCE):
        return wait_count(lambda: self.records, count, "followed records", timeout)

    def stop(self):
        return self.process.stop()
