"""The test node and the harness, checked before anything is judged by them."""

import asyncio
import json
import os
import random
import ssl
import urllib.error
import urllib.parse
import urllib.request

import aiohttp
import pytest

from harness import ROOT, NotificationServer, wait_until
from node import (
    ADMIN,
    ALICE,
    BOB,
    CAROL,
    Account,
    Contract,
    ContractError,
    Messenger,
    Token,
    Tx,
    address,
    crypto,
    rolled_back,
    snip20_channels,
    wallet,
)
from node.encoding import b64, bech32, canonical, compact, unb64
from node.lcd import WRONG_CODE_HASH, WRONG_IO_KEY, open_query
from node.messenger import payload

TXS, HEADERS = "tm.event='Tx'", "tm.event='NewBlockHeader'"


def vector_file(name):
    return json.loads((ROOT / f"tests/vectors/{name}.json").read_text())


def vectors(name, keep=lambda vector: True):
    chosen = [vector for vector in vector_file(name)["vectors"] if keep(vector)]
    return pytest.mark.parametrize("vector", chosen, ids=[vector["name"] for vector in chosen])


def is_ok(vector):
    return vector["expect"]["result"] == "ok"


def deploy_at(contract, place):
    contract.address = place
    return contract


@vectors("bech32", lambda vector: vector["text"])
def test_bech32(vector):
    expect = vector["expect"]
    if expect["valid"]:
        assert canonical(vector["text"]).hex() == expect["data_hex"]
        assert bech32(bytes.fromhex(expect["data_hex"]), expect["hrp"]) == expect["canonical"]
    else:
        with pytest.raises(ValueError, match=r"checksum|not found"):
            canonical(vector["text"])


@vectors("direct", lambda vector: is_ok(vector) and "no-prefix" not in vector["name"])
def test_direct_attributes(vector):
    salt = int(vector["counter"]) if vector["mode"] == "counter" else vector["txhash"]
    plaintext = bytes.fromhex(vector["expect"]["plaintext_hex"])
    seed, channel = unb64(vector["seed"]), vector["channel"]
    key, value = crypto.direct_attribute(seed, channel, salt, vector["aad"], plaintext)
    assert {"key": key, "value": value} == vector["attribute"]


@vectors("direct", lambda v: is_ok(v) and v["origin"].startswith("snip") and "pad" not in v["name"])
def test_payloads_equal_the_reference_contracts(vector):
    def argument(name):
        value, kind = vector["expect"]["fields"][name], vector["expect"]["kinds"][name]
        as_bytes = canonical if vector["mode"] == "counter" else str
        return {"uint": int, "bytes": bytes.fromhex, "text": str, "address": as_bytes}[kind](value)

    encode = getattr(snip20_channels, vector["channel"], payload)
    made = encode(*map(argument, vector["expect"]["fields"]))
    assert made.hex() == vector["expect"]["plaintext_hex"]


@vectors("bloom", lambda vector: not vector["name"].startswith("bad-"))
def test_filters_and_packets(vector):
    row, value = vector["channel_info"], unb64(vector["attribute"]["value"])
    bits = int.from_bytes(value[: row["parameters"]["m"] // 8], "big")
    for viewer in vector["viewers"]:
        identifier = crypto.notification_id(unb64(viewer["seed"]), row["channel"], vector["txhash"])
        mask, expect = crypto.bloom_mask(identifier, row["parameters"]), viewer["expect"]
        assert (bits & mask == mask) == (expect["result"] != "miss")
        if expect["result"] == "packet":
            assert crypto.packet(identifier, bytes.fromhex(expect["plaintext_hex"])) in value


@vectors("query_encryption", is_ok)
def test_query_encryption(vector):
    io_key = crypto.IoKey(
        bytes.fromhex(vector_file("query_encryption")["consensus_io"]["private_key_hex"])
    )
    cipher, plaintext = open_query(io_key, unb64(vector["encrypted_query"]))
    assert plaintext.decode() == vector["plaintext"]
    if answer := vector["expect"]["decrypted"]:
        assert b64(cipher.seal(answer.encode())) == vector["http_body"]["data"]


REAL_ANSWERS = (
    "snip20-list-channels snip20-all snip20-answer-id snip20-permit-padded snip20-unknown-channel "
    "snip20-refuses-single-form snip52-list-channels snip52-single-channel snip52-single-permit "
    "snip52-unknown-channel snip52-refuses-list-form"
)


@vectors("channel_info", lambda vector: vector["name"] in REAL_ANSWERS.split())
def test_answers_equal_the_reference_contracts(vector, chain):
    account = vector_file("permits")["test_key"]["address"]
    kind = Token if vector["name"].startswith("snip20") else Messenger
    contract = deploy_at(kind(chain), "secret1nj2fc0ac7da2uzvvqp99fvuykql5p5gvxpnu0h")
    chain.send(contract.set_viewing_key(account, "api_key_example"))
    if not is_ok(vector):
        with pytest.raises(ContractError, match=vector["expect"]["error_contains"]):
            contract.query(vector["request"])
        return
    info = json.loads(vector["response_text"]).get("channel_info", {})
    chain.send(
        contract.change_seed(account, unb64(info.get("seed", ""))),
        contract.skip_counters(ADMIN, account, info.get("channel"), int(info.get("counter", 0))),
    )
    answer = contract.query(vector["request"]).decode().rstrip()
    assert answer.replace(f'"{chain.height}"', '"11314200"') == vector["response_text"].rstrip()


@vectors("permits", lambda vector: vector["kind"] == "permit")
def test_permit_signatures(vector):
    document = wallet.sign_doc("query_permit", vector["permit"]["params"])
    assert wallet.sign_bytes(document).decode() == vector["sign_bytes"]
    assert wallet.verifies(document, vector["permit"]["signature"]) == vector["expect"]["valid"]
    if vector.get("deterministic"):
        key = bytes.fromhex(vector_file("permits")["test_key"]["private_key_hex"])
        assert Account("vector", key).sign(document) == vector["permit"]["signature"]


@vectors("permits", lambda vector: vector["kind"] == "notification_seed")
def test_update_seed(vector, chain):
    account, expect = vector["expect"]["address"], vector["expect"]
    contract = deploy_at(Messenger(chain), "secret1nj2fc0ac7da2uzvvqp99fvuykql5p5gvxpnu0h")
    chain.send(contract.change_seed(account, unb64(vector["current_seed"])))
    if expect["valid"]:
        chain.send(contract.update_seed(account, vector["message"]))
        assert b64(contract.seed(account)) == expect["seed"]
    else:
        with pytest.raises(ContractError) as error:
            chain.send(contract.update_seed(account, vector["message"]))
        assert str(error.value) in expect["contract_error"]


def test_data_hash():
    root = crypto.merkle_root([crypto.sha256(b"tx%d" % i) for i in range(5)])
    assert root.hex().upper() == "2A93A1DF25AB1DA8500EC53AE9A3E90A41D55A410A4F2CB50A0BA2D8D5B626BB"


def test_undone_calls_owe_nothing(chain, token):
    transfer = token.transfer(BOB, ALICE, 5)
    chain.commit(
        Tx(transfer, fail=True), rolled_back(transfer), Contract(chain).forge(BOB, transfer)
    )
    with pytest.raises(ContractError, match="insufficient funds"):
        chain.send(transfer, token.burn(BOB, token.opening_balance))
    assert (chain.owed(ALICE), token.balance(ALICE)) == ([], token.opening_balance)


def test_repeated_and_surplus_recipients_get_no_packet(chain, token):
    crowd = [address(i) for i in range(17)]
    chain.send(token.batch_transfer(BOB, [(who, 1) for who in (ALICE, ALICE, *crowd)]))
    kinds = [[notice.kind for notice in chain.owed(who)] for who in (ALICE, *crowd)]
    assert kinds == [["possible"], *[["notification"]] * 16, ["possible"]]


def test_history_lists_what_the_reference_token_does(chain, token):
    chain.commit(
        token.transfer(ALICE, ALICE, 1),
        token.increase_allowance(BOB, ALICE, 9),
        token.transfer_from(ALICE, BOB, CAROL, 2),
        token.mint(ALICE, BOB, 3),
        token.deposit(ALICE, 4),
    )
    viewer = {"address": ALICE, "key": token.viewing_key(ALICE), "page_size": 3}
    pages = [token.query({"transaction_history": viewer | {"page": page}}) for page in (0, 1)]
    rows = [row for page in pages for row in json.loads(page)["transaction_history"]["txs"]]
    assert [row["coins"]["amount"] for row in rows] == ["4", "3", "2", "1", "1"]
    assert rows[3] == rows[4]
    assert token.balance(ALICE) == token.opening_balance + 4


@pytest.mark.parametrize(
    ("permit", "reason"),
    [
        ({"expires": "2020-01-01T00:00:00.000Z"}, "has expired"),
        ({"created": "2999-01-01T00:00:00.000Z"}, "after current block time"),
        ({"name": "old"}, "was revoked"),
        ({"permissions": ["balance"]}, "No permission to query history"),
    ],
)
def test_refused_permits(chain, token, permit, reason):
    chain.send(token.revoke_permit(ALICE, "old"))
    query = {"transaction_history": {"page_size": 1}}
    with pytest.raises(ContractError, match=reason):
        token.query({"with_permit": {"permit": ALICE.permit(token, **permit), "query": query}})


def fetch(url, body=None, context=None):
    """The status and JSON of a GET, or of a POST."""
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    try:
        response = urllib.request.build_opener(*handlers).open(url, body and compact(body))
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, json.load(response)


def ask(node, contract, message, code_hash=None):
    """Queries as a trusting client does. Returns the answer or the error's message."""
    ours, nonce = crypto.IoKey(os.urandom(32)), os.urandom(32)
    io_key = fetch(node.lcd.url + "/registration/v1beta1/tx-key")[1]["key"]
    cipher = ours.cipher(unb64(io_key), nonce)
    sealed = cipher.seal((code_hash or contract.code_hash()).encode() + compact(message))
    arguments = urllib.parse.urlencode({"query": b64(nonce + ours.public + sealed)})
    _, body = fetch(f"{node.lcd.url}/compute/v1beta1/query/{contract}?{arguments}")
    return body.get("message") or json.loads(unb64(cipher.open(unb64(body["data"]))))


def test_a_lagging_lcd_answers_from_old_state(chain, node, token):
    first_seed = token.seed(ALICE)
    chain.send(token.change_seed(ALICE))
    node.faults.lcd_lag = 1
    viewer = {"address": ALICE, "viewing_key": token.viewing_key(ALICE)}
    info = ask(node, token, {"channel_info": {"channels": [], "viewer": viewer}})["channel_info"]
    assert (info["seed"], info["as_of_block"]) == (b64(first_seed), str(chain.height - 1))


def test_a_lying_lcd_reads_a_trusting_client(chain, node, token):
    first_hash = token.code_hash()
    chain.send(token.migrate(ADMIN))
    assert ask(node, token, {"token_info": {}}, first_hash) == WRONG_CODE_HASH
    assert not node.lcd.stolen
    node.faults.swap_io_key = True
    assert ask(node, token, {"token_info": {}})["token_info"]["symbol"] == "sSCRT"
    assert node.lcd.stolen == [token.code_hash().encode() + b'{"token_info":{}}']
    _, body = fetch(f"{node.lcd.url}/compute/v1beta1/query/{token}?query=AAAA")
    assert body["message"] == WRONG_IO_KEY


def test_tls_prefix_and_restart(make_node, authority):
    node = make_node(tls=authority.server(), prefix="/secret")
    trusting = ssl.create_default_context(cafile=authority.ca_file)
    node.stop()
    with pytest.raises(urllib.error.URLError, match="refused"):
        fetch(node.rpc.url + "/health", context=trusting)
    node.start()
    assert fetch(node.rpc.url + "/health", context=trusting)[0] == 200
    with pytest.raises(urllib.error.URLError, match="CERTIFICATE_VERIFY_FAILED"):
        fetch(node.rpc.url + "/health")


def test_backdated_history(chain, node):
    with chain.backdated(7 * 86400):
        chain.advance(100_000)
    assert chain.time(chain.height) - chain.time(1) == 6 * (chain.height - 1)
    node.faults.short = {"blockchain"}
    _, answer = fetch(node.rpc.url + "/blockchain?minHeight=1&maxHeight=50")
    heights = [int(meta["header"]["height"]) for meta in answer["result"]["block_metas"]]
    assert heights == list(range(50, 31, -1))


def heard(node, act, queries=(TXS, HEADERS)):
    """The messages that a subscriber gets while `act` runs."""

    async def listen():
        async with aiohttp.ClientSession() as http, http.ws_connect(node.ws_url) as socket:
            for number, text in enumerate(queries):
                await socket.send_json({"id": number, "method": "subscribe", "params": [text]})
                assert (await socket.receive_json())["result"] == {}
            act()
            node.feed.send_raw("null")
            messages = []
            async for message in socket:
                if message.json() is None:
                    break
                messages.append(message.json())
            return messages

    return asyncio.run(asyncio.wait_for(listen(), 60))


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ({}, "H012"),
        ({"fragment": 100}, "H012"),
        ({"drop": lambda event: event.tx and event.tx.index == 1}, "H02"),
        ({"repeat": True}, "HH001122"),
        ({"withhold": lambda event: not event.tx}, "012H"),
        ({"reorder": random.Random(1)}, "2H10"),
        ({"cut_after": 2}, "H01"),
        ({"lag": 1}, ""),
    ],
)
def test_feed_faults(chain, node, token, faults, expected):
    def act():
        for name, value in faults.items():
            setattr(node.faults, name, value)
        chain.commit(*[token.transfer(BOB, ALICE, 1)] * 3)
        node.feed.release()

    values = [message["result"]["data"]["value"] for message in heard(node, act)]
    order = [str(v["TxResult"].get("index", 0)) if "TxResult" in v else "H" for v in values]
    assert "".join(order) == expected


def test_a_subscriber_that_does_not_read_is_cancelled(chain, node, token):
    def act():
        chain.commit(*[Tx(token.deposit(BOB, 1), padding=50_000) for _ in range(400)])

    node.faults.backlog = 10
    assert "out of capacity" in heard(node, act, [TXS])[-1]["error"]["data"]


def test_the_notification_server_records_alerts(home, bus):
    server = NotificationServer(bus)
    home.run("notify-send", "title", "text")
    assert [(alert.summary, alert.body) for alert in server.wait(1)] == [("title", "text")]


def test_dunst_shows_alerts(home, dunst):
    home.run("notify-send", "title", "text")
    wait_until(dunst.displayed)
    assert [alert["summary"] for alert in dunst.dismiss()] == ["title"]
