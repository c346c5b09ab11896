"""Where the store's key is kept: a systemd credential, a real gnome-keyring or a file."""

import base64
import re
import signal
import stat
import uuid

import pytest
from jeepney import DBusAddress, Properties, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from harness import NotificationServer, plain, wait_until
from harness.activation import make_activatable
from node import ALICE, BOB

SECRETS = "org.freedesktop.secrets"
SERVICE = DBusAddress("/org/freedesktop/secrets", SECRETS, "org.freedesktop.Secret.Service")
# gnome-keyring's way to do with a password what otherwise takes a prompt.
PROMPTLESS = SERVICE.with_interface("org.gnome.keyring.InternalUnsupportedGuiltRiddenInterface")
LOGIN = "/org/freedesktop/secrets/collection/login"
GNOME_KEYRING = ("gnome-keyring-daemon", "--foreground", "--components=secrets")
ATTRIBUTES = ("application", "snip52d", "chain-id", "secretdev-1")
KEY = "0123456789abcdef" * 4


class Keyring:
    def __init__(self, home, bus):
        self.home, self.bus = home, bus
        self.start()

    def start(self):
        with self.home.write("password", "password").open() as password:
            self.process = self.home.spawn(*GNOME_KEYRING, "--unlock", stdin=password)
        self.bus.wait_owner(SECRETS)
        wait_until(lambda: self.bus.call("ReadAlias", "s", "default", to=SERVICE) == (LOGIN,))

    def stop(self):
        self.process.stop()
        wait_until(lambda: not self.bus.has_owner(SECRETS), "the keyring to leave the bus")

    def lock(self):
        assert self.bus.call("Lock", "ao", [LOGIN], to=SERVICE)[0] == [LOGIN]

    def unlock(self):
        with open_dbus_connection(self.bus.address) as connection:

            def call(*arguments):
                return unwrap_msg(connection.send_and_get_reply(new_method_call(*arguments)))

            _, session = call(SERVICE, "OpenSession", "sv", ("plain", ("s", "")))
            password = (session, b"", b"password", "text/plain")
            call(PROMPTLESS, "UnlockWithMasterPassword", "o(oayays)", (LOGIN, password))

    def keys(self):
        found = self.home.run("secret-tool", "search", "--all", *ATTRIBUTES).stdout
        return re.findall(r"^secret = (.*)", found, re.M)


class KeePassXC:
    """With its default settings and an open database that holds `key`."""

    WINDOW = "org.keepassxc.KeePassXC.MainWindow"

    def __init__(self, home, bus, display, key):
        self.home, self.bus, self.env = home, bus, {"DISPLAY": display}
        group = uuid.uuid4()
        fields = {"Password": key, "application": "snip52d", "chain-id": "secretdev-1"}
        entry = "".join(
            f"<String><Key>{name}</Key><Value>{value}</Value></String>"
            for name, value in fields.items()
        )
        home.write(
            "keys.xml",
            "<KeePassFile><Meta><CustomData><Item><Key>FDO_SECRETS_EXPOSED_GROUP</Key>"
            f"<Value>{{{group}}}</Value></Item></CustomData></Meta><Root><Group>"
            f"<UUID>{base64.b64encode(group.bytes).decode()}</UUID><Entry>{entry}</Entry>"
            "</Group></Root></KeePassFile>",
        )
        home.run("keepassxc-cli", "import", "-p", "keys.xml", "keys.kdbx", input="word\nword\n")
        home.write(".config/keepassxc/keepassxc.ini", "[FdoSecrets]\nEnabled=true\n")
        with home.write("password", "word\n").open() as password:
            home.spawn("keepassxc", "--pw-stdin", "keys.kdbx", env=self.env, stdin=password)
        bus.wait_owner(SECRETS)
        wait_until(lambda: self._locked() is False, "an open database")

    def _locked(self):
        (path,) = self.bus.call("ReadAlias", "s", "default", to=SERVICE)
        if path == "/":
            return None
        properties = Properties(DBusAddress(path, SECRETS)).props_if
        arguments = ("ss", "org.freedesktop.Secret.Collection", "Locked")
        return plain(self.bus.call("Get", *arguments, to=properties)[0])

    def _xdotool(self, *arguments):
        return self.home.run("xdotool", *arguments, env=self.env, status=None).stdout.split()

    def questions(self):
        return self._xdotool("search", "--onlyvisible", "--name", "Access Request")

    def allow(self):
        for window in self.questions():
            self._xdotool("windowfocus", window, "key", "Return")

    def lock(self):
        self.bus.call("lockAllDatabases", to=DBusAddress("/keepassxc", self.WINDOW, self.WINDOW))
        wait_until(self._locked, "a locked database")


@pytest.fixture
def keyring(home, bus):
    return Keyring(home, bus)


@pytest.fixture
def key_file(home):
    return home.data / "secretdev-1.key"


@pytest.fixture
def new_daemon(make_daemon, node):
    return make_daemon(node, start=False)


@pytest.fixture
def fill(chain, token):
    """Gives a daemon a store with one record, and stops it."""

    def fill(daemon):
        daemon.start().watch(token, ALICE)
        chain.send(token.transfer(BOB, ALICE, 1))
        daemon.settled(ALICE)
        daemon.stop()

    return fill


def wait_open(daemon):
    wait_until(lambda: daemon.status()["state"] != "waiting-for-key", "the key")
    return daemon.settled(ALICE)


def assert_waits(daemon, word):
    status = daemon.status()
    assert status["state"] == "waiting-for-key"
    assert word in status["problems"][0]["problem"]


def give_credential(daemon, content):
    folder = daemon.home.write("credentials/store-key", content).parent
    daemon.env["CREDENTIALS_DIRECTORY"] = str(folder)


def test_without_a_keyring_the_key_is_a_private_file(bus, new_daemon, fill, key_file):
    fill(new_daemon)
    assert list(key_file.parent.iterdir()) == [key_file]
    assert re.fullmatch(r"[0-9a-f]{64}\n", key_file.read_text())
    assert [stat.S_IMODE(p.stat().st_mode) for p in (key_file, key_file.parent)] == [0o600, 0o700]
    assert key_file.read_text().strip() not in new_daemon.log


def test_an_unlocked_keyring_keeps_the_key(keyring, new_daemon, fill, key_file):
    fill(new_daemon)
    (key,) = keyring.keys()
    assert re.fullmatch(r"[0-9a-f]{64}", key)
    assert not key_file.exists()
    keyring.stop()
    keyring.start()
    assert len(wait_open(new_daemon.start())) == 1
    assert keyring.keys() == [key]


def test_a_locked_keyring_is_waited_for(keyring, bus, chain, token, new_daemon, key_file):
    first_server = NotificationServer(bus)
    new_daemon.start().watch(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, 1_000_000))
    first_server.wait(1)
    new_daemon.run("test-alert")
    first_server.wait(2)
    new_daemon.stop()
    first_server.close()
    keys = keyring.keys()
    keyring.lock()

    server, signals = NotificationServer(bus), bus.listen()
    assert_waits(new_daemon.start(), "locked")
    assert "locked" in server.wait(1)[0].body
    chain.send(token.transfer(BOB, ALICE, 2_000_000))
    keyring.unlock()
    assert len(wait_open(new_daemon)) == 2
    assert [alert.summary for alert in server.wait(2)[1:]] == ["Received 2 sSCRT"]
    assert [plain(record)["seq"] for _, record in signals.wait(1)] == [2]
    assert (keyring.keys(), key_file.exists()) == (keys, False)


def test_keepassxc_is_asked_for_a_key_that_it_holds_back(
    home, bus, dunst, new_daemon, fill, key_file
):
    fill(new_daemon)
    keepass = KeePassXC(home, bus, dunst.display, key_file.read_text().strip())
    key_file.unlink()
    assert_waits(new_daemon.start(), "key is locked")
    assert len(wait_until(keepass.questions, "a question")) == 1
    wait_until(lambda: keepass.allow() or not keepass.questions(), "the answer")
    assert len(wait_open(new_daemon)) == 1
    new_daemon.stop()
    keepass.lock()
    assert_waits(new_daemon.start(), "keyring is locked")
    assert keepass.questions() == []


def test_a_keyring_that_starts_late_is_waited_for(keyring, new_daemon, fill, key_file):
    fill(new_daemon)
    keyring.stop()
    assert_waits(new_daemon.start(), "no desktop keyring")
    keyring.start()
    assert len(wait_open(new_daemon)) == 1
    assert not key_file.exists()


def test_a_keyring_that_hangs_is_waited_for(keyring, new_daemon, fill):
    fill(new_daemon)
    keyring.process.popen.send_signal(signal.SIGSTOP)
    assert_waits(new_daemon.start(), "no desktop keyring")
    keyring.process.popen.send_signal(signal.SIGCONT)
    assert len(wait_open(new_daemon)) == 1


def test_a_new_store_does_not_wait_for_a_locked_keyring(keyring, new_daemon, fill, key_file):
    keyring.lock()
    fill(new_daemon)
    keyring.unlock()
    assert (keyring.keys(), key_file.exists()) == ([], True)
    assert len(wait_open(new_daemon.start())) == 1


def test_no_keyring_is_created(home, bus, new_daemon, fill, key_file):
    with make_activatable(home, bus, SECRETS, *GNOME_KEYRING) as starts:
        fill(new_daemon)
        assert (starts(), key_file.exists()) == (1, True)
        assert not list(home.root.rglob("*.keyring"))


def test_waiting_starts_the_service_only_once(home, bus, new_daemon, fill, key_file):
    fill(new_daemon)
    key = key_file.read_text()
    key_file.write_text(KEY)
    with make_activatable(home, bus, SECRETS, "false") as starts:
        assert_waits(new_daemon.start(), "wrong")
        key_file.unlink()
        wait_until(lambda: "missing" in str(new_daemon.status()["problems"]), "a second look")
        assert (starts(), key_file.exists()) == (1, False)
    home.write(key_file, key)
    assert len(wait_open(new_daemon)) == 1


def test_a_credential_comes_before_the_keyring(keyring, home, new_daemon, fill, key_file):
    give_credential(new_daemon, KEY)
    fill(new_daemon)
    assert (keyring.keys(), key_file.exists()) == ([], False)
    new_daemon.env.clear()
    assert_waits(new_daemon.start(), "missing")
    home.write(key_file, f"\ufeff \r\n{KEY[:32].upper()} {KEY[32:]}\t\r\n\r\n")
    assert len(wait_open(new_daemon)) == 1


@pytest.mark.parametrize(
    "content",
    ["", "a pass phrase", bytes(range(32)), KEY[:-1], KEY + "00", KEY + "\0", KEY + " " * 10**6],
    ids=["empty", "words", "binary", "short", "long", "nul", "huge"],
)
def test_a_credential_in_another_form_is_refused(home, new_daemon, key_file, content):
    give_credential(new_daemon, content)
    log = new_daemon.start(wait=False).wait_exit()
    assert "store-key" in log
    assert "openssl rand -hex 32" in log
    assert not key_file.exists()


@pytest.mark.parametrize("place", ["credential", "keyring", "file"])
def test_the_key_of_a_backup_serves_anywhere(keyring, home, new_daemon, fill, key_file, place):
    fill(new_daemon)
    new_daemon.start().run("backup", home.root / "backup")
    new_daemon.stop()
    key = (home.root / "backup" / key_file.name).read_text()
    home.run("secret-tool", "store", "--label=wrong", *ATTRIBUTES, input=KEY)
    if place == "credential":
        give_credential(new_daemon, key)
    elif place == "keyring":
        home.run("secret-tool", "store", "--label=restored", *ATTRIBUTES, input=key)
    else:
        home.write(key_file, key)
    assert len(wait_open(new_daemon.start())) == 1


def test_a_key_that_is_there_is_used_for_a_new_store(keyring, home, new_daemon, fill, key_file):
    home.write(key_file, KEY)
    fill(new_daemon)
    assert (keyring.keys(), key_file.read_text()) == ([], KEY)
