"""With a proxy set, nothing goes round it. No lookup stalls the daemon, and URLs keep secrets."""

import contextlib
import json
import signal

import pytest

from harness import CTL, wait_until
from harness.proxy import Proxy
from harness.spy import Spy
from node import ALICE, BOB
from node.encoding import b64

HOSTS = {"rpc": "rpc.node.invalid", "lcd": "lcd.node.invalid"}
each_scheme = pytest.mark.parametrize("scheme", ["socks5h", "http"])


@pytest.fixture
def make_proxy():
    with contextlib.ExitStack() as proxies:
        yield lambda *arguments: proxies.enter_context(contextlib.closing(Proxy(*arguments)))


@pytest.fixture
def spied(make_daemon):
    """A daemon that knows the node by names alone, and the spy in it."""

    def make(node, **network):
        daemon = make_daemon(node, start=False, **named(node) | network)
        return daemon, Spy(daemon)

    return make


def named(node):
    return {role: getattr(node, role).url.replace(node.host, host) for role, host in HOSTS.items()}


def deliver_both_ways(chain, token, daemon):
    """Uses the LCD, catch-up and the WebSocket."""
    past = chain.send(token.transfer(BOB, ALICE, 1))
    daemon.watch(token, ALICE, "--since", past.height)
    chain.send(token.transfer(BOB, ALICE, 2))
    assert len(daemon.settled(ALICE)) == 2


def assert_only_through(proxy, spy):
    assert set(spy.seen("connect")) == {proxy.address}
    assert spy.seen("lookup") == []


def all_that_it_tells(daemon):
    return daemon.log + json.dumps(daemon.status()) + daemon.run("status").stdout


@each_scheme
@pytest.mark.parametrize("tls", [False, True])
def test_everything_goes_through(
    chain, token, authority, make_node, make_proxy, spied, scheme, tls
):
    node = make_node(tls=authority.server(HOSTS.values()) if tls else None)
    proxy, decoy = make_proxy(scheme), make_proxy("http")
    daemon, spy = spied(node, proxy=proxy.url, ca_file=authority.ca_file)
    variables = dict.fromkeys(["http_proxy", "https_proxy", "all_proxy"], decoy.url)
    for name, value in (variables | {"no_proxy": "*"}).items():
        daemon.env |= {name: value, name.upper(): value}
    deliver_both_ways(chain, token, daemon.start())
    assert_only_through(proxy, spy)
    assert set(proxy.targets) == {(HOSTS["rpc"], node.rpc.number), (HOSTS["lcd"], node.lcd.number)}


def test_without_the_setting_proxy_variables_are_ignored(chain, node, token, make_proxy, spied):
    daemon, spy = spied(node)
    daemon.env |= dict.fromkeys(["http_proxy", "ALL_PROXY"], make_proxy("http").url)
    deliver_both_ways(chain, token, daemon.start())
    assert set(spy.seen("lookup")) == set(HOSTS.values())
    assert set(spy.seen("connect")) == {f"127.0.0.1:{port.number}" for port in (node.rpc, node.lcd)}


@each_scheme
def test_a_proxy_that_is_down_stops_everything(chain, node, token, make_proxy, spied, scheme):
    proxy = make_proxy(scheme)
    daemon, spy = spied(node, proxy=proxy.url, stall_timeout="2s")
    daemon.start().watch(token, ALICE)
    proxy.stop()
    wait_until(lambda: daemon.status()["state"] == "connecting", "the loss to show")
    chain.send(token.transfer(BOB, ALICE, 1))
    daemon.add(token, ALICE, status=1)
    daemon.restart()
    wait_until(lambda: all("error" in e for e in daemon.status()["endpoints"]), "both to fail")
    assert daemon.history() == []

    proxy.start()
    chain.start_ticker()
    daemon.wait_records(1)
    assert_only_through(proxy, spy)


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1", "socks5h://127.0.0.1", "socks5://127.0.0.1:1", "sock://[", "http://:1"]
)
def test_a_malformed_proxy_is_no_reason_to_connect(node, token, spied, url):
    daemon, spy = spied(node)
    daemon.start().add(token, ALICE)
    daemon.stop()
    before = spy.seen("connect"), spy.seen("lookup")
    daemon.configure(proxy=url, **named(node))
    assert "proxy" in daemon.start(wait=False).wait_exit(1)
    assert (spy.seen("connect"), spy.seen("lookup")) == before


def test_a_reload_with_a_malformed_proxy_keeps_the_old_one(chain, node, token, make_proxy, spied):
    proxy = make_proxy("socks5h")
    daemon, spy = spied(node, proxy=proxy.url)
    daemon.start().configure(proxy="socks5h://127.0.0.1", **named(node))
    daemon.signal(signal.SIGHUP)
    daemon.wait_log("needs a port")
    deliver_both_ways(chain, token, daemon)
    assert_only_through(proxy, spy)


def test_a_reload_that_adds_a_proxy_ends_direct_connections(node, token, make_proxy, spied):
    proxy = make_proxy("socks5h")
    daemon, _ = spied(node)
    daemon.start().watch(token, ALICE)
    direct = {*node.rpc.connections, *node.lcd.connections}
    daemon.configure(proxy=proxy.url, **named(node))
    daemon.signal(signal.SIGHUP)
    wait_until(lambda: proxy.targets, "the proxy's first client")
    wait_until(lambda: not direct & {*node.rpc.connections, *node.lcd.connections}, "them to end")


@each_scheme
def test_credentials_work_and_are_never_shown(chain, token, make_node, make_proxy, spied, scheme):
    node, proxy = make_node(auth="ann:hunter2"), make_proxy(scheme, "bea:h@nter3")
    urls = {role: url.replace("hunter2", "hunter%32") for role, url in named(node).items()}
    daemon, _ = spied(node, proxy=proxy.url, **urls)
    deliver_both_ways(chain, token, daemon.start("--debug"))
    told = all_that_it_tells(daemon)
    for party in (node, proxy):
        party.auth = "changed:meanwhile"
        node.rpc.reset()
        node.lcd.reset()
        told += daemon.add(token, ALICE, status=1).stderr + all_that_it_tells(daemon)
    assert HOSTS["lcd"] in told
    for secret in ("ann:", "bea:", "hunter", "nter3", b64(b"ann:hunter2"), b64(b"bea:h@nter3")):
        assert secret not in told


def test_a_key_in_the_path_is_never_shown(chain, token, make_node, make_daemon):
    key = "9f8a7b6c5d4e3f2a1b0c9d8e7f6a5b4c"
    daemon = make_daemon(make_node(prefix=f"/v1/{key}"))
    deliver_both_ways(chain, token, daemon)
    assert key not in all_that_it_tells(daemon)


@pytest.mark.threads
def test_a_slow_lookup_stalls_neither_status_nor_pongs(home, chain, node, token, spied):
    daemon, spy = spied(node, rpc=node.rpc.url)
    daemon.start().watch(token, ALICE, "w")
    daemon.stop()
    lookups = len(spy.seen("lookup"))
    with spy.holding("lookup"):
        daemon.start().wait_subscribed()
        wait_until(lambda: len(spy.seen("lookup")) > lookups, "the lookup")
        reconcile = home.spawn(CTL, "reconcile", "w")
        assert len(node.feed.ping()) == 1
        chain.send(token.transfer(BOB, ALICE, 1))
        daemon.wait_records(1)
        assert daemon.status()["watch_count"] == 1
    assert reconcile.wait() == 0


@pytest.mark.threads
def test_slow_lookups_do_not_hold_up_a_stop(node, token, spied):
    daemon, spy = spied(node)
    daemon.start().add(token, ALICE)
    daemon.stop()
    lookups = len(spy.seen("lookup"))
    with spy.holding("lookup"):
        daemon.start()
        wait_until(lambda: {*spy.seen("lookup")[lookups:]} == {*HOSTS.values()}, "both lookups")
        assert daemon.status()["state"] == "connecting"
        daemon.stop()
