"""Key files, permits, signatures and import lists as people save them, and past their limits."""

import json

import pytest

from node import ALICE, BOB, CAROL, address
from node.wallet import sign_doc

KIB = 1024

SAVED = {
    "no final newline": str.rstrip,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n\n"),
    "stray spaces": lambda text: " \t" + text.replace("\n", " \t\n  "),
    "all of them": lambda text: "\ufeff \r\n" + text.replace("\n", " \r\n\r\n "),
}
saved_forms = pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)


def pretty(value):
    return json.dumps(value, indent=2) + "\n"


def add_key(daemon, token, *arguments, **options):
    return daemon.run("add", "--contract", token, "--address", ALICE, *arguments, **options)


def accounts(daemon):
    return {watch["name"]: watch["account"] for watch in daemon.ctl_lines("list")}


def entry(token, name, account):
    key = token.viewing_key(account)
    return {"name": name, "contract": str(token), "address": account, "viewing_key": key}


def as_lines(*entries):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in entries)


@saved_forms
def test_a_key_in_a_file_and_on_standard_input(home, token, daemon, save):
    content = save(token.viewing_key(ALICE) + "\n")
    add_key(daemon, token, "--viewing-key-file", home.write("key", content))
    add_key(daemon, token, "--viewing-key-file", "-", input=content)
    add_key(daemon, token, input=content)
    assert accounts(daemon) == {"sSCRT": ALICE}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "no viewing key"),
        ("hunter2\nhunter3\n", "one line"),
        ("hunter2".encode("utf-16"), "UTF-8"),
        (b"hunter2\xff", "UTF-8"),
        ("hunter2".ljust(4 * KIB + 1), "4 KiB"),
    ],
    ids=["empty", "two lines", "utf-16", "bad byte", "too large"],
)
def test_a_bad_key_file(home, node, token, daemon, content, cause):
    path = home.write("key", content)
    message = add_key(daemon, token, "--viewing-key-file", path, status=1).stderr
    assert str(path) in message
    assert cause in message
    assert "hunter" not in message
    assert not node.lcd.requests


def test_files_at_their_limits(home, token, daemon):
    key = home.write("key", token.viewing_key(ALICE).ljust(4 * KIB))
    add_key(daemon, token, "a", "--viewing-key-file", key)
    permit = home.write("permit", json.dumps(BOB.permit(token)).ljust(64 * KIB))
    daemon.run("add", "b", "--permit", permit)
    daemon.run("import", "-", input=as_lines(json.dumps(entry(token, "c", CAROL)).ljust(64 * KIB)))
    assert accounts(daemon) == {"a": ALICE, "b": BOB, "c": CAROL}


def test_endless_and_unreadable_files_are_refused(token, daemon):
    for path, cause in [("/dev/zero", "limit"), ("absent", "No such file"), (".", "directory")]:
        assert cause in add_key(daemon, token, "--viewing-key-file", path, status=1).stderr
        assert cause in daemon.run("add", "--permit", path, status=1).stderr
        assert cause in daemon.run("import", path, status=1).stderr


def test_addresses_in_capitals_and_with_spaces(token, daemon):
    where = ("--contract", f" {str(token).upper()}\r", "--address", ALICE.upper() + " ")
    watch = daemon.ctl("add", *where, input=token.viewing_key(ALICE))
    assert (watch["contract"], watch["account"]) == (str(token), ALICE)


@saved_forms
def test_each_form_of_permit(home, token, daemon, save):
    permit = ALICE.permit(token)
    document, signature = sign_doc("query_permit", permit["params"]), permit["signature"]
    finished, keplr, unsigned, signed = (
        home.write(f"{number}.json", save(pretty(value)))
        for number, value in enumerate(
            [permit, {"signed": document, "signature": signature}, document, signature]
        )
    )
    for files in ([finished], [keplr], [unsigned, "--signature", signed]):
        assert daemon.ctl("add", "--permit", *files)["account"] == ALICE


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "nothing"), ("[]", "object"), ('\n{\n"a": 1\n"hunter2"}', "line 4"), ("{}", "permit")],
)
def test_a_bad_permit_file(home, daemon, content, cause):
    message = daemon.run("add", "--permit", home.write("p.json", content), status=1).stderr
    assert "p.json: " in message
    assert cause in message
    assert "hunter2" not in message


@saved_forms
def test_an_import_list(home, token, daemon, save):
    untidy = entry(token, " b ", BOB) | {"contract": str(token).upper(), "address": BOB.upper()}
    untidy |= {"viewing_key": untidy["viewing_key"] + " ", "since": None, "channels": [" recvd"]}
    with_permit = {
        "name": "c",
        "contract": str(token),
        "permit": CAROL.permit(token),
        "address": "",
    }
    content = save(as_lines(entry(token, "a", ALICE), untidy, with_permit))
    daemon.run("import", home.write("list.jsonl", content))
    assert accounts(daemon) == {"a": ALICE, "b": BOB, "c": CAROL}


def test_each_bad_line_of_an_import_costs_only_itself(token, daemon):
    bad = {
        2: ('{"viewing_key": "hunter2', "not JSON"),
        3: (entry(token, "x", CAROL) | {"chanels": []}, '"chanels"'),
        4: ("x" * 1000 * KIB, "64 KiB"),
        5: ("x" * (64 * KIB + 1), "64 KiB"),
        6: (entry(token, "x", CAROL) | {"since": "soon"}, "since"),
        7: ('{"name": "x", "name": "y"}', "duplicate"),
    }
    lines = ["", *(line for line, _ in bad.values()), entry(token, "a", ALICE)]
    result = daemon.run("import", "-", input=as_lines(*lines), status=1)
    reports = result.stderr.splitlines()
    for number, (_, cause) in bad.items():
        (report,) = (line for line in reports if f"line {number}: " in line)
        assert cause in report
    assert "hunter2" not in result.stderr
    assert "1 added, 0 already there, 6 failed" in result.stdout
    assert accounts(daemon) == {"a": ALICE}


def test_an_array_to_import_gets_one_message(token, daemon):
    result = daemon.run("import", "-", input=pretty([entry(token, "a", ALICE)]), status=1)
    (message,) = result.stderr.splitlines()
    assert "jq -c" in message


def test_a_long_import_is_safe_to_repeat(token, daemon):
    wanted = {f"deposit-{number}": address(number) for number in range(100)}
    content = as_lines(*(entry(token, name, account) for name, account in wanted.items()))
    added = daemon.ctl_lines("import", "-", input=content)
    assert sorted(watch["name"] for watch in added) == sorted(wanted)
    assert "0 added, 100 already there" in daemon.run("import", "-", input=content).stdout
    assert accounts(daemon) == wanted
