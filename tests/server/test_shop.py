"""examples/shop.py, with the real standardwebhooks, through crashes of both sides."""

import contextlib
import http.client
import os
import random
import signal
import sqlite3

import pytest

from harness import ROOT, wait_until
from harness.receiver import SECRET, Receiver, add_hook
from node import ALICE, BOB, Token
from node.port import reserve_port

PAYMENTS = int(os.environ.get("SNIP52_SHOP_PAYMENTS", "200"))
KILLS = int(os.environ.get("SNIP52_SHOP_KILLS", "5"))
PER_BLOCK = 20
# Beside the example's own tables: one row for each time that it marks an order.
COUNT_MARKS = """
CREATE TABLE marks (memo);
CREATE TRIGGER marked AFTER UPDATE ON orders BEGIN INSERT INTO marks VALUES (new.memo); END;
"""


class Shop:
    def __init__(self, home, python, port):
        self._home, self._path, self.port = home, home.root / "shop.db", port
        secret = home.write("shop.secret", SECRET + "\n")
        self._command = (python, ROOT / "examples/shop.py", self._path, secret, self.port)
        self.start()
        wait_until(lambda: self.post({}, b"") == 401, lambda: self._process.log)
        with self._database() as database:
            database.executescript(COUNT_MARKS)

    def start(self):
        self._process = self._home.spawn(*self._command)

    def crash(self):
        assert self._process.stop(signal.SIGKILL) == -signal.SIGKILL, self._process.log
        self.start()

    def post(self, headers, body):
        """The status, or None while it is down."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        with (
            contextlib.closing(connection),
            contextlib.suppress(OSError, http.client.HTTPException),
        ):
            connection.request("POST", "/", body, headers)
            return connection.getresponse().status
        return None

    def _database(self):
        return contextlib.closing(sqlite3.connect(self._path, timeout=60))

    def order(self, token, prices):
        rows = [(memo, ALICE, str(token), str(price)) for memo, price in prices.items()]
        with self._database() as database, database:
            database.executemany("INSERT INTO orders VALUES (?, ?, ?, ?, NULL)", rows)

    def column(self, query):
        with self._database() as database:
            return [value for (value,) in database.execute(query)]


@pytest.fixture
def shop(home, python_with_verifier):
    with reserve_port("127.0.0.1") as reserved:
        yield Shop(home, python_with_verifier, reserved.getsockname()[1])


def hooked(make_daemon, node, url):
    daemon = make_daemon(node, start=False, lcd=[], trusted_lcd=node.lcd.url)
    add_hook(daemon, url)
    return daemon.start()


def test_only_the_right_payment_pays_an_order(chain, node, token, shop, make_daemon):
    other = Token(chain)
    daemon = hooked(make_daemon, node, f"http://127.0.0.1:{shop.port}/")
    for each in (token, other):
        daemon.watch(each, ALICE)
    shop.order(token, {"short": 10, "other token": 10, "twice": 10, "caffè №4": 10})
    daemon.run("test-hook", "shop")
    chain.commit(
        token.transfer(BOB, ALICE, 9, "short"),
        other.transfer(BOB, ALICE, 10, "other token"),
        token.transfer(BOB, ALICE, 10, "twice"),
        token.transfer(BOB, ALICE, 10, "twice"),
        token.transfer(BOB, ALICE, 10),
        token.transfer(BOB, ALICE, 11, " caffè №4 "),
    )
    wait_until(lambda: len(shop.column("SELECT id FROM payments")) == 6, daemon.history)
    assert sorted(shop.column("SELECT memo FROM marks")) == ["caffè №4", "twice"]


def test_each_order_is_paid_once_whatever_fails(chain, node, token, shop, make_daemon):
    faults, kills = random.Random(52), random.Random(53)
    verdicts = []

    def flaky(post):
        """Stands before the shop, and fails both before and after that has committed."""
        luck = faults.random()
        if luck < 0.01:
            return 503
        verdicts.append(shop.post(post.headers, post.body))
        return None if luck < 0.02 else verdicts[-1]

    orders = {f"order {number}": number for number in range(1, PAYMENTS + 1)}
    shop.order(token, orders)
    with Receiver() as front:
        front.answer = flaky
        daemon = hooked(make_daemon, node, front.url)
        daemon.watch(token, ALICE)
        transfers = [token.transfer(BOB, ALICE, price, memo) for memo, price in orders.items()]
        sent = 0
        for goal in [*sorted(kills.sample(range(1, PAYMENTS), KILLS)), PAYMENTS]:
            while sent < min(goal + PER_BLOCK, PAYMENTS):
                chain.commit(*transfers[sent : sent + PER_BLOCK])
                sent += PER_BLOCK
            wait_until(
                lambda goal=goal: len(shop.column("SELECT id FROM payments")) >= goal,
                lambda: f"more payments: {daemon.status()}",
                timeout=300,
            )
            daemon.kill()
            if kills.random() < 0.5:
                shop.crash()
            daemon.start()
        wait_until(lambda: daemon.status()["ok"] and not daemon.status()["hooks"][0]["backlog"])

    assert set(verdicts) - {None} == {204}, "the verifier took every delivery"
    seqs = [post.event["data"]["seq"] for post in front.accepted]
    stored = [r["seq"] for r in daemon.history() if r.get("transfer", {}).get("payment")]
    assert list(dict.fromkeys(seqs)) == stored
    assert len(stored) == PAYMENTS
    assert sorted(shop.column("SELECT memo FROM marks")) == sorted(orders)
    print(f"{PAYMENTS} payments, {len(front.posts)} posts, {len(seqs)} accepted, {KILLS + 1} kills")
