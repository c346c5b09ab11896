"""A throwaway home folder, and the processes that run in it."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from .waiting import PATIENCE

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SNIP52_BUILD_DIR", ROOT / "build")).resolve()
DAEMON = BUILD / "src/daemon/snip52d"
CTL = BUILD / "src/ctl/snip52ctl"

_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|: runtime error: ")
_INHERITED = ("PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS", "LSAN_OPTIONS")


def assert_no_sanitizer_report(text):
    assert not _SANITIZER_REPORT.search(text), text


class Process:
    """A background process. Its standard error, and by default its output, go to a file."""

    def __init__(self, home, command, env=None, **options):
        self._log = home.root / f"{Path(command[0]).name}.{next(home.serial)}.log"
        with self._log.open("wb") as log:
            defaults = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "cwd": home.root}
            self.popen = subprocess.Popen(
                [str(word) for word in command], env=home.env | (env or {}), **defaults | options
            )
        self.pid = self.popen.pid
        home.processes.append(self)

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    @property
    def running(self):
        return self.popen.poll() is None

    def wait(self, timeout=PATIENCE):
        return self.popen.wait(timeout)

    def stop(self, number=signal.SIGTERM):
        """Returns the exit status."""
        # In this order: a late SIGCONT would undo the stop that LeakSanitizer needs at exit.
        self.popen.send_signal(signal.SIGCONT)
        self.popen.send_signal(number)
        try:
            return self.wait()
        finally:
            self.popen.kill()


class Home:
    """`env` is built from nothing, so no process here can reach the user's bus, keys or proxy."""

    def __init__(self):
        # Directly under /tmp, since the path of a Unix socket holds only 107 bytes.
        self.root = Path(tempfile.mkdtemp(prefix="s52-", dir="/tmp"))
        self.processes, self.serial = [], itertools.count(1)
        folders = {
            "XDG_CONFIG_HOME": self.root / ".config",
            "XDG_STATE_HOME": self.root / ".local/state",
            "XDG_DATA_HOME": self.root / ".local/share",
            "XDG_RUNTIME_DIR": self.root / "run",
        }
        self.config, self.state, self.data, self.runtime = (f / "snip52d" for f in folders.values())
        self.runtime.parent.mkdir(mode=0o700)
        self.env = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **{name: str(folder) for name, folder in folders.items()},
            "HOME": str(self.root),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.root}/no-system-bus",
        }
        # Another chain has no default endpoints, so even a bare snip52d stays off the network.
        self.write(self.config / "snip52d.conf", "[network]\nchain-id = secretdev-1\n")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def write(self, name, content):
        """Writes a private file from bytes, text or a JSON value, and returns its path."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes | str):
            content = json.dumps(content)
        path.touch(mode=0o600)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def spawn(self, *command, **options):
        return Process(self, command, **options)

    def run(self, *command, status=0, input="", env=None, timeout=PATIENCE):
        """Runs to the end and checks the exit status, unless `status` is None."""
        result = subprocess.run(
            [str(word) for word in command],
            input=input,
            env=self.env | (env or {}),
            cwd=self.root,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=timeout,
            check=False,
            start_new_session=True,  # so that a prompt cannot find the real terminal
        )
        assert_no_sanitizer_report(result.stderr)
        expected = result.returncode >= 0 if status is None else result.returncode == status
        assert expected, f"{result.args} gave {result.returncode}:\n{result.stderr}{result.stdout}"
        return result

    def close(self):
        try:
            for process in reversed(self.processes):
                process.stop()
            for process in self.processes:
                assert_no_sanitizer_report(process.log)
        finally:
            shutil.rmtree(self.root, ignore_errors=True)
