"""The Debian packages, and the library alone. test_readme.py installs the rest from a clone."""

import subprocess

from machine import BUILD_TIME

from harness import LISTENER, ROOT
from node import ALICE, BOB

PACKAGES = ("snip52d", "libsnip52-0", "libsnip52-dev")


def clone(machine):
    """The last commit, in the user's folder `snip52d`."""
    git = ("git", "-c", "safe.directory=*")
    # With hard links, the chown would reach the objects of this repository too.
    target = machine.root / "snip52d"
    subprocess.run([*git, "clone", "--quiet", "--no-hardlinks", ROOT, target], check=True)
    machine.run("chown", "-R", "snip52-test:", "snip52d", as_root=True)


def configure(machine, *options):
    machine.run("meson", "setup", "build", "snip52d", "--buildtype=plain", *options)
    machine.run("meson", "compile", "-C", "build", timeout=BUILD_TIME)


def assert_runs_from(prefix, machine, client):
    """From a login with nothing running, the bus finds the service and the manager its unit."""
    machine.run("busctl", "--user", "introspect", LISTENER.bus_name, LISTENER.object_path)
    machine.wait_shows("ActiveState", "active")
    assert machine.show("FragmentPath").startswith(f"{prefix}/")
    assert f"path={prefix}/bin/snip52d " in machine.show("ExecStart")
    assert client.status()["chain_id"] == "secretdev-1"


def test_lintian_finds_no_error(packages):
    subprocess.run(["lintian", "--fail-on=error", *packages.glob("*.changes")], check=True)


def test_the_packages_work_and_leave_nothing_behind(installed, client, chain, token):
    listed = installed.run("dpkg", "--listfiles", *PACKAGES).stdout.split()
    files = [name for name in listed if installed.path(name).is_file()]
    names = {name.rpartition("/")[2] for name in files}
    assert names >= {"snip52d.1.gz", "snip52ctl.1.gz", "snip52d.conf.5.gz", "snip52d.conf"}
    assert names >= {"org.snip52.Listener1.5.gz", "org.snip52.Listener1.xml", "service.md"}
    assert names >= {"_snip52ctl", "snip52ctl.fish"}
    assert names >= {"README.md", "CHANGELOG.md", "snip52d.rules.yml", "snip52d-setup"}
    assert names >= {"org.snip52.Snip52d.desktop", "org.snip52.Snip52d.svg"}
    assert names >= {path.name for path in (ROOT / "examples").glob("*.*")}
    example = "/usr/share/doc/libsnip52-dev/examples/open_notification.c"
    installed.run("sh", "-c", f"cc {example} $(pkg-config --cflags --libs snip52)")

    installed.log_in()
    assert_runs_from("/usr", installed, client)
    client.add(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, 5))
    assert len(client.settled(ALICE)) == 1
    installed.log_out()

    everything = installed.run("dpkg-query", "-W", "-f", "${Package}\n", "*snip52*").stdout.split()
    installed.run("dpkg", "--purge", *everything, as_root=True)
    assert [name for name in files if installed.path(name).exists()] == []
    assert (installed.state / "secretdev-1.db").exists()


def test_the_library_installs_alone(machine):
    clone(machine)
    prefix = machine.root / "prefix"
    configure(machine, f"--prefix={prefix}", "--libdir=lib", "-Dlibrary_only=true", "-Dtests=false")
    machine.run("meson", "install", "-C", "build")
    folders = {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_dir()}
    assert folders == {"include", "include/snip52", "lib", "lib/pkgconfig"}
    assert (prefix / "lib/libsnip52.so.0").exists()
