"""The unmodified npm package secretjs can query the test node."""

import json

from harness import ROOT
from node import BOB
from node.encoding import b64


def test_secretjs_queries_the_test_node(secretjs, home, chain, node, token):
    wallet = json.loads((ROOT / "tests/vectors/permits.json").read_text())["test_key"]
    account = wallet["address"]
    chain.send(token.transfer(BOB, account, 1250000, "rent"))

    where = (node.lcd.url, chain.chain_id, token)
    output = home.run("node", secretjs, *where, wallet["mnemonic"], token.viewing_key(account))
    got = json.loads(output.stdout)

    assert got["address"] == account
    assert got["codeHashById"]["code_hash"] == token.code_hash()
    assert got["info"]["contract_address"] == token.address
    assert got["params"]["token_info"]["symbol"] == "sSCRT"
    assert got["balance"]["balance"]["amount"] == str(token.balance(account))
    assert [row["memo"] for row in got["history"]["transaction_history"]["txs"]] == ["rent"]
    assert got["withKey"]["channel_info"]["seed"] == b64(token.seed(account))
    assert got["withPermit"] == got["withKey"]
    assert "viewing_key_error" in got["wrongKey"]
    assert "`nope` channel is undefined" in str(got["error"])
