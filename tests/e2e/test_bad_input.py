"""A mistake gets one message that names its cause, and damage costs only what it touches."""

import json

import pytest

from harness import CTL, DAEMON, RpcFailure
from node import (
    ADMIN,
    ALICE,
    BOB,
    CAROL,
    Contract,
    Messenger,
    Notifier,
    Reply,
    Token,
    address,
    altered,
    lcd,
)
from node.encoding import b64, bech32, unb64


def assert_names(message, *causes):
    assert len(message.strip().splitlines()) <= 2, "a cause, and at most a line of advice"
    for cause in causes:
        assert str(cause).lower() in message.lower(), message


def assert_refused(daemon, contract, account, *causes, arguments=(), key=None):
    """`add` fails for that reason, and stores nothing."""
    assert_names(
        daemon.add(contract, account, "new", *arguments, key=key, status=1).stderr, *causes
    )
    daemon.restart()
    status = daemon.status()
    assert (status["state"], status["watch_count"], status["last_seq"]) == ("idle", 0, 0)


@pytest.mark.parametrize("kind", [Token, Messenger])
def test_a_wrong_viewing_key(chain, daemon, kind):
    assert_refused(daemon, kind(chain), ALICE, "viewing key", key="api_key_mistaken")
    assert "api_key_mistaken" not in daemon.log


def with_typo(text):
    return text[:20] + ("q" if text[20] != "q" else "p") + text[21:]


@pytest.mark.parametrize(
    ("account", "cause"),
    [
        (with_typo(ALICE), "checksum"),
        (ALICE[:-1], "address"),
        (bech32(bytes(20), "cosmos"), "cosmos"),
        ("", "address"),
    ],
    ids=["typo", "cut-short", "other-chain", "empty"],
)
def test_a_mistyped_account(token, node, daemon, account, cause):
    assert_refused(daemon, token, account, cause)
    assert not node.lcd.queries()


def test_a_mistyped_contract(token, daemon):
    assert_refused(daemon, with_typo(token.address), ALICE, "contract", "checksum", key="key")


def test_an_address_that_is_no_contract(daemon):
    assert_refused(daemon, address("nobody"), ALICE, "no contract", key="key")


def test_a_contract_without_snip52(chain, daemon):
    assert_refused(daemon, Contract(chain), ALICE, "SNIP-52", key="key")


def test_other_watches_outlive_a_failed_add(chain, token, daemon):
    daemon.watch(token, ALICE)
    daemon.add(Contract(chain), ALICE, "plain", key="key", status=1)
    daemon.add(token, ALICE, key="api_key_mistaken", status=1)
    daemon.restart()
    chain.send(token.transfer(BOB, ALICE, 1))
    assert len(daemon.settled(ALICE)) == 1
    assert [watch["state"] for watch in daemon.status()["watches"]] == ["ok"]


@pytest.mark.parametrize("kind", [Token, Messenger])
def test_a_channel_that_the_contract_lacks(chain, daemon, kind):
    assert_refused(daemon, kind(chain), ALICE, "channel", "nope", arguments=["--channel", "nope"])


def test_a_contract_with_no_usable_channel(chain, daemon):
    contract = Notifier(chain, [{"channel": "future", "mode": "quantum"}])
    assert_refused(daemon, contract, ALICE, "quantum")


def test_a_seed_of_the_wrong_length(chain, token, daemon):
    chain.send(token.change_seed(ALICE, bytes(9)))
    assert_refused(daemon, token, ALICE, "seed")


def test_an_rpc_url_given_as_the_lcd(token, node, make_daemon):
    daemon = make_daemon(node, lcd=node.rpc.url)
    assert_refused(daemon, token, ALICE, node.rpc.url, "404", "LCD")


def test_an_lcd_url_given_as_the_rpc(token, node, make_daemon):
    daemon = make_daemon(node, rpc=node.lcd.url)
    assert_refused(daemon, token, ALICE, node.lcd.url, "501", "RPC")


@pytest.mark.parametrize("status", [200, 404, 502])
@pytest.mark.parametrize("role", ["lcd", "rpc"])
def test_a_web_page(token, node, daemon, role, status):
    getattr(node.faults, role).html = status
    assert_refused(daemon, token, ALICE, getattr(node, role).url, "HTML page", status, role)


@pytest.mark.parametrize("role", ["lcd", "rpc"])
def test_a_node_of_another_chain(token, node, make_node, make_daemon, role):
    stranger = make_node()
    stranger.faults.chain_id = "pulsar-3"
    url = getattr(stranger, role).url
    daemon = make_daemon(node, **{role: url})
    assert_refused(daemon, token, ALICE, url, "pulsar-3", "secretdev-1")
    assert not stranger.lcd.queries()


def test_an_lcd_that_is_down(token, node, daemon):
    node.lcd.stop()
    assert_refused(daemon, token, ALICE, node.lcd.url, "connect")


@pytest.mark.parametrize(("error", "cause"), [(lcd.NO_SGX, "SGX"), (lcd.PANIC, "panicked")])
def test_an_lcd_that_cannot_run_queries(token, node, daemon, error, cause):
    node.faults.query_error = error
    assert_refused(daemon, token, ALICE, cause)


@pytest.mark.parametrize("body", [b"", b"[]", b'{"data":5}', b'{"data":"!"}', b'{"data":"AAAA"}'])
def test_an_lcd_that_answers_nonsense(token, node, daemon, body):
    node.faults.lcd.intercept = lambda request: Reply(body) if "/query/" in request.path else None
    assert_refused(daemon, token, ALICE, node.lcd.url)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rcp = http://127.0.0.1:1", "rcp"),
        ("rpc = ftp://127.0.0.1:1", "rpc"),
        ("stall-timeout = soon", "stall-timeout"),
        ("just some words", "="),
    ],
)
def test_a_broken_configuration(home, node, make_daemon, line, cause):
    daemon = make_daemon(node, start=False)
    home.write(daemon.config_file, daemon.config_file.read_text() + line + "\n")
    for arguments in ([], ["--check-config"]):
        message = home.run(DAEMON, *arguments, status=1).stderr
        assert_names(message, f"{daemon.config_file}:5", cause)
    assert not home.state.exists()
    assert not home.data.exists()


def test_another_chain_has_no_default_endpoints(home):
    assert_names(home.run(DAEMON, "--check-config", status=1).stderr, "secretdev-1", "rpc")


def test_no_daemon(home):
    assert_names(home.run(CTL, "status", status=1).stderr, "snip52d", "running")


def test_import_reports_each_bad_line_and_takes_the_rest(token, daemon):
    def line(name, account, key=None):
        watch = {"name": name, "contract": str(token), "address": account}
        return json.dumps(watch | {"viewing_key": key or token.viewing_key(account)})

    lines = [line("a", ALICE), "{not json", line("b", BOB, "mistaken"), line("c", CAROL)]
    for _ in range(2):
        message = daemon.run("import", "-", input="\n".join(lines), status=1).stderr
        assert [f":{n}:" in message or f"line {n}" in message for n in range(1, 5)] == [0, 1, 1, 0]
        assert [watch["name"] for watch in daemon.status()["watches"]] == ["a", "c"]


def test_bad_requests_leave_the_socket_usable(daemon):
    with daemon.connect() as client:
        for line, code in [(b"{not json\n", -32700), (b"[]\n", -32600), (b'{"id":1}\n', -32600)]:
            client.send(line)
            assert client.receive()["error"]["code"] == code
        for method, params, code in [("nope", {}, -32601), ("remove", {"name": 5}, -32602)]:
            with pytest.raises(RpcFailure) as failure:
                client.call(method, **params)
            assert failure.value.code == code
        assert client.call("status")["state"] == "idle"


JUNK_FRAMES = [
    b"",
    b"not json",
    b"null",
    b"[" * 100_000,
    b'{"jsonrpc":"2.0","id":1,"result":{"data":{"type":"tendermint/event/Tx","value":{"TxRes',
    b'{"result":{"data":{"type":"tendermint/event/Tx","value":{"TxResult":{"height":"x"}}}}}',
    b'{"result":{"data":{"type":"tendermint/event/Tx","value":{"TxResult":{"tx":"!"}}}}}',
    b'{"result":{"data":{"type":"tendermint/event/NewBlockHeader","value":{"header":7}}}}',
    b'{"result":{"data":{"type":"tendermint/event/Future","value":{}}}}',
]


@pytest.mark.threads
def test_junk_frames_cost_only_themselves(chain, node, token, daemon):
    daemon.watch(token, ALICE)
    for frame in JUNK_FRAMES:
        node.feed.send_raw(frame)
        chain.send(token.transfer(BOB, ALICE, 1))
    node.feed.send_raw(bytes(range(256)), binary=True)
    chain.send(token.transfer(BOB, ALICE, 1))
    assert len(daemon.settled(ALICE)) == len(JUNK_FRAMES) + 1
    assert node.feed.opened == 1


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.99])
def test_a_transaction_whose_frame_is_cut_short_is_not_lost(chain, node, token, daemon, kept):
    def cut(event, frame):
        return frame[: int(len(frame) * kept)] if event.tx and event.tx.index == 1 else frame

    daemon.watch(token, ALICE)
    node.faults.rewrite_frame = cut
    chain.commit(*[token.transfer(BOB, ALICE, 1)] * 3)
    chain.start_ticker()
    assert len(daemon.settled(ALICE)) == 3


@pytest.mark.parametrize("live", [True, False], ids=["live", "caught-up"])
def test_malformed_attributes_spare_their_neighbours(chain, token, daemon, live):
    daemon.watch(token, ALICE)
    if not live:
        daemon.stop()
    junk = token.emit(
        ADMIN,
        ("snip52:", ""),
        ("snip52:not base64", "!"),
        ("snip52:AAAA", "AAAA"),
        ("snip52:#", "AAAA"),
        ("snip52:#multirecvd", "!"),
        ("snip52:#multirecvd", b64(b"\xff" * 63)),
        ("snip52:#no such channel", b64(b"\xff" * 448)),
        ("snip52:\0", "\0"),
        ('"key":"\\', '"}]}]} é\u2028'),
        ("", "x" * 100_000),
    )
    chain.send(token.transfer(BOB, ALICE, 1), junk, token.batch_transfer(BOB, [(ALICE, 2)]))
    if not live:
        daemon.start()
    assert len(daemon.settled(ALICE)) == 2


DAMAGE = {
    "flipped": lambda value: b64(bytes([unb64(value)[0] ^ 1]) + unb64(value)[1:]),
    "short": lambda value: value[:8],
    "empty": lambda value: "",
    "not-base64": lambda value: "!" + value,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_our_id_on_a_damaged_payload_is_only_possible(chain, token, daemon, damage):
    daemon.watch(token, ALICE)
    damaged = altered(token.transfer(BOB, ALICE, 2), lambda key, value: (key, damage(value)))
    chain.send(token.transfer(BOB, ALICE, 1), damaged, token.transfer(BOB, ALICE, 3))
    daemon.wait_caught_up()
    got = [(r["kind"], r.get("transfer", {}).get("amount")) for r in daemon.history()]
    assert got == [("notification", "1"), ("possible", None), ("notification", "3")]


def test_a_payload_that_fits_no_schema_is_delivered_raw(chain, token, daemon):
    daemon.watch(token, ALICE)
    misfits = (b"", b"\xff", b"\x9a\x10\0\0\0", b"\x81" * 5000, ["five", 5, []], {"amount": 5})
    chain.send(token.notify(BOB, ALICE, "recvd", *misfits), token.transfer(BOB, ALICE, 1))
    *odd, sound = daemon.settled(ALICE)
    assert not [record for record in odd if "data" in record or "transfer" in record]
    assert sound["transfer"]["amount"] == "1"
