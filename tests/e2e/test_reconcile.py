"""Each movement of tokens ends up in exactly one exact record, however it was found."""

import random
from collections import Counter

import pytest

from harness import RpcFailure, exact_change
from node import ADMIN, ALICE, BOB, CAROL, Token, Tx, address

PLENTY = 10**30
CROWD = [address(f"stranger {number}") for number in range(16)]


@pytest.fixture
def token(chain):
    token = Token(chain, opening_balance=PLENTY)
    allow_spending(chain, token)
    return token


@pytest.fixture
def watching(token, daemon):
    daemon.watch(token, ALICE, "w")
    return daemon


def allow_spending(chain, token):
    pairs = [(ALICE, BOB), (BOB, ALICE), (CAROL, ALICE), (CAROL, BOB)]
    chain.commit(*(token.increase_allowance(owner, spender, PLENTY) for owner, spender in pairs))


def overfull(token, sender, *amounts):
    """A batch whose packets all go to strangers, so that Alice is in the filter alone."""
    actions = [(each, 1) for each in CROWD] + [(ALICE, amount) for amount in amounts]
    return token.batch_transfer(sender, actions)


def reconcile(daemon, *options):
    daemon.wait_caught_up()
    return daemon.ctl("reconcile", "w", *options)


def reconciled(daemon):
    return [record for record in daemon.history() if record["kind"] == "reconciled"]


def moved(token):
    """The truth, by height and direction."""
    sums = Counter()
    for move in token.movements(ALICE):
        sums[move.height, "in"] += move.amount * (move.recipient == ALICE)
        sums[move.height, "out"] += move.amount * (move.owner == ALICE)
    return +sums


def credited(records):
    sums = Counter()
    for record in records:
        if (transfer := record.get("transfer", {})).get("exact"):
            sums[record["height"], transfer["direction"]] += int(transfer["amount"])
    return +sums


def assert_balanced(daemon, token):
    records = daemon.history()
    assert credited(records) == moved(token)
    assert exact_change(records) == token.balance(ALICE) - token.opening_balance


class Story:
    """Random steps of a token's life and of a daemon's."""

    def __init__(self, seed, node, token, daemon):
        self.random = random.Random(seed)
        self.chain, self.node, self.token, self.daemon = node.chain, node, token, daemon
        self.start = self.chain.height + 1

    def amount(self):
        """Mostly small, so that rows collide. 2**62 is past a packet, 2**64 past any payload."""
        large = [2**62 + 1, 2**64 + 1] if self.token.decimals > 9 else []
        return self.random.choice([0, 1, 1, 2, 2, 3, 5, *large])

    def call(self):
        token, amount, pick = self.token, self.amount, self.random.choice
        other, anyone = pick([BOB, CAROL]), lambda: pick([ALICE, BOB, CAROL])
        few = range(self.random.randint(1, 3))
        return pick(
            [
                token.transfer(other, ALICE, amount(), pick([None, "rent"])),
                token.transfer(ALICE, anyone(), amount()),
                token.transfer_from(ALICE, other, anyone(), amount()),
                token.transfer_from(BOB, ALICE, anyone(), amount()),
                overfull(token, other, *(amount() for _ in few)),
                overfull(token, other, amount()),
                token.batch_transfer(other, [(ALICE, pick([amount(), 2**62 + 1])), (BOB, 1)]),
                token.batch_transfer(ALICE, [(anyone(), amount()) for _ in few]),
                token.batch_transfer_from(
                    BOB, [(pick([ALICE, CAROL]), anyone(), amount()) for _ in few]
                ),
                token.batch_transfer_from(ALICE, [(other, anyone(), amount()) for _ in few]),
                token.mint(anyone(), anyone(), amount()),
                token.batch_mint(anyone(), [(anyone(), amount()) for _ in few]),
                token.burn(ALICE, amount()),
                token.burn_from(BOB, ALICE, amount()),
                token.batch_burn_from(BOB, [(ALICE, amount()) for _ in few]),
                token.batch_burn_from(ALICE, [(other, amount()) for _ in few]),
                token.deposit(ALICE, amount()),
                token.redeem(ALICE, amount()),
                token.set_notifications(ADMIN, self.random.random() < 0.7),
            ]
        )

    def blocks(self):
        for _ in range(self.random.randint(1, 3)):
            sizes = self.random.choices([1, 1, 2], k=self.random.randint(1, 5))
            self.chain.commit(*(Tx(*(self.call() for _ in range(size))) for size in sizes))

    def gap(self):
        self.random.choice([self.daemon.stop, self.daemon.kill])()
        self.blocks()
        self.chain.advance()
        self.node.faults.earliest = self.chain.height
        self.daemon.start().wait_caught_up()
        self.node.heal()

    def change_seed(self):
        self.chain.send(self.token.change_seed(ALICE))
        self.blocks()
        self.reconcile()  # which also refreshes the seed, before it can be replaced again

    def since(self):
        return self.random.randint(self.start, self.chain.height)

    def rescan(self):
        with self.daemon.connect() as client:
            client.call("rescan", since=self.since())

    def reconcile(self):
        if self.random.random() < 0.5:
            self.daemon.wait_caught_up()
        with self.daemon.connect() as client:
            client.call("reconcile", name="w", since=self.random.choice([None, self.since()]))

    def step(self):
        steps = [self.blocks, self.reconcile, self.rescan, self.gap, self.change_seed]
        self.random.choices(steps, [6, 3, 2, 1, 1])[0]()


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.threads), *range(1, 6)])
def test_exact_records_sum_to_the_change_of_balance(chain, node, daemon, seed):
    token = Token(chain, decimals=(6, 6, 18)[seed % 3], opening_balance=PLENTY)
    allow_spending(chain, token)
    daemon.watch(token, ALICE, "w")
    story = Story(seed, node, token, daemon)
    story.blocks()
    for _ in range(24):
        story.step()
    assert not credited(daemon.history()) - moved(token), "a movement is counted twice"

    reconcile(daemon)
    assert_balanced(daemon, token)
    daemon.run("rescan", "--since", story.start)
    assert reconcile(daemon)["appended"] == 0
    assert_balanced(daemon, token)


def test_possible_records_are_resolved_with_memos(chain, token, watching):
    memo = 'a "memo"\n\x1b[31m\0 é'
    twice = token.batch_transfer(CAROL, [(ALICE, 8, memo), (ALICE, 9)])
    block = chain.commit(overfull(token, BOB, 7), twice)
    possible = [record["id"] for record in watching.wait_records(2)]

    result = reconcile(watching)
    rows = [(t["amount"], t["sender"], t.get("memo"), t["new"]) for t in result["transfers"]]
    assert rows == [("7", BOB, None, True), ("8", CAROL, memo, True), ("9", CAROL, None, True)]
    records = reconciled(watching)
    assert [r["data"].get("memo") for r in records] == [None, memo, None]
    assert all(r["resolves"] == possible and r["height"] == block.height for r in records)
    assert "\x1b" not in watching.run("reconcile").stdout + watching.run("history").stdout


def test_it_is_safe_to_repeat_even_at_once(chain, token, watching):
    chain.commit(token.deposit(ALICE, 4), token.deposit(ALICE, 4), token.transfer(BOB, ALICE, 4))
    watching.wait_caught_up()
    with watching.connect() as client:
        for number in range(4):
            request = {"jsonrpc": "2.0", "id": number, "method": "reconcile"}
            client.send(request | {"params": {"name": "w"}})
        assert sorted(client.receive()["result"]["appended"] for _ in range(4)) == [0, 0, 0, 2]
    watching.restart()
    assert [t["new"] for t in reconcile(watching)["transfers"]] == [False] * 3
    assert_balanced(watching, token)


@pytest.mark.parametrize("order", [1, -1])
def test_of_two_equal_amounts_the_unnotified_one_is_appended(chain, token, watching, order):
    chain.commit(*[token.transfer(BOB, ALICE, 5), overfull(token, CAROL, 5)][::order])
    reconcile(watching)
    assert [record["data"]["sender"] for record in reconciled(watching)] == [CAROL]


def test_a_cut_amount_gets_its_true_value(chain, daemon):
    token = Token(chain, decimals=18)
    daemon.watch(token, ALICE, "w")
    chain.send(token.transfer(BOB, ALICE, 20 * 10**18))
    reconcile(daemon)
    notified, true = daemon.history()
    assert not notified["transfer"]["exact"]
    assert (true["transfer"]["amount"], true["resolves"]) == (str(20 * 10**18), [notified["id"]])


def test_a_gap_is_closed_and_a_later_rescan_adds_nothing_exact(chain, node, token, watching):
    watching.stop()
    chain.send(token.transfer(BOB, ALICE, 5))
    chain.advance(3)
    node.faults.earliest = chain.height
    watching.start()
    reconcile(watching)
    gap, found = watching.history()
    assert found["resolves"] == [gap["id"]]
    assert watching.status()["gaps"] == []

    node.heal()
    watching.run("rescan", "--since", gap["from"])
    late = watching.wait_records(3)[2]["transfer"]
    assert (late["exact"], late["reconciled"]) == (False, True)
    assert_balanced(watching, token)


def test_burning_for_others_is_not_spending(chain, token, watching):
    chain.send(token.batch_burn_from(ALICE, [(BOB, 5)]))
    chain.send(token.deposit(ALICE, 3))
    reconcile(watching)
    assert_balanced(watching, token)


def test_a_batch_of_over_255_spends(chain, token, watching):
    chain.commit(token.batch_transfer(ALICE, [(BOB, 1)] * 300), token.redeem(ALICE, 1))
    reconcile(watching)
    assert [record["data"]["action"] for record in reconciled(watching)] == ["redeem"]


def test_since_reaches_before_the_watch_began(chain, token, daemon):
    chain.send(token.deposit(ALICE, 1))
    second = chain.send(token.transfer(BOB, ALICE, 2))
    chain.advance(2)
    daemon.watch(token, ALICE, "w")
    assert reconcile(daemon)["transfers"] == []
    assert [t["amount"] for t in reconcile(daemon, "--since", second.height)["transfers"]] == ["2"]
    daemon.run("rescan", "--since", 1)
    reconcile(daemon)
    assert_balanced(daemon, token)


def test_paging_while_transfers_land(chain, node, token, watching):
    for amount in range(1, 26):
        chain.commit(Tx(*[token.deposit(ALICE, amount)] * 9, token.transfer(ALICE, ALICE, 1)))
    watching.wait_caught_up()

    def land_more(request, reply):
        chain.send(*[token.deposit(ALICE, 1000)] * 7)
        return reply

    node.faults.lcd.rewrite = land_more
    assert reconcile(watching)["appended"] >= 225
    node.heal()
    reconcile(watching)
    assert_balanced(watching, token)


@pytest.mark.parametrize(("notified", "later_blocks"), [(True, 0), (False, 30)])
def test_a_lagging_lcd_means_try_later(chain, node, token, watching, notified, later_blocks):
    chain.send(overfull(token, BOB, 5) if notified else token.deposit(ALICE, 5))
    chain.advance(later_blocks)
    watching.wait_caught_up()
    node.faults.lcd_lag = later_blocks + 1
    with watching.connect() as client, pytest.raises(RpcFailure, match="try later") as failure:
        client.call("reconcile", name="w")
    assert failure.value.data["kind"] == "Unavailable"
    assert reconciled(watching) == []

    node.heal()
    assert reconcile(watching)["appended"] == 1


def test_a_slight_lag_shortens_the_range(chain, node, token, watching):
    wrap = chain.send(token.deposit(ALICE, 5))
    node.faults.lcd_lag = 1
    assert reconcile(watching)["to"] == wrap.height - 1


def test_unscanned_blocks_are_left_pending(chain, node, token, watching):
    node.faults.stuck_at = chain.height
    chain.send(token.transfer(BOB, ALICE, 5))
    result = reconcile(watching)
    assert (result["appended"], result["pending"]) == (0, 1)
    node.heal()
    assert watching.wait_records(1)[0]["transfer"]["exact"]


def test_a_permit_needs_the_history_permission(home, chain, token, daemon):
    daemon.run("add", "w", "--permit", home.write("bare", ALICE.permit(token)))
    chain.send(token.deposit(ALICE, 5))
    daemon.wait_caught_up()
    refusal = daemon.run("reconcile", "w", status=1).stderr
    assert "permission" in refusal
    assert "history" in refusal
    assert daemon.status()["ok"]

    daemon.run("add", "--permit", home.write("full", ALICE.permit(token, permissions=["history"])))
    assert reconcile(daemon)["appended"] == 1


def test_other_contracts_have_no_history(messenger, daemon):
    daemon.add(messenger, ALICE, "w")
    assert "not on a SNIP-20 token" in daemon.run("reconcile", "w", status=1).stderr


def test_what_cannot_be_paired_is_one_remainder(chain, daemon):
    """Past 18 billion tokens, even a token with few decimals has its amount cut."""
    token = Token(chain, opening_balance=PLENTY)
    daemon.watch(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, 2**64 + 7))
    daemon.wait_caught_up()
    assert [daemon.ctl("reconcile")["appended"] for _ in range(2)] == [1, 0]
    assert daemon.history()[-1]["data"] == {"action": "remainder", "amount": str(2**64)}
    assert exact_change(daemon.history()) == 2**64 + 7
