"""Runs the benchmarks named on the command line, or all, and prints Markdown tables."""

import subprocess
import sys

import limited
import scale
import steady
import versus
from measure import duration, heading, row

from harness.home import BUILD, ROOT


def library() -> None:
    heading("libsnip52 alone", "Each")
    command = [BUILD / "bench/bench-library", ROOT / "tests/vectors"]
    for line in subprocess.check_output(command, text=True).splitlines():
        name, nanoseconds = line.split("\t")
        row(name, duration(float(nanoseconds) / 1e9))


PARTS = {
    "versus": versus.run,
    "steady": steady.run,
    "limited": limited.run,
    "scale": scale.run,
    "library": library,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {', '.join(unknown)}; there are {', '.join(PARTS)}.")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
