"""Services that the private bus starts on demand."""

import contextlib
import os
import shlex
import signal
from pathlib import Path

from jeepney.bus_messages import message_bus

from .waiting import wait_until


def _runs(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@contextlib.contextmanager
def make_activatable(home, bus, name, *command):
    """Gives a function that counts the starts so far. Ends what is still running afterwards."""
    starts = home.write(f"{name}.starts", "")
    script = f"echo $$ >> {starts}\nexec {shlex.join(map(str, command))}\n"
    service = f"[D-BUS Service]\nName={name}\nExec=/bin/sh {home.write(f'{name}.sh', script)}\n"
    folder = home.write(f"services/{name}.service", service).parent
    configuration = (home.root / "bus.conf").read_text()
    home.write(
        "bus.conf", configuration.replace("<auth>", f"<servicedir>{folder}</servicedir><auth>")
    )
    bus.call("ReloadConfig", to=message_bus)
    try:
        yield lambda: len(starts.read_text().split())
    finally:
        # Only the last one can be running, since the bus starts one at a time.
        for pid in filter(_runs, map(int, starts.read_text().split()[-1:])):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
            wait_until(lambda pid=pid: not _runs(pid), f"{name} to end")
