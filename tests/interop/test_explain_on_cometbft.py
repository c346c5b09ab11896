"""Finding a transaction by its hash on a real CometBFT node."""

from harness import wait_until
from node import ALICE, BOB


def test_explain(comet, node, make_daemon, token):
    comet.start()
    daemon = make_daemon(node, rpc=comet.url)
    daemon.add(token, ALICE)
    (tx,) = comet.commit(token.transfer(BOB, ALICE, 2)).txs
    daemon.wait_records(1)
    wait_until(
        lambda: "record 1" in daemon.run("explain", tx.hash, status=None).stdout, "the index"
    )
    assert "no transaction with that hash" in daemon.run("explain", "AB" * 32, status=1).stderr
