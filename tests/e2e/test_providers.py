"""Endpoints as providers run them: rate limits, API keys, redirects and balancers."""

import itertools
import json
from urllib.parse import quote

import pytest
from outages import amounts, offline, pay, wait_status
from steps import rate_limit

from harness import wait_until
from harness.home import DAEMON
from node import ALICE, BOB, CAROL, Reply, address
from node.lcd import NO_SGX, LcdError

KEY = "7c1d0e5a9b3f42d68a0c4e1f5b7d9a23"
ROLES = ["rpc", "lcd"]
each_status = pytest.mark.parametrize("status", [429, 503])


def refused(port, status):
    return sum(request.status == status for request in port.requests)


def miss_busy_blocks(chain, token, count):
    for _ in range(count):
        chain.send(token.transfer(BOB, CAROL, 1))
        chain.advance(3)
    pay(token, 1)


def deliver_both_ways(token, daemon):
    """Uses the LCD, catch-up and the live feed."""
    (height,) = pay(token, 1)
    daemon.watch(token, ALICE, "--since", height)
    pay(token, 2)
    assert sorted(amounts(daemon.settled(ALICE))) == [1, 2]


def all_that_it_tells(daemon):
    return daemon.log + json.dumps(daemon.status()) + daemon.run("status").stdout


@each_status
def test_an_rpc_rate_limit(chain, node, token, daemon, status):
    daemon.watch(token, ALICE)
    with offline(daemon):
        miss_busy_blocks(chain, token, 300)
        node.rpc.requests.clear()
        node.faults.rpc.intercept = rate_limit(5, status)
    daemon.run("wait", "--timeout", "60s", timeout=70)
    assert amounts(daemon.history()) == [1]
    assert len(node.rpc.requests) < 80
    assert [each["errors"] for each in daemon.status()["endpoints"]] == [0, 0]


@each_status
def test_an_lcd_rate_limit(node, token, daemon, status):
    accounts = [address(f"customer {number}") for number in range(80)]
    lines = [
        {"name": each, "contract": str(token), "address": each}
        | {"viewing_key": token.viewing_key(each)}
        for each in accounts
    ]
    file = daemon.home.write("accounts.jsonl", "".join(json.dumps(each) + "\n" for each in lines))
    node.faults.lcd.intercept = rate_limit(10, status)
    daemon.run("import", file, timeout=60)
    assert daemon.status()["watch_count"] == len(accounts)
    # The first requests leave together, before there is anything to learn from.
    later = node.lcd.requests[len(node.lcd.requests) // 2 :]
    assert sum(request.status == status for request in later) < len(later) / 4


def test_a_command_keeps_the_pause_that_the_feed_was_given(node, token, daemon):
    daemon.watch(token, ALICE, "w")
    with offline(daemon):
        node.faults.rpc.rate_limited, node.faults.rpc.retry_after = 1, "3600"
    wait_status(daemon, lambda status: "limiting" in str(status["endpoints"]))
    node.rpc.requests.clear()
    assert "limiting" in daemon.run("rescan", "--since", "2020-01-01", status=1).stderr
    assert not node.rpc.requests


def test_the_answered_calls_of_a_batch_are_not_repeated(chain, node, token, daemon):
    answered, limited = [], []

    def refuse_the_last_call(request, reply):
        if len(request.calls) > 1 and len(limited) < 2:
            *kept, last = json.loads(reply.body)
            error = {"code": -32005, "message": "Rate limit exceeded"}
            reply.body = json.dumps([*kept, {"id": last["id"], "error": error}]).encode()
            limited.append(request.calls[-1])
            answered.extend(request.calls[:-1])
        return reply

    daemon.watch(token, ALICE)
    with offline(daemon):
        pay(token, *range(1, 31))
        node.rpc.requests.clear()
        node.faults.rpc.rewrite = refuse_the_last_call
    assert len(daemon.settled(ALICE)) == 30
    assert len(limited) == 2
    assert {node.rpc.calls().count(call) for call in answered} == {1}
    assert not node.rpc.calls("block_results")


@pytest.mark.parametrize("role", ROLES)
def test_a_lasting_503_is_an_outage(token, make_node, make_daemon, role):
    down, up = make_node(), make_node()
    getattr(down.faults, role).html = 503
    urls = [getattr(each, role).url for each in (down, up)]
    daemon = make_daemon(up, **{role: [], f"trusted_{role}": urls})
    deliver_both_ways(token, daemon)
    wait_status(daemon, lambda status: "HTTP 503" in str(status["endpoints"]))


BAD_BACKENDS = {
    "down": Reply(b"<html>Bad Gateway</html>", 502, "text/html"),
    "overloaded": Reply(b"<html>Unavailable</html>", 503, "text/html"),
    "without an enclave": LcdError(NO_SGX).reply,
    "far behind": LcdError("not found: unknown request").reply,
}


@pytest.mark.parametrize("bad", BAD_BACKENDS.values(), ids=BAD_BACKENDS)
def test_an_lcd_balancer_with_one_bad_backend_in_three(node, token, daemon, bad):
    backends = itertools.cycle([bad, None, None])
    node.faults.lcd.intercept = lambda _: next(backends)
    deliver_both_ways(token, daemon)
    daemon.run("reconcile")


def headers_of(request):
    return {name.lower(): value for name, value in request.headers.items()}


# How a URL is written, and how a gateway finds the key in a request.
KEY_PLACES = {
    "query": (
        lambda url: f"{url}/?chain=secret&apikey={KEY}",
        lambda request: request.arguments.get("apikey") == KEY,
    ),
    "path": (lambda url: url, lambda request: KEY in request.path),
    "host": (
        # libcurl resolves any name under localhost by itself.
        lambda url: url.replace("127.0.0.1", f"{KEY}.localhost"),
        lambda request: headers_of(request)["host"].startswith(KEY),
    ),
    "header": (
        lambda url: f"{url} header=X-Client: shop header=X-API-Key: {KEY}",
        lambda request: {("x-client", "shop"), ("x-api-key", KEY)} <= headers_of(request).items(),
    ),
    "bearer": (
        lambda url: f'{url}\tHEADER = "authorization:Bearer {KEY}"',
        lambda request: headers_of(request).get("authorization") == f"Bearer {KEY}",
    ),
}
ECHOES = [
    Reply(f"no such key: {KEY}".encode(), 403, "text/plain"),
    Reply(f"{'.' * 105} {KEY.upper()}".encode(), 403, "text/plain"),
    Reply(b'{"code":7,"message":"the key %s... has expired"}' % KEY[:12].encode(), 403),
    Reply(b'{"id":0,"error":{"code":-32000,"message":"bad key %s"}}' % KEY.encode()),
    Reply(b"", 302, "text/plain", {"Location": f"https://{KEY}.moved.invalid/{KEY}?key={KEY}"}),
]


def assert_no_key(text):
    assert not [at for at in range(len(KEY) - 7) if KEY[at : at + 8] in text.lower()], text


@pytest.mark.parametrize("place", KEY_PLACES)
def test_an_api_key_is_sent_and_never_shown(token, make_node, make_daemon, place):
    write, has_key = KEY_PLACES[place]
    node = make_node(prefix=f"/v1/{KEY}" if place == "path" else "")
    for faults in (node.faults.rpc, node.faults.lcd):
        faults.intercept = lambda request: None if has_key(request) else Reply(b"no key", 401)
    daemon = make_daemon(node, start=False, rpc=write(node.rpc.url), lcd=write(node.lcd.url))
    deliver_both_ways(token, daemon.start("--debug"))
    assert node.feed.opened == 1
    assert refused(node.rpc, 401) == refused(node.lcd, 401) == 0

    def provoke():
        failed = daemon.add(token, CAROL, status=1).stderr
        failed += daemon.run("rescan", "--since", "2020-01-01", status=1).stderr
        return failed + all_that_it_tells(daemon)

    for echo in ECHOES:
        node.faults.rpc.intercept = node.faults.lcd.intercept = lambda _, echo=echo: echo
        node.rpc.reset()
        assert_no_key(provoke())
    node.stop()
    assert_no_key(provoke())


def test_a_key_with_escapes_arrives_as_it_was_written(node, token, make_daemon):
    key = "k3y+/with=odd&marks"
    node.faults.lcd.intercept = node.faults.rpc.intercept = lambda request: (
        None if request.arguments.get("key") == key else Reply(b"no key", 401)
    )
    query = f"?key={quote(key, safe='')}"
    deliver_both_ways(token, make_daemon(node, rpc=node.ws_url + query, lcd=node.lcd.url + query))
    assert node.feed.opened == 1


def test_endpoints_that_differ_only_in_their_keys_have_different_names(node, token, make_daemon):
    urls = [f"{node.rpc.url}?key={KEY}{number}" for number in (1, 2)]
    daemon = make_daemon(node, rpc=urls)
    daemon.watch(token, ALICE)
    names = [each["url"] for each in daemon.status()["endpoints"] if each["role"] == "rpc"]
    assert names == [f"{node.rpc.url} (1)", f"{node.rpc.url} (2)"]


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("X-Key hunter2", "header=X-API-Key: value"),
        ("X Key: hunter2", "header=X-API-Key: value"),
        ("hunter2:", "header=X-API-Key: value"),
        ("X-Key: hunter2\x01", "ASCII"),
        ("host: hunter2", "cannot set the header Host"),
    ],
)
def test_a_bad_header_is_named_without_its_value(home, header, cause):
    file = home.write("checked.conf", f"[network]\nrpc = https://node.invalid header={header}\n")
    message = home.run(DAEMON, "--config", file, "--check-config", status=1).stderr
    assert cause in message
    assert "hunter2" not in message


@pytest.mark.parametrize("written", ["/rpc", "/rpc/"])
@pytest.mark.parametrize("wanted", ["/rpc", "/rpc/"])
def test_a_final_slash(token, make_node, make_daemon, written, wanted):
    node = make_node(prefix="/rpc")
    origin = node.rpc.url.removesuffix("/rpc")
    moved = Reply(b"", 301, "text/plain", {"Location": origin + wanted})
    node.faults.rpc.intercept = lambda r: moved if r.verb == "POST" and r.path != wanted else None
    node.faults.lcd.intercept = lambda r: moved if "//" in r.path or r.path[-1] == "/" else None
    lcd = node.lcd.url.removesuffix("/rpc") + written
    deliver_both_ways(token, make_daemon(node, rpc=origin + written, lcd=lcd))
    assert node.rpc.requests[0].path == written
    assert (refused(node.rpc, 301) > 0) == (written != wanted)
    assert refused(node.lcd, 301) == 0


@pytest.mark.parametrize("role", ROLES)
def test_a_redirect_is_named_and_not_followed(node, token, make_node, daemon, role):
    elsewhere = getattr(make_node(prefix="/new"), role)
    moved = Reply(b"{}", 308, headers={"Location": elsewhere.url})
    getattr(node.faults, role).intercept = lambda _: moved
    error = daemon.add(token, ALICE, "--since", "2020-01-01", status=1).stderr
    assert f"a redirect to {elsewhere.url}" in error
    assert not elsewhere.requests


def allow_only_the_websocket(node):
    refusal = Reply(b"Upgrade Required", 426, "text/plain")
    node.faults.rpc.intercept = lambda r: None if "upgrade" in headers_of(r) else refusal


@pytest.mark.parametrize("form", ["{ws}/websocket", "{ws}", "{http}"])
def test_an_endpoint_with_only_a_websocket(node, token, make_daemon, form):
    allow_only_the_websocket(node)
    url = form.format(ws=node.ws_url.removesuffix("/websocket"), http=node.rpc.url)
    daemon = make_daemon(node, rpc=url)
    daemon.watch(token, ALICE)
    with offline(daemon):
        pay(token, *range(1, 13))
    daemon.wait_live()
    pay(token, 13)
    assert len(daemon.settled(ALICE)) == 13
    daemon.run("rescan", "--since", "2020-01-01")
    assert len(daemon.settled(ALICE)) == 13
    assert [each["errors"] for each in daemon.status()["endpoints"]] == [0, 0]


def test_a_websocket_only_endpoint_that_drops_its_connections(chain, node, token, daemon):
    allow_only_the_websocket(node)
    daemon.watch(token, ALICE)
    with offline(daemon):
        node.rpc.requests.clear()
        pay(token, *range(1, 201))
    wait_until(lambda: node.rpc.calls("tx_search"), "the catch-up")
    node.rpc.reset()
    chain.start_ticker()
    assert len(daemon.settled(ALICE)) == 200


def test_a_websocket_url_is_used_as_it_was_written(node, token, make_daemon):
    def route(request):
        if (request.path, "upgrade" in headers_of(request)) != (f"/ws/{KEY}", True):
            return Reply(b"not found", 404, "text/plain")
        request.path = "/websocket"
        return None

    node.faults.rpc.intercept = route
    deliver_both_ways(token, make_daemon(node, rpc=node.ws_url.replace("websocket", f"ws/{KEY}")))


def test_a_rate_limit_on_the_handshake_is_no_failure(node, token, daemon):
    refusals = [Reply(b"", 503), Reply(b"", 429)]
    node.faults.rpc.intercept = lambda r: refusals.pop() if refusals and r.verb == "GET" else None
    daemon.watch(token, ALICE)
    assert not refusals
    assert [each["errors"] for each in daemon.status()["endpoints"]] == [0, 0]
