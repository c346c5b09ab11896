"""Installs libsnip52 alone into a scratch prefix, and uses it as a wallet author would."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

CPP_PROGRAM = """
#include <snip52/snip52.h>
int main() { return snip52_init(nullptr); }
"""


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


class InstalledLibrary(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.prefix = Path(scratch.name)
        build = cls.prefix / "build"
        options = ["-Dlibrary_only=true", "-Dtests=false", "--buildtype=plain", "--libdir=lib"]
        os.environ.pop("DESTDIR", None)
        run("meson", "setup", build, ROOT, "--prefix", cls.prefix, *options)
        run("meson", "install", "-C", build)
        os.environ["PKG_CONFIG_PATH"] = str(cls.prefix / "lib/pkgconfig")
        os.environ["LD_LIBRARY_PATH"] = str(cls.prefix / "lib")

    def compile(self, compiler, source):
        program = self.prefix / source.stem
        flags = run("pkg-config", "--cflags", "--libs", "snip52").split()
        run(compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", source, *flags, "-o", program)
        return program

    def test_the_example_opens_a_vector(self):
        program = self.compile("cc", ROOT / "examples/open_notification.c")
        vectors = json.loads((ROOT / "tests/vectors/direct.json").read_bytes())["vectors"]
        vector = next(each for each in vectors if each["name"] == "recvd-typical")
        row = {name: vector[name] for name in ("channel", "mode", "cddl")}
        answer = json.dumps({"channel_info": {"seed": vector["seed"], "channels": [row]}})
        attribute = vector["attribute"]["key"], vector["attribute"]["value"]

        printed = run(program, vector["height"], vector["txhash"], *attribute, input=answer)
        assert json.loads(printed) == vector["expect"]["fields"]

        command = [program, vector["height"], "00" * 32, *attribute]
        other = subprocess.run(command, input=answer, text=True, capture_output=True)
        assert (other.returncode, other.stdout) == (1, "")
        assert "someone else" in other.stderr

    def test_cpp_can_use_it(self):
        source = self.prefix / "wallet.cpp"
        source.write_text(CPP_PROGRAM)
        assert subprocess.run([self.compile("c++", source)]).returncode == 0

    def test_it_exports_exactly_what_the_headers_declare(self):
        headers = "".join(path.read_text() for path in self.prefix.glob("include/snip52/*.h"))
        symbols = run("nm", "--dynamic", "--defined-only", self.prefix / "lib/libsnip52.so.0")
        exported = set(re.findall(r" [^A] (\w+)", symbols))
        assert exported == set(re.findall(r"\b(snip52_\w+)\(", headers))


if __name__ == "__main__":
    unittest.main()
