"""One script keyed on `id` ends with exactly what was paid, whatever befalls the daemon."""

import json
import os
import random
import shutil

import pytest
from outages import offline
from steps import restore
from till import PLENTY, Script, credited, moved, open_doubts, overfull

from harness import ROOT
from node import ADMIN, ALICE, BOB, CAROL, RECORDINGS, RecordedToken, Token, Tx
from stores.books_scene import BooksScene

SEEDS = range(int(os.environ.get("SNIP52_BOOKS_SEEDS", 6)))


class Traffic:
    """Random blocks of every call that a token has."""

    def __init__(self, generator, token):
        self.random, self.token = generator, token
        pairs = [(ALICE, BOB), (BOB, ALICE), (CAROL, ALICE), (CAROL, BOB)]
        token.chain.commit(*(token.increase_allowance(*pair, PLENTY) for pair in pairs))

    def amount(self):
        """Mostly small, so that rows collide. 2**62 is past a packet, 2**64 past any payload."""
        large = [2**62 + 1, 2**64 + 1] if self.token.decimals > 6 else []
        return self.random.choice([0, 1, 1, 1, 2, 2, 3, *large])

    def call(self):
        token, amount, pick = self.token, self.amount, self.random.choice
        other, anyone = pick([BOB, CAROL]), lambda: pick([ALICE, BOB, CAROL])
        few, memo = range(self.random.randint(1, 3)), pick([None, "rent", "order 7"])
        return pick(
            [
                *[token.transfer(other, ALICE, amount(), memo)] * 4,
                token.transfer(ALICE, anyone(), amount(), memo),
                token.transfer_from(ALICE, other, anyone(), amount()),
                token.transfer_from(BOB, ALICE, anyone(), amount()),
                overfull(token, other, *(amount() for _ in few), memo=memo),
                overfull(token, other, amount()),
                token.batch_transfer(other, [(ALICE, pick([amount(), 2**62 + 1]), memo), (BOB, 1)]),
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
                token.set_notifications(ADMIN, self.random.random() < 0.8),
            ]
        )

    def __call__(self):
        for _ in range(self.random.randint(1, 3)):
            sizes = self.random.choices([1, 1, 2], k=self.random.randint(1, 6))
            self.token.chain.commit(*(Tx(*(self.call() for _ in range(size))) for size in sizes))


class Story:
    """Random steps of a daemon's life. `blocks` makes some more of the token's."""

    def __init__(self, generator, daemon, token, accounts, blocks):
        self.random, self.daemon, self.token, self.blocks = generator, daemon, token, blocks
        self.node, self.chain = daemon.nodes[0], token.chain
        self.accounts = {f"w{number}": account for number, account in enumerate(accounts)}
        self.start, self.script, self.backups = self.chain.height + 1, Script(), []
        self.add_all()
        self.back_up()

    def add_all(self):
        for name, account in self.accounts.items():
            self.daemon.add(self.token, account, name, "--since", self.start)

    def since(self):
        return self.random.randint(self.start, max(self.chain.height, self.start))

    def kill(self):
        self.blocks()
        self.daemon.kill()
        self.daemon.start()

    def prune(self):
        self.random.choice([self.daemon.stop, self.daemon.kill])()
        self.blocks()
        self.node.faults.earliest = self.chain.height
        self.daemon.start().wait_caught_up()
        if self.random.random() < 0.5:
            self.node.heal()

    def rescan(self):
        self.daemon.run("rescan", "--since", self.since())

    def reconcile(self):
        if self.random.random() < 0.5:
            self.daemon.wait_caught_up()
        self.daemon.run("reconcile", *self.random.choice([[], ["--since", self.since()]]))

    def purge(self):
        for name in self.accounts:
            self.daemon.run("remove", name, "--purge")
        self.add_all()

    def back_up(self):
        self.backups.append(self.daemon.home.root / f"backup{len(self.backups)}")
        self.daemon.run("backup", self.backups[-1])

    def restore(self):
        restore(self.daemon, self.random.choice(self.backups))

    def lose_store(self):
        with offline(self.daemon):
            shutil.rmtree(self.daemon.home.state)
        self.add_all()

    def step(self):
        steps = [self.blocks, self.reconcile, self.rescan, self.kill, self.prune]
        steps += [self.purge, self.back_up, self.restore, self.lose_store]
        self.random.choices(steps, [5, 4, 2, 2, 2, 1, 1, 1, 1])[0]()
        if self.random.random() < 0.7:
            self.daemon.wait_caught_up()
        self.script.read(self.daemon)
        for account in self.accounts.values():
            assert not self.script.sums(account) - moved(self.token, account), "counted twice"

    def assert_happy_end(self):
        daemon = self.daemon
        daemon.wait_caught_up()
        daemon.run("reconcile")
        self.script.read(daemon)
        self.node.heal()
        daemon.run("rescan", "--since", self.start)
        daemon.wait_caught_up()
        assert not any(result["appended"] for result in daemon.ctl_lines("reconcile"))
        self.script.read(daemon)
        for name, account in self.accounts.items():
            truth, audit = moved(self.token, account), daemon.ctl("audit", name)
            assert self.script.sums(account) == truth
            assert credited(daemon.history(name, "--transfers")) == truth
            assert int(audit["opening"]) == self.token.balance(account, self.start - 1)
        assert open_doubts(daemon.history()) == []
        assert daemon.status()["gaps"] == []


@pytest.mark.parametrize("trusted", [False, True], ids=["public", "trusted"])
@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.threads), *SEEDS[1:]])
def test_a_script_ends_with_what_was_paid(chain, node, make_daemon, seed, trusted):
    generator = random.Random(seed)
    token = Token(chain, decimals=(6, 18, 9)[seed % 3], opening_balance=PLENTY)
    daemon = make_daemon(node, trusted_lcd=[node.lcd.url] * trusted)
    story = Story(generator, daemon, token, [ALICE], Traffic(generator, token))
    story.blocks()
    for _ in range(16):
        story.step()
    story.assert_happy_end()
    payments = [r for r in story.script.records.values() if r["transfer"]["payment"]]
    paid = [m for m in token.movements(ALICE) if m.recipient == ALICE != m.owner]
    assert sum(int(r["transfer"]["amount"]) for r in payments) == sum(
        move.amount for move in paid if move.action != "deposit"
    )


@pytest.mark.parametrize("trusted", [False, True], ids=["public", "trusted"])
@pytest.mark.parametrize("name", RECORDINGS)
def test_the_same_on_real_contracts(make_node, make_daemon, name, trusted):
    token, generator = RecordedToken(name), random.Random(name)
    node = make_node(token.chain)
    daemon = make_daemon(node, trusted_lcd=[node.lcd.url] * trusted)
    story = Story(generator, daemon, token, token.accounts, lambda: token.play(5))
    while token.chain.height < token.run["blocks"][-1]["height"]:
        story.step()
    story.assert_happy_end()


@pytest.mark.parametrize("name", RECORDINGS)
def test_real_notifications_and_rows_give_the_same_ids(make_node, make_daemon, name):
    token = RecordedToken(name)
    node, start, ids = make_node(token.chain), token.chain.height + 1, []
    token.play()
    for earliest in (1, token.chain.height):
        node.faults.earliest = earliest
        daemon = make_daemon(node, new_home=True)
        for account in token.accounts:
            daemon.add(token, account, "--since", start)
        daemon.wait_caught_up()
        daemon.run("reconcile")
        ids.append(sorted(record["id"] for record in daemon.history("--transfers")))
    assert ids[0] == ids[1] != []


@pytest.mark.parametrize("trusted", [False, True], ids=["public", "trusted"])
@pytest.mark.parametrize("first", ["rescan", "reconcile"])
def test_after_an_upgrade_nothing_is_credited_again(chain, home, node, make_daemon, first, trusted):
    folder, scene = ROOT / "tests/stores/format-1-books", BooksScene(chain)
    for step in scene.steps:
        step()
    for suffix, place in (("db", home.state), ("key", home.data)):
        place.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copy(folder / f"{chain.chain_id}.{suffix}", place)
        (place / f"{chain.chain_id}.{suffix}").chmod(0o600)
    stored = [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]
    daemon = make_daemon(node, trusted_lcd=[node.lcd.url] * trusted)
    for command in (first, "rescan", "reconcile", "rescan"):
        daemon.wait_caught_up()
        daemon.run(command, "--since", 1)
    daemon.wait_caught_up()
    records = daemon.history()
    assert [record["id"] for record in records[: len(stored)]] == [r["id"] for r in stored]
    for token in scene.tokens:
        assert credited(r for r in records if r["contract"] == str(token)) == moved(token)
    assert open_doubts(records) == []
    daemon.run("audit")
    assert "unread memo" in daemon.run("history", "w6").stdout
