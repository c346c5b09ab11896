"""Histories as real tokens write them, and as strangers can make them."""

import pytest
from outages import amounts

from harness import exact_change
from node import ALICE, BOB, MALLORY, RECORDINGS, RecordedToken, Tx


def reconcile(daemon, *options):
    daemon.wait_caught_up()
    return daemon.ctl("reconcile", *options)


def assert_balanced(daemon, token):
    assert exact_change(daemon.history()) == token.balance(ALICE) - token.opening_balance


def pages_asked(node):
    return [query for query in node.lcd.queries() if "transaction_history" in query]


@pytest.mark.parametrize("name", RECORDINGS)
@pytest.mark.parametrize("blocks_between", [None, 7])
def test_a_recording_adds_up(make_node, make_daemon, name, blocks_between):
    token = RecordedToken(name)
    daemon = make_daemon(make_node(token.chain))
    for account in token.accounts:
        daemon.watch(token, account)
    while token.chain.height < token.run["blocks"][-1]["height"]:
        token.play(blocks_between)
        daemon.wait_caught_up()
        assert not any("skipped" in result for result in daemon.ctl_lines("reconcile"))
    records = daemon.history()
    assert {"notification", "reconciled"} <= {record["kind"] for record in records}
    for account in token.accounts:
        own = [record for record in records if record["account"] == account]
        assert exact_change(own) == token.change_of_balance(account)
        assert token.balance(account) - token.balance(account, 0) == exact_change(own)
    assert [result["appended"] for result in daemon.ctl_lines("reconcile")] == [0, 0]
    assert daemon.history() == records


def test_a_migration_row_moves_nothing(chain, token, daemon):
    token.migrated = True
    first = chain.send(token.transfer(BOB, ALICE, 1))
    daemon.watch(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, 2))
    chain.send(token.settle(MALLORY, ALICE))
    chain.send(token.deposit(ALICE, 3))
    result = reconcile(daemon)
    assert [transfer["amount"] for transfer in result["transfers"]] == ["2", "3"]
    assert not {"skipped", "before_migration"} & result.keys()

    assert "before_migration" not in reconcile(daemon, "--since", first.height + 1)
    assert "before its migration" in daemon.run("reconcile", "--since", 1).stdout
    assert_balanced(daemon, token)


def test_rows_of_unknown_kinds_are_reported_and_stop_nothing(chain, token, daemon):
    daemon.watch(token, ALICE)
    odd_rows = [
        {"action": {"stake\x1b[31m": {}}},
        {"action": "airdrop"},
        {"action": {"transfer": {"recipient": 5}}},
        {"action": {"deposit": {}}, "coins": {"amount": "-1"}},
        {"action": {"deposit": {}}, "block_height": None},
    ]
    for row in odd_rows * 5:
        chain.commit(token.deposit(ALICE, 2), token.add_row(MALLORY, ALICE, **row))
    result = reconcile(daemon)
    assert (result["appended"], result["skipped"], len(result["skipped_rows"])) == (25, 25, 20)
    shown = daemon.run("reconcile", "--since", 1).stdout
    assert all(text in shown for text in ('"airdrop"', "Skipped 5 more rows"))
    assert "\x1b" not in shown
    assert_balanced(daemon, token)


def test_a_strangers_long_memos(chain, token, daemon):
    daemon.watch(token, ALICE)
    chain.send(token.deposit(ALICE, 6))
    for _ in range(3):
        chain.send(token.transfer(MALLORY, ALICE, 0, "m" + "é" * 400_000))
    chain.send(token.deposit(ALICE, 7))
    result = reconcile(daemon)
    assert {6, 7} <= set(amounts(daemon.history()))
    memos = [(row["memo"], row["memo_len"]) for row in result["transfers"] if "memo" in row]
    assert memos == [("m" + "é" * 2047, "800001")] * 3


@pytest.mark.parametrize("later_rows", [0, 5])
def test_a_row_too_large_for_any_page_is_passed_over(chain, node, token, daemon, later_rows):
    daemon.watch(token, ALICE)
    chain.send(*[token.deposit(ALICE, 1)] * 600)
    chain.send(token.transfer(MALLORY, ALICE, 0, "m" * 2_500_000))
    chain.send(*[token.deposit(ALICE, 1)] * later_rows)
    (skipped,) = reconcile(daemon)["skipped_rows"]
    assert f"row {later_rows + 1} from the newest cannot be read" in skipped["reason"]
    assert_balanced(daemon, token)
    assert len(pages_asked(node)) < 30, "the pages did not grow again"


@pytest.mark.parametrize("rows", [0, 127, 128, 256])
def test_no_page_starts_past_the_total(chain, node, token, daemon, rows):
    daemon.watch(token, ALICE)
    chain.send(*[token.deposit(ALICE, 1)] * rows)
    assert reconcile(daemon)["appended"] == rows
    assert len(pages_asked(node)) == max(1, -(-rows // 128))


def test_a_row_listed_twice_counts_once_across_pages(chain, token, daemon):
    chain.send(token.increase_allowance(ALICE, ALICE, 1000))
    daemon.watch(token, ALICE)
    for _ in range(4):
        calls = [token.transfer_from(ALICE, ALICE, BOB, 1), token.burn_from(ALICE, ALICE, 2)]
        chain.commit(Tx(*calls * 20))
    chain.send(token.deposit(ALICE, 1))
    assert len(reconcile(daemon)["transfers"]) == 161
    assert_balanced(daemon, token)


@pytest.mark.parametrize("arrivals", [0, 130])
def test_rows_that_arrive_between_pages_hide_none(chain, node, token, daemon, arrivals):
    token.migrated = True
    daemon.watch(token, ALICE)
    for _ in range(30):
        chain.send(*[token.transfer(BOB, ALICE, 1)] * 10)

    def settle_after_the_first_page(request, reply):
        if pages_asked(node):
            node.faults.lcd.rewrite = None
            chain.send(token.settle(MALLORY, ALICE), *[token.transfer(BOB, ALICE, 0)] * arrivals)
        return reply

    node.faults.lcd.rewrite = settle_after_the_first_page
    rows = [row["history_id"] for row in reconcile(daemon)["transfers"]]
    assert len(rows) == len(set(rows)) == 300


def test_a_page_from_a_backend_that_lags_is_asked_for_again(chain, node, token, daemon):
    daemon.watch(token, ALICE)
    chain.send(*[token.deposit(ALICE, 1)] * 200)
    chain.send(token.deposit(ALICE, 1))

    def lag_on_the_second_page(request, reply):
        node.faults.lcd_lag = int(len(pages_asked(node)) == 1)
        return reply

    node.faults.lcd.rewrite = lag_on_the_second_page
    assert reconcile(daemon)["appended"] == 201
    assert len(pages_asked(node)) == 3
