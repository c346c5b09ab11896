"""snip52ctl on a real terminal: prompts, colour, progress, and completion in the real shells."""

import os
import pty
import re
import signal
import termios

import pytest

from harness import CTL, ROOT, wait_until
from node import ALICE, MALLORY, Reply, Token

COMPLETIONS = ROOT / "completions"


class Terminal:
    def __init__(self, home, *command, **env):
        self.ours, self.theirs = pty.openpty()
        os.set_blocking(self.ours, False)
        termios.tcsetwinsize(self.theirs, (50, 200))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        env = {"TERM": "xterm", "PATH": f"{CTL.parent}:{home.env['PATH']}"} | env
        self.process = home.spawn("setsid", "--ctty", *command, env=env, **streams)
        self._shown = b""

    @property
    def shown(self):
        try:
            while True:
                self._shown += os.read(self.ours, 65536)
        except BlockingIOError:
            return self._shown.decode(errors="replace")

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self.theirs)[3] & termios.ECHO)

    def expect(self, text):
        wait_until(lambda: text in self.shown, lambda: f"{text!r} in {self.shown!r}")

    def type(self, text):
        os.write(self.ours, text.encode())

    def finish(self, status=0):
        wait_until(lambda: self.shown and not self.process.running, lambda: self.shown)
        assert self.process.wait() == status, self.shown
        return self.shown

    def close(self):
        self.process.stop(signal.SIGKILL)
        os.close(self.ours)
        os.close(self.theirs)


@pytest.fixture
def terminal(request, home):
    def start(*command, **env):
        opened = Terminal(home, *command, **env)
        request.addfinalizer(opened.close)
        return opened

    return start


@pytest.fixture
def prompt(terminal, token, daemon):
    opened = terminal(CTL, "add", "--contract", token, "--address", ALICE)
    opened.expect("Viewing key: ")
    return opened


def test_the_key_is_not_echoed(prompt, token):
    prompt.type(token.viewing_key(ALICE) + "\n")
    assert "Added sSCRT" in prompt.finish()
    assert token.viewing_key(ALICE) not in prompt.shown
    assert prompt.echoes


@pytest.mark.parametrize(("keys", "status"), [("\x03", -signal.SIGINT), ("\x04", 1), ("\n", 1)])
def test_leaving_the_prompt_restores_the_echo(prompt, keys, status):
    assert not prompt.echoes
    prompt.type(keys)
    prompt.finish(status)
    assert prompt.echoes


def test_colour_needs_a_terminal_that_wants_it(terminal, token, daemon):
    daemon.watch(token, ALICE)
    assert "\x1b[32mlive\x1b[0m" in terminal(CTL, "status").finish()
    assert "\x1b" not in terminal(CTL, "status", NO_COLOR="1").finish()
    assert "\x1b" not in terminal(CTL, "status", TERM="dumb").finish()
    assert "\x1b" not in terminal(CTL, "status", "--json").finish()
    assert "\x1b" not in daemon.run("status", env={"TERM": "xterm"}).stdout


def test_json_cannot_steer_a_terminal(terminal, chain, messenger, daemon):
    daemon.watch(messenger, ALICE)
    text = "a\x9b2J\u202eb"
    chain.send(messenger.message(MALLORY, ALICE, text))
    assert daemon.wait_records(1)[0]["data"]["message"] == text
    assert terminal(CTL, "history", "--json").finish().strip().isprintable()


def test_wait_draws_progress(terminal, chain, node, token, daemon):
    daemon.watch(token, ALICE)
    busy = Reply(b"busy", 429)
    node.faults.rpc.intercept = lambda request: busy if b'"blockchain"' in request.body else None
    daemon.run("rescan", "--since", 1)
    waiting = terminal(CTL, "wait")
    waiting.expect("blocks left")
    assert re.search(r"\r\x1b\[K\[[#.]{30}\] +\d+%  \d+ blocks left", waiting.shown)
    node.heal()
    assert waiting.finish().endswith(f"\r\x1b[KCaught up at height {chain.height}.\r\n")


def test_trust_asks_first(terminal, chain, token, daemon):
    daemon.add(token, ALICE)
    chain.rotate_io_key()
    assert "trust" in daemon.add(token, ALICE, status=1).stderr
    for answer, status in [("\n", 1), ("Yes\n", 0)]:
        asking = terminal(CTL, "trust")
        asking.expect("[y/N]")
        asking.type(answer)
        assert re.search("old +\\S{44}.*new +\\S{44}.*reported by", asking.finish(status), re.S)
        daemon.add(token, ALICE, status=status)


SHELLS = {
    "bash": (["bash", "--norc", "-i"], f"source {COMPLETIONS}/snip52ctl.bash"),
    "zsh": (["zsh", "-f", "-i"], "fpath=($PWD $fpath); autoload compinit; compinit -u -D"),
    "fish": (["fish", "--no-config", "-i"], f"source {COMPLETIONS}/snip52ctl.fish"),
}


@pytest.mark.parametrize("name", SHELLS)
def test_completion(home, terminal, chain, token, daemon, name):
    command, set_up = SHELLS[name]
    home.write("_snip52ctl", (COMPLETIONS / "snip52ctl.zsh").read_text())
    home.write("alice.key", token.viewing_key(ALICE))
    (home.root / "vault").mkdir()
    daemon.add(Token(chain, "x$(touch ran) a:b"), ALICE)
    shell = terminal(*command)
    shell.type(f"{set_up}; printf 'rea%s\\n' dy\n")
    shell.expect("ready")
    for keys, outcome in [
        (f"ad\tsavings --contr\t{token} --address {ALICE} --view\talic\t", "Added savings"),
        ("mut\tsav\t", "savings are muted"),
        ("mute x\t", "x$(touch ran) a:b are muted"),
        ("--js\tunm\tsav\t", '"muted":false'),
        ("hist\t--wat\tsav\t--cs\t", "seq,time"),
        ("back\tvau\tcopy", "vault/copy. The copy"),
    ]:
        shell.type(f"snip52ctl {keys}\n")
        shell.expect(outcome)
    assert not (home.root / "ran").exists()
