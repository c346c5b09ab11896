"""Reaching a node: reconnects, certificates, forms of URL and chain ids."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import assert_delivered, wait_until
from node import ALICE, BOB, Authority, Chain


@pytest.mark.threads
@pytest.mark.parametrize("fault", ["cut", "reset", "restart"])
def test_reconnects(chain, node, token, daemon, fault):
    daemon.watch(token, ALICE)
    if fault == "restart":
        node.stop()
        wait_until(lambda: daemon.status()["state"] == "connecting")
    else:
        getattr(node.rpc, fault)()
    chain.send(token.transfer(BOB, ALICE, 1))
    node.start()
    wait_until(lambda: node.feed.opened > 1, "a new socket")
    daemon.wait_live()
    chain.send(token.transfer(BOB, ALICE, 2))
    daemon.wait_records(2)
    assert len(daemon.settled(ALICE)) == 2


@pytest.mark.threads
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_tls(chain, token, authority, make_node, make_daemon, host):
    node = make_node(tls=authority.server([host]))
    rpc, lcd = (url.replace("127.0.0.1", host) for url in (node.ws_url, node.lcd.url))
    daemon = make_daemon(node, rpc=rpc, lcd=lcd, ca_file=authority.ca_file)
    daemon.watch(token, ALICE)
    node.faults.indexer, node.faults.discard_results = False, True  # the feed is the only way
    chain.send(token.transfer(BOB, ALICE, 1))
    assert_delivered(daemon.wait_records(1), chain.owed(ALICE))


BAD_CERTIFICATES = {
    "unknown-authority": lambda ours: Authority(ours.ca_file.with_name("other.pem")).server(),
    "wrong-name": lambda ours: ours.server(["node.example"]),
    "expired": lambda ours: ours.server(expired=True),
}
bad_certificates = pytest.mark.parametrize("bad", BAD_CERTIFICATES.values(), ids=BAD_CERTIFICATES)


def wait_for_error(daemon, role, words):
    def errors():
        return [e.get("error", "") for e in daemon.status()["endpoints"] if e["role"] == role]

    wait_until(lambda: any(words in e.lower() for e in errors()), lambda: f"{words} in {errors()}")


@bad_certificates
def test_an_lcd_with_a_bad_certificate_gets_no_request(
    token, authority, make_node, make_daemon, bad
):
    good, impostor = make_node(), make_node(tls=bad(authority))
    daemon = make_daemon(good, lcd=impostor.lcd.url, ca_file=authority.ca_file)
    assert "certificate" in daemon.add(token, ALICE, status=1).stderr
    assert not impostor.lcd.requests


@bad_certificates
def test_an_rpc_with_a_bad_certificate_gets_no_request(
    token, authority, make_node, make_daemon, bad
):
    good, impostor = make_node(), make_node(tls=bad(authority))
    daemon = make_daemon(good)
    daemon.watch(token, ALICE)
    daemon.configure(rpc=impostor.ws_url, ca_file=authority.ca_file)
    daemon.restart()
    wait_for_error(daemon, "rpc", "certificate")
    assert daemon.status()["state"] == "connecting"
    assert not impostor.rpc.requests


@bad_certificates
def test_the_websocket_checks_certificates_for_itself(
    token, authority, make_node, make_daemon, bad
):
    """The HTTP client keeps its connection, so the new socket alone meets the bad certificate."""
    context, impostor = authority.server(["localhost"]), bad(authority)
    node = make_node(tls=context)
    rpc = node.rpc.url.replace("127.0.0.1", "localhost")
    daemon = make_daemon(node, rpc=rpc, lcd=make_node().lcd.url, ca_file=authority.ca_file)
    daemon.watch(token, ALICE)
    context.sni_callback = lambda connection, *_: setattr(connection, "context", impostor)
    node.feed.cancel()
    wait_for_error(daemon, "rpc", "certificate")
    assert node.feed.opened == 1


@pytest.mark.parametrize("form", ["{}/", "{}/websocket", "ws"])
def test_urls_with_a_path(chain, token, make_node, make_daemon, form):
    node = make_node(prefix="/secret/v1")
    rpc = node.ws_url if form == "ws" else form.format(node.rpc.url)
    daemon = make_daemon(node, rpc=rpc, lcd=node.lcd.url + "/")
    daemon.watch(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, 1))
    assert len(daemon.settled(ALICE)) == 1


def test_an_rpc_of_another_chain_is_not_listened_to(chain, token, node, daemon):
    daemon.watch(token, ALICE)
    daemon.stop()
    node.faults.chain_id = "pulsar-3"
    chain.send(token.transfer(BOB, ALICE, 1))
    daemon.start()
    chain.start_ticker()
    wait_for_error(daemon, "rpc", "pulsar-3")
    assert (daemon.status()["state"], daemon.history()) == ("connecting", [])


def test_endpoints_of_another_chain_are_passed_over(chain, token, make_node, make_daemon):
    other_chain = Chain("pulsar-3", blocks=5000)
    strangers = [make_node(other_chain, host=f"127.0.0.{n}") for n in (2, 3)]
    ours = [make_node(host=f"127.0.0.{n}") for n in (4, 5)]
    daemon = make_daemon(*strangers, *ours, chain_id=chain.chain_id)
    daemon.watch(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, 1))
    assert_delivered(daemon.wait_records(1), chain.owed(ALICE))
    assert daemon.status()["tip"] == chain.height
    asked = [request.path for stranger in strangers for request in stranger.lcd.requests]
    assert not [path for path in asked if "/query/" in path]


def test_the_systems_authorities_are_trusted_unless_a_file_replaces_them(
    home, token, authority, make_node, make_daemon
):
    system = Path("/etc/ssl/certs")
    if not any(system.glob("*.0")) or subprocess.call(["unshare", "--mount", "true"]):
        pytest.skip("needs a hashed folder of authorities, and the right to mount over it")
    folder = home.root / "certs"
    folder.mkdir()
    for name in ("ours.pem", "ca-certificates.crt"):
        shutil.copy(authority.ca_file, folder / name)
    subprocess.run(["openssl", "rehash", folder], check=True, capture_output=True)
    wrapper = ("unshare", "--mount", "sh", "-c", f'mount --bind "$0" {system} && exec "$@"', folder)
    daemon = make_daemon(make_node(tls=authority.server()), start=False)
    daemon.start(wrapper=wrapper).watch(token, ALICE)
    daemon.stop()
    daemon.configure(ca_file=Authority(home.root / "other.pem").ca_file)
    daemon.start(wrapper=wrapper)
    wait_for_error(daemon, "rpc", "certificate")


def test_ssl_cert_file_names_the_authorities(token, authority, make_node, make_daemon):
    daemon = make_daemon(make_node(tls=authority.server()), start=False)
    daemon.env["SSL_CERT_FILE"] = str(authority.ca_file)
    daemon.start().watch(token, ALICE)
    assert daemon.status()["endpoint"].startswith("https://")
