"""The metrics and the alert rules, under Prometheus's own promtool."""

import re
from pathlib import Path

from harness import ROOT, wait_until
from harness.receiver import Receiver, add_hook
from node import ALICE, BOB

RULES = ROOT / "conf/snip52d.rules.yml"


def test_the_rules_pass_their_unit_tests(home, promtool):
    home.run(promtool, "check", "rules", RULES)
    home.run(promtool, "test", "rules", Path(__file__).with_name("rules_test.yml"))


def test_the_metrics_are_valid_and_hold_all_that_the_rules_use(
    home, chain, node, token, promtool, make_daemon
):
    daemon = make_daemon(node, start=False, lcd=[node.lcd.url, node.lcd.url + "/spare"])
    with Receiver() as receiver:
        add_hook(daemon, receiver.url)
        daemon.start().watch(token, ALICE)
        daemon.run("ack", "--consumer", 'odd "\\ né', "f" * 64)
        chain.send(token.transfer(BOB, ALICE, 1))
        wait_until(lambda: receiver.accepted)
    running = daemon.run("metrics").stdout
    daemon.stop()
    for text in (running, daemon.run("metrics").stdout):
        result = home.run(promtool, "check", "metrics", input=text)
        assert result.stdout + result.stderr == ""
    series = [line.rpartition(" ")[0] for line in running.splitlines() if line[0] != "#"]
    assert len(series) == len(set(series))
    used = set(re.findall(r"snip52d_\w+", RULES.read_text()))
    assert used <= {each.partition("{")[0] for each in series}
