"""The words of a record's summary, which are also those of its alert."""

import pytest

from node import ADMIN, ALICE, BOB, CAROL, Notifier, Token, altered


def short(account):
    return f"{account[:11]}…{account[-4:]}"


def summaries(daemon, *arguments):
    daemon.wait_caught_up()
    return [record["summary"] for record in daemon.history(*arguments)]


def test_each_kind_of_token_event(chain, token, daemon):
    daemon.watch(token, ALICE)
    batch = "in a batch of {}, the first to " + short(CAROL)
    events = [
        (token.transfer(BOB, ALICE, 1_250_000), f"Received 1.25 sSCRT from {short(BOB)}"),
        (
            token.transfer(BOB, ALICE, 1, "hi"),
            f"Received 0.000001 sSCRT from {short(BOB)}, with a memo",
        ),
        (token.transfer(ALICE, BOB, 10**7), f"Sent 10 sSCRT to {short(BOB)}"),
        (token.transfer(ALICE, BOB, 0), f"Sent 0 sSCRT to {short(BOB)}"),
        (token.mint(ADMIN, ALICE, 10**6), "Received 1 sSCRT from a mint"),
        (token.batch_mint(ADMIN, [(ALICE, 10**6)]), "Received 1 sSCRT from a mint"),
        (token.burn(ALICE, 10**6), "Burned 1 sSCRT"),
        (token.batch_transfer(BOB, [(ALICE, 10**6)]), "Received 1 sSCRT in a batch"),
        (
            token.batch_transfer(ALICE, [(CAROL, 1), (BOB, 1)]),
            f"Sent 0.000002 sSCRT {batch.format(2)}",
        ),
        (
            token.batch_transfer(ALICE, [(CAROL, 1)] * 300),
            f"Sent 0.0003 sSCRT {batch.format('255 or more')}",
        ),
        (
            token.increase_allowance(BOB, ALICE, 10**6),
            f"Allowed to spend at least 1 sSCRT by {short(BOB)}",
        ),
        (
            token.increase_allowance(CAROL, ALICE, 2**128 - 1),
            f"Allowed to spend at least 18446744073709.551615 sSCRT by {short(CAROL)}",
        ),
        (
            token.batch_transfer(BOB, [(ALICE, 1)] * 2),
            "Possibly received sSCRT in a batch that gave no details; snip52ctl reconcile can tell",
        ),
    ]
    for call, _ in events:
        chain.send(call)
    assert summaries(daemon) == [words for _, words in events]


@pytest.mark.parametrize(
    ("decimals", "amount", "words"),
    [(0, 120, "120"), (6, 10**6 + 10, "1.00001"), (18, 15 * 10**17, "at least 1.5")],
)
def test_decimals(chain, daemon, decimals, amount, words):
    token = Token(chain, "T", decimals)
    daemon.watch(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, amount))
    assert summaries(daemon) == [f"Received {words} T from {short(BOB)}"]


def test_reconciled_records_and_a_notification_that_comes_after(chain, token, daemon):
    first = chain.send(token.deposit(ALICE, 10**6))
    chain.send(token.redeem(ALICE, 10**6))
    chain.send(token.transfer(BOB, ALICE, 10**6, "rent\n\u202e"))
    daemon.watch(token, ALICE)
    daemon.run("reconcile", "--since", first.height)
    daemon.run("rescan", "--since", first.height)
    history = "as the token's history shows"
    assert summaries(daemon) == [
        f"Wrapped 1 sSCRT {history}",
        f"Unwrapped 1 sSCRT {history}",
        f"Received 1 sSCRT from {short(BOB)}, with the memo “rent \ufffd”, {history}",
    ]


def test_payloads_that_cannot_be_read(chain, token, daemon):
    def damage(key, value):
        return key, "AAAA" + value[4:]

    daemon.watch(token, ALICE)
    chain.send(token.notify(BOB, ALICE, "recvd", b"\xff"))
    chain.send(altered(token.transfer(BOB, ALICE, 1), damage))
    assert summaries(daemon) == [
        "Received sSCRT in an amount that could not be read",
        "Unreadable notification on recvd with a payload that does not authenticate",
    ]


def test_other_contracts_show_their_text_first(chain, messenger, daemon):
    cddl = "game=[round:uint,hash:bstr,a:uint,b:uint,note:tstr]"
    game = Notifier(chain, [{"channel": "game", "mode": "txhash", "cddl": cddl}])
    daemon.watch(messenger, ALICE, "chat")
    daemon.watch(game, ALICE, "game")
    chain.send(messenger.message(BOB, ALICE, "hello”, sender Carol"))
    chain.send(game.notify(BOB, ALICE, "game", [3, b"\xab" * 32, 1, 2, "é" * 500]))
    chain.send(game.notify(BOB, ALICE, "game", b"\xff"))
    assert summaries(daemon) == [
        f"Notification on message: “hello’, sender Carol”, sender {short(BOB)}",
        f"Notification on game: “{'é' * 78}…”, round 3, hash {'ab' * 19}a…, a 1, …",
        "Notification on game",
    ]


def test_a_gap_of_heights(chain, node, token, daemon):
    daemon.watch(token, ALICE)
    daemon.stop()
    chain.advance(50)
    node.faults.earliest = chain.height - 10
    (gap,) = daemon.start().wait_records(1)
    assert (
        gap["summary"]
        == f"Missed blocks {gap['from']} to {gap['to']} that no endpoint could supply"
    )


def test_a_gap_of_counters(chain, messenger, daemon):
    daemon.watch(messenger, ALICE, "chat")
    chain.send(messenger.skip_counters(BOB, ALICE, "message", 3))
    chain.start_ticker()
    daemon.restart()
    (gap,) = daemon.wait_records(1)
    assert gap["summary"].startswith("Missed 3 notifications on message")
