"""SNIP-24 permits and UpdateSeed, from a wallet's files to the contract and back."""

import json

import pytest

from harness import RpcFailure, wait_until
from harness.known import facts_of, use_facts
from node import ALICE, BOB, Token
from node.wallet import sign_doc

PAST, FUTURE = "2020-01-01T00:00:00.000Z", "2999-01-01T00:00:00.000Z"


def add(daemon, *documents, options=(), status=0):
    """`snip52ctl add` with a permit, or with a document and its signature."""
    files = [
        daemon.home.write(f"{n}.json", json.dumps(d, indent=4)) for n, d in enumerate(documents)
    ]
    signature = ["--signature", files[1]] if files[1:] else []
    return daemon.run("add", "--permit", files[0], *signature, *options, status=status)


def forms(permit):
    document, signature = sign_doc("query_permit", permit["params"]), permit["signature"]
    return {
        "finished": [permit],
        "keplr": [{"signed": document, "signature": signature}],
        "secretcli": [document, signature],
    }


def permits_received(node):
    return [
        query["with_permit"]["permit"] for query in node.lcd.queries() if "with_permit" in query
    ]


@pytest.mark.parametrize("form", ["finished", "keplr", "secretcli"])
def test_each_form_reaches_the_contract_unchanged(chain, node, token, daemon, form):
    unsorted = {"permissions": ["history", "balance"], "name": 'é "a" \\', "chain_id": "other-1"}
    for permit in (
        ALICE.permit(token),
        ALICE.permit(BOB, token, ALICE, expires=FUTURE, **unsorted),
        ALICE.permit("ANY_TOKEN", created=PAST, expires=FUTURE),
    ):
        add(daemon, *forms(permit)[form], options=["--contract", token])
        assert permits_received(node)[-1] == permit
    chain.send(token.transfer(BOB, ALICE, 1))
    daemon.settled(ALICE)


def test_the_printed_permit_opens_notifications_and_no_more(chain, node, token, daemon):
    document = daemon.ctl("permit", "--contract", token)
    add(daemon, document, ALICE.sign(document))
    assert permits_received(node)[0]["params"]["permissions"] == []
    chain.send(token.transfer(BOB, ALICE, 1))
    daemon.settled(ALICE)
    assert "permission" in daemon.run("reconcile", status=1).stderr


def test_a_blanket_permit_opens_any_token(chain, node, token, daemon):
    chain.advance()
    document = daemon.ctl("permit", "--contract", "any_token", "--balance", "--history")
    for each in (token, Token(chain)):
        add(daemon, document, ALICE.sign(document), options=["--contract", each])
    params = permits_received(node)[-1]["params"]
    assert (params["allowed_tokens"], params["permissions"]) == (
        ["ANY_TOKEN"],
        ["balance", "history"],
    )
    daemon.run("reconcile")
    assert "every token" in daemon.run("permit", "--contract", "ANY_TOKEN", token, status=2).stderr


def test_a_listed_name_stands_for_its_address(monkeypatch, home, chain, token, make_daemon, node):
    use_facts(monkeypatch, home, facts_of(chain, tokens={"sSCRT": token}))
    daemon = make_daemon(node)
    document = daemon.ctl("permit", "--contract", " SSCRT", token)
    assert document["msgs"][0]["value"]["allowed_tokens"] == [str(token)]
    add(daemon, document, ALICE.sign(document), options=["--contract", "sscrt"])
    assert "no listed token" in daemon.run("permit", "--contract", "sSCRD", status=1).stderr
    elsewhere = daemon.run("permit", "--contract", "sSCRT", "--chain-id", "other-1", status=1)
    assert "on other-1, give its address" in elsewhere.stderr


def test_a_refusal_reads_as_plain_text(chain, token, daemon):
    chain.send(token.revoke_permit(ALICE, "café"))
    message = add(daemon, ALICE.permit(token, name="café"), status=1).stderr
    assert f'Permit "café" was revoked by account "{ALICE}"' in message


def test_a_permit_signed_another_way_is_not_called_changed(token, daemon):
    permit = ALICE.permit(token) | {"signature": ALICE.sign("another form of the document")}
    message = add(daemon, permit, status=1).stderr
    assert "MetaMask" in message
    assert "changed" not in message


def test_a_contract_that_demands_the_owner_permission(messenger, daemon):
    assert "Owner permission" in add(daemon, ALICE.permit(messenger), status=1).stderr
    document = daemon.ctl("permit", "--contract", messenger, "--owner")
    add(daemon, document, ALICE.sign(document))


def test_each_fault_has_its_own_message_and_stays_out_of_the_log(chain, node, token, make_daemon):
    daemon = make_daemon(node, start=False).start("--debug")
    chain.send(token.revoke_permit(ALICE, "old"), token.revoke_all_permits(BOB))
    faults = [
        ("signature", ALICE.permit(token) | {"signature": ALICE.permit(BOB)["signature"]}),
        ("another contract", ALICE.permit(Token(chain))),
        ("expired", ALICE.permit(token, expires=PAST)),
        ("revoked", ALICE.permit(token, name="old")),
        ("revoked", BOB.permit(token)),
        ("after current block time", ALICE.permit(token, created=FUTURE)),
    ]
    for cause, permit in faults:
        message = add(daemon, permit, options=["--contract", token], status=1).stderr
        assert {each for each, _ in faults if each in message} == {cause}
        with daemon.connect() as client, pytest.raises(RpcFailure, match=cause) as failure:
            client.call("add", contract=str(token), permit=permit)
        assert failure.value.data["kind"] == "Rejected"
        assert permit["signature"]["signature"] not in daemon.log + message
    assert daemon.ctl_lines("list") == []
    assert ALICE not in daemon.log
    assert not any(permit in permits_received(node) for _, permit in faults[:3])


def test_a_permit_for_another_account_than_the_one_named(token, daemon):
    with daemon.connect() as client, pytest.raises(RpcFailure, match=f"signed by {ALICE}"):
        client.call("add", contract=str(token), address=BOB, permit=ALICE.permit(token))


def test_a_revoked_permit_is_reported_and_can_be_replaced(chain, node, token, make_daemon):
    daemon = make_daemon(node, refresh_interval="1s")
    add(daemon, ALICE.permit(token))
    chain.send(token.revoke_permit(ALICE))
    wait_until(lambda: daemon.ctl("list")["state"] == "rejected", "the refresh")
    assert "revoked" in daemon.run("status", "--check", status=1).stdout
    assert ALICE not in daemon.log
    chain.send(token.transfer(BOB, ALICE, 1))
    daemon.settled(ALICE)

    add(daemon, ALICE.permit(token, name="new"))
    assert daemon.status()["ok"]


def test_seed_update_loses_nothing(home, chain, node, token, messenger, make_daemon):
    daemon = make_daemon(node, refresh_interval="1s")
    for name, contract, notify in (
        ("token", token, token.transfer(BOB, ALICE, 1)),
        ("chat", messenger, messenger.message(BOB, ALICE, "hello")),
    ):
        daemon.watch(contract, ALICE, name)
        old_seed, document = contract.seed(ALICE), daemon.ctl("seed-update", name)["document"]
        signature = home.write("signature", ALICE.sign(document))
        message = daemon.ctl("seed-update", name, "--signature", signature)["message"]
        chain.commit(notify, contract.update_seed(ALICE, message), notify)
        assert contract.seed(ALICE) != old_seed
        daemon.wait_records(len(chain.owed(ALICE)))
    daemon.settled(ALICE)


def test_seed_update_checks_the_signature(home, chain, token, daemon):
    def refusal(signature):
        path = home.write("signature", signature)
        return daemon.run("seed-update", "w", "--signature", path, status=1).stderr

    daemon.add(token, ALICE, "w")
    document = daemon.ctl("seed-update", "w")["document"]
    assert f"signed by {BOB}" in refusal(BOB.sign(document))
    chain.send(token.change_seed(ALICE))
    assert "not a signature of the present document" in refusal(ALICE.sign(document))
