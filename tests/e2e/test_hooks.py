"""Hooks, against a receiver of our own. tests/server has the real verifier and a real ntfy."""

import base64
import contextlib
import json
import resource
import signal
import time
from email.header import decode_header, make_header

import pytest
from outages import amounts, offline, pay, wait_state, wait_status
from steps import restore
from test_privacy import traffic

from harness import DAEMON, ROOT, wait_until
from harness.proxy import Proxy
from harness.receiver import SECRET, Receiver, add_hook
from node import ALICE, BOB, CAROL


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def hooked(node, token, receiver, make_daemon):
    """Starts a daemon with the hook `shop` and the watch `till`."""

    def start(url=receiver.url, **settings):
        daemon = make_daemon(node, start=False)
        add_hook(daemon, url, **settings)
        daemon.start("--debug").watch(token, ALICE, "till")
        return daemon

    return start


def paid(posts):
    return amounts(post.event["data"] for post in posts)


def reload(daemon):
    before = daemon.log.count("reloaded the configuration")
    daemon.signal(signal.SIGHUP)
    wait_until(lambda: daemon.log.count("reloaded the configuration") > before, "the reload")


def wait_hook(daemon, **members):
    """Returns the first status in which the only hook has those members."""
    return wait_status(daemon, lambda status: members.items() <= status["hooks"][0].items())


def title(post):
    return str(make_header(decode_header(post.headers["title"])))


def test_only_payments_are_sent_signed_and_whole(chain, token, messenger, receiver, hooked):
    daemon = hooked(receiver.url + "/?key=a%20b")
    daemon.watch(messenger, ALICE, "chat")
    chain.commit(
        token.transfer(ALICE, BOB, 1),
        token.transfer(ALICE, ALICE, 2),
        token.increase_allowance(BOB, ALICE, 3),
        messenger.message(BOB, ALICE, "hello"),
        token.transfer(BOB, ALICE, 4),
    )
    pay(token, 5)
    first, _ = posts = receiver.wait(2)
    assert paid(posts) == [4, 5]
    record = next(each for each in daemon.history() if amounts([each]) == [4])
    assert first.event == {"type": "payment.received", "timestamp": record["time"], "data": record}
    assert (first.path, first.headers["webhook-id"]) == ("/paid/?key=a%20b", record["id"])
    assert first.headers["content-type"] == "application/json"
    assert abs(int(first.headers["webhook-timestamp"]) - time.time()) < 300


def test_records_of_the_chosen_watches(chain, token, messenger, receiver, hooked):
    daemon = hooked(send="records", watch=["till", "chat"])
    assert daemon.status()["problems"][0]["code"] == "hook-watch-unknown"
    daemon.watch(messenger, ALICE, "chat")
    daemon.watch(token, CAROL, "other")
    chain.commit(token.transfer(BOB, CAROL, 1), token.transfer(ALICE, BOB, 2))
    chain.send(messenger.message(BOB, ALICE, 'é\0"\n😀'))
    events = [post.event for post in receiver.wait(2)]
    assert [event["data"] for event in events] == daemon.history("--after", 1)
    assert {event["type"] for event in events} == {"record.notification"}
    daemon.run("status", "--check")


def test_renaming_a_watch_does_not_stop_its_payments(token, receiver, hooked):
    daemon = hooked(watch="till")
    daemon.run("rename", "till", "counter")
    daemon.restart()
    pay(token, 1)
    assert paid(receiver.wait(1)) == [1]
    wait_status(daemon, lambda status: status["ok"])


def test_a_name_that_passes_to_another_watch_drops_no_backlog(chain, token, receiver, hooked):
    daemon = hooked(watch="till")
    receiver.answer = lambda post: 500
    daemon.run("rename", "till", "old-till")
    pay(token, 1, 2)
    daemon.wait_records(2)
    daemon.watch(token, CAROL, "till")
    pay(token, 3)
    chain.send(token.transfer(BOB, CAROL, 4))
    daemon.wait_records(4)
    daemon.restart()
    wait_hook(daemon, backlog=3)
    receiver.heal()
    assert paid(receiver.wait(3)) == [1, 2, 4]


@pytest.mark.threads
@pytest.mark.parametrize(
    ("answer", "named"),
    [
        (503, "HTTP 503"),
        (410, "HTTP 410"),
        ((307, {"Location": "/elsewhere"}, b""), "redirect"),
        (None, "Empty reply"),
    ],
)
def test_a_failure_is_named_and_retried_in_order(token, receiver, hooked, answer, named):
    daemon = hooked(receiver.url.replace("//", "//me:hunter2@") + "?hunter3")
    receiver.answer = lambda post: answer
    pay(token, 1, 2, 3)
    receiver.wait_attempts(2)
    status = wait_hook(daemon, backlog=3, next=1)
    assert named in status["hooks"][0]["last_answer"]
    complaint = daemon.run("status", "--check", status=1).stderr
    assert "hook shop is failing" in complaint
    assert named in complaint
    assert {(post.path, *paid([post])) for post in receiver.posts} == {("/paid?hunter3", 1)}
    receiver.heal()
    assert paid(receiver.wait(3)) == [1, 2, 3]
    wait_hook(daemon, backlog=0, failures=0, next=4)
    daemon.run("status", "--check")
    assert receiver.posts[0].headers["authorization"] == "Basic bWU6aHVudGVyMg=="
    for secret in ("hunter", SECRET[6:]):
        assert secret not in daemon.log + str(status)
    assert f":{receiver.port}" not in daemon.log


def test_any_2xx_counts_however_long_its_body(token, receiver, hooked):
    hooked()
    receiver.answer = lambda post: (202, {}, b"x" * (1 << 20))
    pay(token, 1, 2)
    assert paid(receiver.wait(2)) == [1, 2]


@pytest.mark.threads
def test_a_silent_hook_delays_nothing_else(node, token, receiver, make_daemon):
    daemon = make_daemon(node, start=False)
    with Receiver() as silent:
        silent.answer = silent.hang
        add_hook(daemon, silent.url, "silent", behind_after="1s")
        add_hook(daemon, receiver.url)
        daemon.start().watch(token, ALICE)
        pay(token, 1, 2, 3)
        assert paid(receiver.wait(3)) == [1, 2, 3]
        status = wait_status(daemon, lambda status: status["hooks"][0]["behind"])
        assert [problem["code"] for problem in status["problems"]] == ["hook-behind"]
        daemon.restart()
        silent.heal()
        assert paid(silent.wait(3)) == [1, 2, 3]
    assert len(receiver.posts) == 3


def test_a_hook_starts_when_first_configured_and_outlasts_reloads(token, daemon, receiver):
    daemon.watch(token, ALICE)
    pay(token, 1)
    daemon.wait_records(1)
    receiver.answer = lambda post: 500
    add_hook(daemon, receiver.url)
    reload(daemon)
    pay(token, 2)
    assert paid(receiver.wait_attempts(1)[:1]) == [2]
    daemon.kill()
    daemon.configure()
    daemon.start()
    pay(token, 3)
    daemon.wait_records(3)
    assert "not configured" in daemon.run("consumers").stdout
    with Receiver() as moved:
        add_hook(daemon, receiver.url)
        reload(daemon)
        assert "in the configuration" in daemon.run("consumers", "remove", "shop", status=1).stderr
        daemon.configure()
        add_hook(daemon, moved.url)
        reload(daemon)
        assert paid(moved.wait(2)) == [2, 3]
    daemon.configure()
    reload(daemon)
    assert daemon.ctl("consumers", "remove", "shop") == {"name": "shop", "kind": "hook"}
    assert daemon.ctl_lines("consumers") == []


@pytest.mark.parametrize("in_backup", [True, False])
def test_a_restore_loses_nothing(home, token, daemon, receiver, in_backup):
    daemon.watch(token, ALICE)
    if not in_backup:
        daemon.run("backup", "copy")
    add_hook(daemon, receiver.url)
    reload(daemon)
    if in_backup:
        daemon.run("backup", "copy")
    pay(token, 1, 2)
    receiver.wait(2)
    daemon.stop()
    pay(token, 3)
    restore(daemon, home.root / "copy")
    posts = receiver.wait(5)
    assert sorted(paid(posts)) == [1, 1, 2, 2, 3]
    assert len({post.headers["webhook-id"] for post in posts}) == 3


def test_a_hook_that_was_configured_on_a_full_disk(token, daemon, receiver):
    daemon.watch(token, ALICE, "till")
    receiver.answer = lambda post: 500
    usual = resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (2**15, usual[1]))
    pay(token, 1)
    wait_state(daemon, "store-failed")
    add_hook(daemon, receiver.url, watch="till")
    reload(daemon)
    resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, usual)
    receiver.wait_attempts(1)
    daemon.run("rename", "till", "counter")
    daemon.restart()
    pay(token, 2)
    wait_hook(daemon, backlog=2)
    receiver.heal()
    assert paid(receiver.wait(2)) == [1, 2]


def test_payments_of_store_format_1_can_be_sent(home, node, receiver, make_daemon):
    folder = ROOT / "tests/stores/format-1-books"
    for name, place in (("secretdev-1.db", home.state), ("secretdev-1.key", home.data)):
        home.write(place / name, (folder / name).read_bytes())
    stored = [json.loads(line) for line in (folder / "records.jsonl").read_text().splitlines()]
    incoming = [
        record
        for record in stored
        if {"direction": "in", "exact": True}.items() <= record.get("transfer", {}).items()
    ]
    payments = [
        record["id"]
        for record in incoming
        if record["data"].get("action") != "deposit"
        and record["data"].get("sender") != record["account"]
    ]
    assert 0 < len(payments) < len(incoming)
    node.stop()
    daemon = make_daemon(node, start=False)
    add_hook(daemon, receiver.url)
    daemon.start().run("resend", "shop", "--from", 1)
    wait_hook(daemon, next=len(stored) + 1)
    assert [post.event["data"]["id"] for post in receiver.accepted] == payments


def test_a_gap_is_a_record_too(node, token, receiver, hooked):
    daemon = hooked(send="records")
    daemon.wait_caught_up()
    with offline(daemon):
        _, node.faults.earliest = pay(token, 1, 2)
    assert {post.event["type"] for post in receiver.wait(2)} == {
        "record.gap",
        "record.notification",
    }


def test_a_purge_empties_a_dead_hook(token, receiver, hooked):
    daemon = hooked()
    receiver.answer = lambda post: 500
    pay(token, 1, 2)
    wait_hook(daemon, backlog=2, last_answer="HTTP 500")
    daemon.run("remove", "till", "--purge", "--force")
    wait_hook(daemon, backlog=0, failures=0, next=3)


def test_sending_a_test_and_sending_again(token, receiver, hooked):
    daemon = hooked()
    assert "HTTP 204" in daemon.run("test-hook", "shop").stdout
    (test,) = receiver.posts
    assert (test.event["type"], "transfer" in test.event["data"]) == ("hook.test", False)
    pay(token, 1, 2, 3)
    receiver.wait(4)
    assert daemon.ctl("resend", "shop", "--from", 2) == {"name": "shop", "next": 2}
    assert paid(receiver.wait(6)) == [1, 2, 3, 2, 3]
    assert "no record 4" in daemon.run("resend", "shop", "--from", 4, status=1).stderr
    assert "no [hook typo]" in daemon.run("test-hook", "typo", status=1).stderr
    receiver.answer = lambda post: 401
    assert "HTTP 401" in daemon.run("test-hook", "shop", status=1).stderr


def test_the_certificate_is_checked(home, node, authority, make_daemon):
    with Receiver(tls=authority.server()) as receiver:
        daemon = make_daemon(node, start=False)
        add_hook(daemon, receiver.url, "doubting")
        add_hook(daemon, receiver.url, "told", ca_file=authority.ca_file)
        daemon.start()
        assert "certificate" in daemon.run("test-hook", "doubting", status=1).stderr
        daemon.run("test-hook", "told")
        assert len(receiver.posts) == 1


@pytest.mark.parametrize("scheme", ["socks5h", "http"])
def test_hooks_use_the_proxy_unless_told_not_to(node, receiver, make_daemon, scheme):
    with contextlib.closing(Proxy(scheme)) as proxy:
        daemon = make_daemon(node, start=False, proxy=proxy.url)
        add_hook(daemon, receiver.url.replace("127.0.0.1", "shop.invalid"))
        add_hook(daemon, receiver.url, "direct", proxy="none")
        daemon.start()
        for name in ("shop", "direct"):
            daemon.run("test-hook", name)
        assert proxy.targets == [("shop.invalid", receiver.port)]


@pytest.mark.parametrize("show", [None, "details"])
def test_alerts_are_discreet_by_default(home, token, receiver, hooked, show):
    settings = {"show": show} if show else {}
    daemon = hooked(send="alerts", secret_file=home.write("token", "tk_abc\r\n"), **settings)
    receiver.answer = lambda post: 503 if len(receiver.posts) == 1 else 200
    pay(token, 1_250_000)
    (post,) = receiver.wait(1)
    assert ("1.25 sSCRT" in title(post) + post.body.decode()) == bool(show)
    assert post.headers["authorization"] == "Bearer tk_abc"
    wait_hook(daemon, backlog=0, failures=0)


def test_a_hook_that_stays_dead_raises_an_alert(node, token, receiver, make_daemon):
    daemon = make_daemon(node, start=False)
    with Receiver() as phone:
        receiver.answer = lambda post: 500
        add_hook(daemon, receiver.url, behind_after="1s")
        add_hook(daemon, phone.url, "phone", send="alerts")
        daemon.start().watch(token, ALICE)
        pay(token, 1)
        wait_until(lambda: [p for p in phone.posts if b"hook" in title(p).encode() + p.body], "it")


@pytest.mark.threads
def test_a_node_cannot_tell_a_recipient_with_hooks_from_a_bystander(
    chain, token, receiver, make_node, make_daemon
):
    both = {}
    with Receiver() as dead:
        dead.answer = lambda post: 500
        for account in (ALICE, CAROL):
            daemon = make_daemon(make_node(), start=False, stall_timeout="1h", new_home=True)
            for send in ("payments", "records", "alerts"):
                add_hook(daemon, receiver.url, send, send=send)
            add_hook(daemon, dead.url, "dead")
            daemon.start().add(token, account)
            traffic(daemon)
            both[account] = daemon
            # A header that ran far ahead of its transactions would have them fetched.
            daemon.nodes[0].faults.withhold = lambda event: event.header
        chain.send(token.transfer(BOB, ALICE, 1, "order 1"))
        chain.advance(3)
        for daemon in both.values():
            daemon.nodes[0].feed.release()
        receiver.wait(3)
        dead.wait_attempts(2)
        assert traffic(both[ALICE]) == traffic(both[CAROL])
        assert both[CAROL].history() == []


def check(home, secret, *lines, status=1):
    path = home.write("the.secret", secret)
    text = "\n".join(["[network]", "[hook shop]", *lines, "[alerts]"]).format(path=path)
    config = home.write("checked.conf", text)
    return home.run(DAEMON, "--config", config, "--check-config", status=status).stderr


URL, FILE = "url = https://shop.invalid/hunter2", "secret-file = {path}"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([FILE], ":2: [hook shop] needs a url"),
        ([URL], ":2: [hook shop] needs a secret-file"),
        (["url = ftp://me:hunter2@shop.invalid/"], ":3: url must start with"),
        (["url = shop.invalid/hunter2"], ":3: url is not a URL"),
        ([URL, f"secret-file = {SECRET}"], ":4: secret-file must be an absolute path"),
        ([URL, SECRET], ":4: unknown key"),
        ([URL, "secret-file = /absent"], ":4: secret-file /absent cannot be read"),
        ([URL, URL], ":4: url is already set on line 3"),
        ([URL, FILE, "send = all"], ":5: send must be payments, records or alerts"),
        ([URL, FILE, "send = alerts"], ":4: secret-file must hold the push server's"),
        ([URL, "show = details", FILE], ':4: show needs "send = alerts"'),
        ([URL, FILE, "proxy = socks5://proxy.invalid:1"], ":5: proxy cannot be"),
        ([URL, FILE, "[Hook  shop]"], ":5: there is a [hook shop] already"),
        ([URL, FILE, "[hook]"], ":5: write [hook NAME]"),
        ([URL, FILE, "[consumer c]", URL], ":6: url belongs under [hook NAME]"),
    ],
)
def test_a_bad_hook_is_named_by_its_line(home, lines, cause):
    message = check(home, SECRET, *lines)
    assert cause in message
    assert "hunter2" not in message
    assert SECRET[6:16] not in message


@pytest.mark.parametrize(
    "secret",
    [
        "",
        SECRET[6:],
        SECRET + "\n" + SECRET,
        SECRET.replace("A", "*"),
        SECRET.encode("utf-16"),
        SECRET * 100,
        *("whsec_" + base64.b64encode(bytes(size)).decode() for size in (23, 65)),
    ],
    ids=range(8),
)
def test_a_bad_secret_is_refused_unquoted(home, secret):
    message = check(home, secret, URL, FILE)
    assert "checked.conf:4: secret-file " in message
    assert SECRET[10:20] not in message


def test_a_secret_as_people_save_it(home, receiver, hooked):
    hooked(secret_file=home.write("saved", f"\ufeff\r\n  {SECRET} \r\n\r\n")).run(
        "test-hook", "shop"
    )
    assert receiver.posts[0].event["type"] == "hook.test"


def test_the_limit_on_hooks(home):
    more = [line for n in range(16) for line in (URL, FILE, f"[hook {n}]")]
    check(home, SECRET, *more[:-1], status=0)
    assert "at most 16 hooks" in check(home, SECRET, *more)


def test_alerts_stay_with_a_renamed_watch(token, receiver, hooked):
    daemon = hooked(send="alerts", watch="till", show="details")
    daemon.watch(token, CAROL, "other")
    daemon.run("rename", "till", "front")
    daemon.restart()
    token.chain.send(token.transfer(BOB, CAROL, 7_000_000))
    pay(token, 2_000_000)
    (post,) = receiver.wait(1)
    assert "Received 2 sSCRT" in str(make_header(decode_header(post.headers["title"])))
    wait_status(daemon, lambda status: status["ok"])
