"""snip52ctl's follow, ack and history, and the example that pipes them into notify-send."""

import csv
import io
import json
import os
import re
import shutil
import signal
import socket
from datetime import datetime, timedelta, timezone

import pytest

from harness import CTL, ROOT, wait_until
from harness.waiting import PATIENCE
from node import ALICE, BOB, MALLORY, Token


def seqs(records):
    return [record["seq"] for record in records]


def pay(chain, token, daemon, *amounts):
    for amount in amounts:
        chain.send(token.transfer(BOB, ALICE, amount))
    daemon.wait_caught_up()


@pytest.mark.parametrize(
    ("options", "expected"), [(["--after", 1], [2, 3, 4]), (["--consumer", "shop"], [1, 3, 4])]
)
def test_follow_survives_a_kill(chain, token, daemon, options, expected):
    daemon.watch(token, ALICE)
    pay(chain, token, daemon, 1, 2, 3)
    assert "before record 1" in daemon.run("ack", "--consumer", "shop", 2).stdout
    follower = daemon.follow(*options)
    follower.wait(2)
    daemon.kill()
    chain.send(token.transfer(BOB, ALICE, 4))
    daemon.start()
    assert seqs(follower.wait(3)) == expected


def test_follow_notices_a_replaced_store(home, chain, token, daemon):
    daemon.watch(token, ALICE)
    pay(chain, token, daemon, 1)
    assert "restored" in daemon.run("follow", "--after", 2, status=1).stderr
    follower = daemon.follow("--after", 0)
    follower.wait(1)
    daemon.stop()
    shutil.rmtree(home.state)
    daemon.start()
    assert follower.process.wait() == 1
    assert "restored" in follower.process.log


def test_follow_prints_lines_for_people_at_once(home, chain, messenger, daemon):
    daemon.watch(messenger, ALICE, "chat")
    follower = home.spawn(CTL, "follow", "--after", 0)
    chain.send(messenger.message(MALLORY, ALICE, "hello\x1b]0;x\a\n\u202eevil"))
    wait_until(lambda: follower.log.count("\n") == 2, "the titles and a record")
    assert re.search(r"^  1  \d{4}-\S+ \S+  chat   .*hello", follower.log, re.M)
    assert follower.log.replace("\n", "").isprintable()


def test_follow_ends_when_its_output_is_lost(home, chain, token, daemon):
    daemon.watch(token, ALICE)
    pay(chain, token, daemon, 1)
    with open("/dev/full", "wb") as full:
        follower = home.spawn(CTL, "follow", "--json", "--after", 0, stdout=full)
    assert follower.wait() == 1
    assert "No space left" in follower.log


class Script:
    """Stands in for the daemon where a connection has to break at a chosen byte."""

    def __init__(self, home):
        self.path = home.root / "scripted"
        self.listener = socket.create_server(str(self.path), family=socket.AF_UNIX)
        self.listener.settimeout(PATIENCE)

    def serve(self, *messages, tail=""):
        """Takes a request, sends the messages and hangs up. Returns the request's parameters."""
        connection, _ = self.listener.accept()
        with connection, connection.makefile("rw") as stream:
            request = json.loads(stream.readline())
            for message in messages:
                is_record = isinstance(message, int)
                record = {"method": "record", "params": {"seq": message}}
                body = record if is_record else {"id": request["id"], **message}
                stream.write(json.dumps({"jsonrpc": "2.0", **body}, separators=(",", ":")) + "\n")
            stream.write(tail)
        return request["params"]


@pytest.fixture
def script(home):
    script = Script(home)
    with script.listener:
        yield script


def printed_seqs(process):
    return seqs(json.loads(line) for line in process.log.splitlines() if line.startswith("{"))


def error(kind):
    return {"error": {"code": 7, "message": f"it is {kind}", "data": {"kind": kind}}}


def test_follow_resumes_from_where_it_stood(home, script):
    follower = home.spawn(CTL, "follow", "--json", "--socket", script.path)
    cut_short = '{"jsonrpc":"2.0","method":"record","params":{"seq":9,"data":{}'
    assert script.serve(error("Unavailable")) == {}
    assert script.serve({"result": {"after": 7}}) == {}
    assert script.serve({"result": {"after": 7}}, 8, tail=cut_short) == {"after": 7}
    assert script.serve(error("NotFound")) == {"after": 8}
    assert follower.wait() == 1
    assert printed_seqs(follower) == [8]


def test_history_asks_for_the_rest_after_being_dropped(home, script):
    reader = home.spawn(CTL, "history", "--json", "--limit", 5, "--socket", script.path)
    assert script.serve(2, 4) == {"limit": 5}
    assert script.serve(6) == {"limit": 3, "after": 4}
    assert script.serve() == {"limit": 2, "after": 6}
    assert reader.wait() == 1
    assert printed_seqs(reader) == [2, 4, 6]


def test_history_filters(chain, token, daemon):
    assert daemon.run("history").stdout == "No records.\n"
    daemon.add(token, BOB, "bob")
    daemon.watch(token, ALICE, "alice")
    pay(chain, token, daemon, 1, 2, 3)
    everything = daemon.history()
    alices = [record for record in everything if record["watch"] == "alice"]
    assert daemon.history("alice") == daemon.history("--watch", "alice") == alices
    assert daemon.history("--channel", "recvd") == alices
    assert daemon.history("--after", 2, "--limit", 3) == everything[2:5]
    middle = chain.height - 1
    assert daemon.history("--since", middle, "--until", middle) == everything[2:4]


@pytest.mark.parametrize("hours", [-12, 14])
def test_dates_are_in_the_users_zone_not_the_daemons(chain, token, daemon, hours):
    daemon.watch(token, ALICE)
    pay(chain, token, daemon, 1)
    local = datetime.fromtimestamp(chain.time(chain.height), timezone(timedelta(hours=hours)))
    day, second = timedelta(days=1), timedelta(seconds=1)

    def found(since, until):
        options = ("--since", since, "--until", until)
        return f"{local:%F %T}" in daemon.run("history", *options, env=zone).stdout

    zone = {"TZ": f"XXX{-hours:+d}"}
    assert found(f"{local:%F}", f"{local:%F}")
    assert found(f"{local:%F %T}", f"{local:%FT%T}")
    assert not found(f"{local + second:%F %T}", f"{local + day:%F}")
    assert not found(f"{local - day:%F}", f"{local - day:%F}")


def read_csv(daemon):
    return list(csv.DictReader(io.StringIO(daemon.run("history", "--csv").stdout[1:])))


def test_csv_keeps_formulas_and_long_numbers_as_text(chain, daemon):
    assert daemon.run("history", "--csv").stdout.startswith("\ufeffseq,time,watch,")
    token = Token(chain, "@SYM", decimals=18)
    daemon.watch(token, ALICE, "w")
    memos = {
        '=HYPERLINK("x","y")': '\'=HYPERLINK("x","y")',
        "\t+1": "' +1",
        "a;-1": "a;'-1",
        "one,\r\ntwo": "one,  two",
        "007": "'007",
        "1234": "1234",
    }
    for memo in memos:
        chain.send(token.transfer(BOB, ALICE, 25 * 10**18 + 1, memo))
    daemon.wait_caught_up()
    daemon.run("reconcile")
    rows = [row for row in read_csv(daemon) if row["exact"] == "true"]
    assert [row["memo"] for row in rows] == list(memos.values())
    assert {(row["amount"], row["base_units"], row["symbol"], row["sender"]) for row in rows} == {
        ("'25.000000000000000001", "'25000000000000000001", "'@SYM", BOB)
    }


def test_csv_leaves_ordinary_amounts_as_numbers(chain, token, daemon):
    daemon.watch(token, ALICE)
    pay(chain, token, daemon, 1_250_000, 1, 999_999_999_999)
    assert [row["amount"] for row in read_csv(daemon)] == ["1.25", "0.000001", "999999.999999"]


def test_the_notify_example_keeps_text_as_text(
    home, chain, messenger, notifications, make_daemon, node
):
    daemon = make_daemon(node, alerts={"show": "off"})
    daemon.watch(messenger, ALICE, "chat")
    path = {"PATH": f"{CTL.parent}:{home.env['PATH']}"}
    pipe = home.spawn(ROOT / "examples/notify.sh", "--after", 0, env=path, start_new_session=True)
    try:
        text = "$(touch ran) <b>&amp; \\n --help"
        chain.send(messenger.message(MALLORY, ALICE, text))
        (alert,) = notifications.wait(1)
    finally:
        os.killpg(pipe.pid, signal.SIGTERM)
    assert alert.summary == f"chat: {daemon.history()[0]['summary']}"
    assert text in alert.summary
    assert not (home.root / "ran").exists()
