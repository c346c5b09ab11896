"""`snip52ctl decode`, which needs no daemon, against the conformance vectors."""

import base64
import json

import pytest

from harness import CTL, ROOT

REASONS = {
    "no_match": "another's ID",
    "bad_seed": "32 bytes",
    "miss": "not in the bloom filter",
    "unsupported": "unusable",
    "malformed": "malformed",
}
UNREADABLE = {"auth_fail": "does not authenticate", "too_short": "too short"}


def load(name):
    vectors = json.loads((ROOT / f"tests/vectors/{name}.json").read_text())["vectors"]
    return {vector["name"]: vector for vector in vectors}


DIRECT, BLOOM = load("direct"), load("bloom")


def decode(home, request, status=0):
    return home.run(CTL, "decode", input=json.dumps(request), status=status)


def pick(vector, *names):
    return {name: vector[name] for name in names if name in vector}


def direct_request(vector):
    row = pick(vector, "channel", "mode", "cddl")
    members = pick(vector, "seed", "height", "txhash", "attribute", "counter", "sender")
    return members | {"channel_info": row}


def assert_refused(home, request, reason):
    result = decode(home, request, status=1)
    assert reason in result.stderr
    assert not result.stdout


def assert_opened(record, expect):
    flags = dict(expect.get("flags", {}))
    at_least = expect.get("clamped", []) + (["amount"] if flags.pop("amount_clamped", 0) else [])
    assert record["kind"] == "notification"
    assert base64.b64decode(record["raw"]).hex() == expect["plaintext_hex"]
    assert record.get("data", {}) == expect.get("fields", {}) | flags
    assert sorted(record.get("at_least", [])) == sorted(at_least)


@pytest.mark.parametrize("name", DIRECT)
def test_direct_vector(home, name):
    request, expect = direct_request(DIRECT[name]), DIRECT[name]["expect"]
    if not request["attribute"]["key"].startswith("snip52:"):
        assert_refused(home, request, "snip52:<id>")
    elif expect["result"] in REASONS:
        assert_refused(home, request, REASONS[expect["result"]])
    elif expect["result"] in UNREADABLE:
        result = decode(home, request)
        assert json.loads(result.stdout) == {"kind": "possible"}
        assert UNREADABLE[expect["result"]] in result.stderr
    else:
        assert_opened(json.loads(decode(home, request).stdout), expect)


@pytest.mark.parametrize("name", BLOOM)
def test_bloom_vector(home, name):
    for viewer in BLOOM[name]["viewers"]:
        request = pick(BLOOM[name], "channel_info", "txhash", "attribute") | pick(viewer, "seed")
        expect = viewer["expect"]
        if expect["result"] in REASONS:
            assert_refused(home, request, REASONS[expect["result"]])
            continue
        record = json.loads(decode(home, request).stdout)
        if expect["result"] == "packet":
            assert_opened(record, expect)
        else:
            assert record["kind"] == "possible"
            assert 0 < record["chance"] <= 1
            assert record.get("data") == expect.get("fields")


def test_members_may_stand_in_the_row_or_beside_it(home):
    vector = DIRECT["spec-example-counter"]
    in_row = pick(vector, "height", "txhash", "attribute")
    in_row["channel_info"] = pick(vector, "channel", "mode", "cddl", "seed", "counter")
    numbers = {"height": int(vector["height"]), "counter": int(vector["counter"])}
    for request in (in_row, vector, vector | numbers | {"txhash": vector["txhash"].lower()}):
        assert_opened(json.loads(decode(home, request).stdout), vector["expect"])


@pytest.mark.parametrize(
    "member", ["seed", "height", "txhash", "attribute", "counter", "channel_info"]
)
@pytest.mark.parametrize("value", [None, -1, "?", []])
def test_a_bad_member_is_named(home, member, value):
    assert_refused(home, direct_request(DIRECT["spec-example-counter"]) | {member: value}, member)


def test_a_bloom_attribute_of_another_channel(home):
    vector = BLOOM["multirecvd-found"]
    attribute = vector["attribute"] | {"key": "snip52:#multispent"}
    request = vector | {"seed": vector["viewers"][0]["seed"], "attribute": attribute}
    assert_refused(home, request, "snip52:#multirecvd")


def test_a_value_that_is_not_base64(home):
    vector = DIRECT["recvd-typical"]
    assert_refused(home, vector | {"attribute": vector["attribute"] | {"value": "!"}}, "base64")


def test_the_size_limit(home):
    text = json.dumps(DIRECT["recvd-typical"]).ljust(4 << 20)
    assert "11282023" in home.run(CTL, "decode", input=text).stdout
    assert "4096 KiB" in home.run(CTL, "decode", input=text + " ", status=1).stderr
