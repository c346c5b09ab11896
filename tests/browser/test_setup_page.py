"""The setup page in a real browser. With SNIP52_SCREENSHOTS=DIR it also keeps pictures of it."""

import os
from unittest.mock import ANY

import pytest

from harness import DAEMON, wait_until
from harness import daemon as daemon_module
from harness.known import facts_of, relink
from harness.setup import Setup, fake_program
from node import BOB, Contract, Token

SIX = ["sSCRT", "SHD", "SILK", "saUSDC", "saWETH", "sstTIA"]
HOSTILE = '<img src=x onerror="alert(1)">'


class Page:
    def __init__(self, browser, setup):
        self.at, self.setup = browser, setup
        browser("session").goto(setup.url)

    def press(self, words):
        self.at(f'button:text-is("{words}"):visible:not([aria-disabled]) >> nth=0').click()

    def sees(self, words):
        text = self.at("main").innerText
        wait_until(lambda: words in text(), lambda: f"{words!r} in {text()!r}")

    def offers(self, names):
        shown = self.at("#tokens bdi").allTextContents
        wait_until(lambda: shown() == names, lambda: f"{names}, not {shown()}")

    def ticked(self):
        return self.at(".token:has(:checked) bdi").allTextContents()

    def connect(self, names):
        self.press("Connect Keplr")
        self.sees("Choose what to watch")
        self.offers(names)

    def add_other(self, text):
        if not self.at("#other-address").isVisible():
            self.at("summary").click()
        self.at("#other-address").fill(str(text))
        self.press("Add")

    def keys(self, *keys):
        for key in keys:
            self.at("keyboard").press(key)

    def tab_to(self, selector):
        for _ in range(30):
            if self.at(f"{selector}:focus").count():
                return
            self.keys("Tab")
        raise AssertionError(f"Tab does not reach {selector}")

    def picture(self, name):
        folder = os.environ.get("SNIP52_SCREENSHOTS")
        for scheme in ("dark", "light") if folder else ():
            self.at("page").emulateMedia(colorScheme=scheme)
            self.at("session").screenshot(path=f"{folder}/{name}-{scheme}.png", fullPage=True)


@pytest.fixture
def list_tokens(monkeypatch, home, chain, node):
    """Makes tokens by these names, and builds them and `others` into the daemon's list."""

    def make(names, **others):
        tokens = {name: Token(chain, symbol=name) for name in names}
        facts = facts_of(chain, [node], tokens | others)
        monkeypatch.setattr(daemon_module, "DAEMON", relink(home, facts, DAEMON))
        return tokens

    return make


@pytest.fixture
def visit(browser, home):
    return lambda: Page(browser, Setup(home, "--no-browser"))


@pytest.fixture
def sscrt(list_tokens):
    return list_tokens(["sSCRT"])["sSCRT"]


@pytest.fixture
def running(sscrt, make_daemon, node):
    """A daemon whose list holds sSCRT."""
    return make_daemon(node)


def watches_of(daemon):
    return daemon.connect().call("list")["watches"]


def test_from_a_new_home_to_alerts_on_two_accounts_and_six_tokens(
    chain, node, list_tokens, make_daemon, notifications, keplr, visit
):
    tokens = list_tokens(SIX, SOLD=Contract(chain))
    daemon = make_daemon(node)
    chain.start_ticker()
    page = visit()
    page.picture("connect")
    page.connect(SIX)
    page.sees("Left out: 1 listed token without SNIP-52")
    page.picture("choose")
    page.press("Sign with Keplr")
    page.sees("6 of 6 contracts live")
    assert len(notifications.wait(1)) == 1

    page.press("Add another account")
    page.sees("switch accounts in Keplr")
    assert page.ticked() == []
    keplr.select("Savings")
    page.sees(keplr.address("Savings"))
    page.press("Sign with Keplr")
    page.sees("12 of 12 contracts live")
    page.picture("listen")
    page.press("Done")
    page.sees("You can close this page")
    page.picture("end")
    assert page.setup.process.wait() == 0
    wait_until(lambda: not keplr.connected(), "Keplr to forget the page")

    addresses = [str(token) for token in tokens.values()]
    permit = {"allowed_tokens": addresses, "permissions": [], "permit_name": "snip52d"}
    assert keplr.signed() == [permit, permit]
    assert all(url.startswith(page.setup.origin) for url in page.at("session").seen()["requests"])

    def alerted(*words):
        texts = [alert.summary + alert.body for alert in notifications.alerts]
        return any(all(word in text for word in words) for text in texts)

    chain.send(tokens["SILK"].transfer(BOB, keplr.address("Savings"), 1_250_000))
    wait_until(lambda: alerted("1.25 SILK", "Savings"), lambda: notifications.alerts)
    chain.send(tokens["SHD"].transfer(BOB, keplr.address("Everyday"), 2_500_000))
    wait_until(lambda: alerted("2.5 SHD", "Everyday"), lambda: notifications.alerts)
    accounts = [keplr.address("Everyday"), keplr.address("Savings")]
    chain.commit(*(token.transfer(BOB, to, 7) for token in tokens.values() for to in accounts))
    assert len(daemon.settled(*accounts)) == 14
    assert "permission" in daemon.run("reconcile", "SILK", status=1).stderr


def test_by_keyboard_alone_with_history_and_a_name_of_ones_own(
    list_tokens, make_daemon, node, keplr, visit
):
    tokens = list_tokens(["sSCRT", "SHD"])
    daemon = make_daemon(node)
    page = visit()
    page.tab_to("#connect-wallet")
    page.keys("Enter")
    page.sees("Choose what to watch")
    page.offers(["sSCRT", "SHD"])
    page.tab_to("#account-name")
    page.at("keyboard").type("Till")
    page.tab_to(".token:nth-child(2) input")
    page.keys("Space")
    page.tab_to("#with-history")
    page.keys("Space")
    page.sees("One permit for 1 contract: notifications, balances and history")
    page.tab_to("#sign")
    page.keys("Enter")
    page.sees("1 of 1 contract live")
    page.sees("The test alert could not be shown")
    page.tab_to("#finish")
    page.keys("Enter")
    assert page.setup.process.wait() == 0

    (permit,) = keplr.signed()
    assert permit["allowed_tokens"] == [str(tokens["sSCRT"])]
    assert permit["permissions"] == ["balance", "history"]
    (contact,) = daemon.connect().call("contact-list")["contacts"]
    assert (contact["name"], contact["address"]) == ("Till", keplr.address("Everyday"))
    daemon.run("reconcile", "sSCRT")


def test_no_wallet(daemon, visit):
    page = visit()
    page.press("Connect Keplr")
    page.sees("Keplr is not in this browser. Install it")
    page.picture("no-wallet")


def test_a_locked_wallet(daemon, keplr, visit):
    keplr.set(locked=True)
    page = visit()
    page.press("Connect Keplr")
    page.sees("Unlock it if it asks")

    def gave_up():
        keplr.closeUnlockWindow()
        return page.at("#problem").isVisible()

    wait_until(gave_up, "a problem")
    page.sees("Keplr stayed locked")
    keplr.set(locked=False)
    page.connect([])
    assert not page.at("#problem").isVisible()


@pytest.mark.parametrize(
    ("state", "sentence"),
    [
        ({"empty": True}, "Keplr has no account yet. Create or import one"),
        ({"chainId": "secret-4"}, "the chain secretdev-1, which Keplr does not have. Add that"),
    ],
)
def test_a_wallet_with_no_account_or_the_wrong_chain(daemon, keplr, visit, state, sentence):
    keplr.set(**state)
    page = visit()
    page.press("Connect Keplr")
    page.sees(sentence)


@pytest.mark.parametrize(
    ("switch", "sentence"),
    [("refuses", "not signed, so nothing was added. Try again"), ("choosesFee", "leave the fee")],
)
def test_a_refused_or_changed_signature(running, keplr, visit, switch, sentence):
    keplr.set(**{switch: True})
    page = visit()
    page.connect(["sSCRT"])
    page.press("Sign with Keplr")
    page.sees(sentence)
    assert watches_of(running) == []
    keplr.set(**{switch: False})
    page.press("Sign with Keplr")
    page.sees("1 of 1 contract live")


def test_a_dead_lcd_is_not_taken_for_tokens_without_snip52(running, node, keplr, visit):
    node.lcd.stop()
    page = visit()
    page.connect([])
    page.sees("no answer for 1 token. Check your internet connection, or the lcd setting")
    assert "without SNIP-52" not in page.at("main").innerText()
    page.picture("dead-lcd")
    node.lcd.start()
    page.press("Ask again")
    page.offers(["sSCRT"])

    node.lcd.stop()
    page.press("Sign with Keplr")
    page.sees("Nothing was added")
    node.lcd.start()
    page.press("Try again")
    page.sees("1 of 1 contract live")
    assert len(keplr.signed()) == 1


def test_a_watch_is_not_called_live_without_a_feed(running, node, keplr, visit):
    node.faults.max_subscriptions = 0
    page = visit()
    page.connect(["sSCRT"])
    page.press("Sign with Keplr")
    page.sees("check the network")
    assert page.at(".state").allTextContents() == ["Added"]
    node.heal()
    page.sees("1 of 1 contract live")


def test_a_stopped_daemon(home, running, keplr, visit):
    fake_program(home, "systemctl", "exit 1")
    running.stop()
    page = visit()
    page.sees("snip52d is not running. Start it with systemctl --user enable --now snip52d")
    running.start()
    page.connect(["sSCRT"])
    running.stop()
    page.press("Sign with Keplr")
    page.sees("snip52d is not running")
    assert keplr.signed() == []


def test_a_page_whose_server_has_ended(daemon, keplr, visit):
    page = visit()
    page.connect([])
    page.setup.process.stop()
    page.add_other("sSCRT")
    page.sees("This page has expired. Run snip52ctl setup again")


def test_hostile_names_stay_text(chain, running, keplr, visit):
    keplr.set(name=HOSTILE)
    page = visit()
    page.connect(["sSCRT"])
    page.add_other(Token(chain, symbol=HOSTILE))
    page.offers(["sSCRT", HOSTILE])
    page.add_other(Token(chain, symbol="\u202e" + "W" * 500))
    wait_until(lambda: len(page.ticked()) == 3, "a third token")
    assert "\u202e" not in page.at("#tokens").textContent()
    page.add_other(Token(chain, symbol="sSСRT"))
    page.sees("Not the real sSCRT")
    assert len(page.ticked()) == 3
    page.picture("hostile")

    page.at("page").setViewportSize(width=340, height=700)
    assert page.at("page").evaluate("document.documentElement.scrollWidth") == 340
    page.picture("narrow")
    page.press("Sign with Keplr")
    page.sees("3 of 3 contracts live")
    assert page.at("#accounts bdi").allTextContents() == [HOSTILE, "sSCRT", HOSTILE, ANY]
    assert page.at("#accounts img, #tokens img").count() == 0


def test_what_cannot_be_added_says_why(chain, running, keplr, visit):
    running.connect().call("contact-add", name="Everyday", address=BOB)
    page = visit()
    page.connect(["sSCRT"])
    for text, sentence in [
        ("secret1typo", "Check the address"),
        (Contract(chain), "sends no SNIP-52 notifications"),
        (BOB, "not a contract on this chain"),
    ]:
        page.add_other(text)
        page.sees(sentence)
    page.press("Sign with Keplr")
    page.sees("Choose another name for this account")
    page.at(".token input").uncheck()
    page.press("Sign with Keplr")
    page.sees("Tick at least one token")
    assert keplr.signed() == []


def test_a_contract_that_demands_owner_gets_a_permit_for_itself_alone(
    sscrt, running, messenger, keplr, visit
):
    page = visit()
    page.connect(["sSCRT"])
    page.add_other(f"  {str(messenger).upper()} ")
    page.sees("One permit for 2 contracts")
    page.at("#with-history").check()
    page.press("Sign with Keplr")
    page.sees("1 of 2 contracts live. 1 could not be added.")
    page.picture("owner")
    page.press("Sign one for this contract alone")
    page.sees("2 of 2 contracts live")
    assert [(permit["allowed_tokens"], permit["permissions"]) for permit in keplr.signed()] == [
        ([str(sscrt)], ["balance", "history"]),
        ([str(messenger)], []),
        ([str(messenger)], ["owner"]),
    ]


def test_a_revoked_permit_is_replaced_under_another_name(chain, sscrt, running, keplr, visit):
    chain.send(sscrt.revoke_permit(keplr.address("Everyday"), "snip52d"))
    page = visit()
    page.connect(["sSCRT"])
    page.press("Sign with Keplr")
    page.press("Sign a new permit")
    page.sees("1 of 1 contract live")


def test_the_time_since_a_removal_is_named(chain, sscrt, running, keplr, visit):
    running.watch(sscrt, keplr.address("Everyday"), "old")
    running.run("remove", "old")
    chain.advance(3)
    page = visit()
    page.connect(["sSCRT"])
    page.press("Sign with Keplr")
    page.sees("1 of 1 contract live")
    page.sees(f"snip52ctl rescan sSCRT --since {chain.height - 2}")


def test_a_watch_that_exists_keeps_its_viewing_key(list_tokens, make_daemon, node, keplr, visit):
    tokens = list_tokens(["sSCRT", "SHD"])
    daemon = make_daemon(node)
    daemon.add(tokens["sSCRT"], keplr.address("Everyday"))
    page = visit()
    page.connect(["sSCRT", "SHD"])
    page.sees("Already watched")
    page.press("Sign with Keplr")
    page.sees("1 of 1 contract live")
    credentials = {watch["symbol"]: watch["credential"] for watch in watches_of(daemon)}
    assert credentials == {"sSCRT": "viewing-key", "SHD": "permit"}


@pytest.mark.parametrize(("ledger", "sizes"), [(False, [47]), (True, [35, 12])])
def test_every_listed_token(list_tokens, make_daemon, node, keplr, visit, ledger, sizes):
    names = list(list_tokens([f"T{number}" for number in range(47)]))
    daemon = make_daemon(node)
    keplr.set(ledger=ledger)
    page = visit()
    page.connect(names)
    page.at("#with-history").check()
    page.picture("many")
    page.press("Sign with Keplr")
    page.sees("47 of 47 contracts live")
    assert [len(permit["allowed_tokens"]) for permit in keplr.signed()] == sizes
    assert len(watches_of(daemon)) == 47
