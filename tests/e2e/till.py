"""What the tests of the books share: a payment script's view, and the truth to hold it against."""

from collections import Counter

from node import ALICE, address

PLENTY = 10**30
CROWD = [address(f"stranger {number}") for number in range(16)]


def overfull(token, sender, *amounts, memo=None):
    """A batch whose packets all go to strangers, so that Alice is in the filter alone."""
    actions = [(each, 1) for each in CROWD] + [(ALICE, amount, memo) for amount in amounts]
    return token.batch_transfer(sender, actions)


def moved(token, account=ALICE):
    """The truth, by height and direction."""
    sums = Counter()
    for move in token.movements(account):
        move = move if isinstance(move, dict) else vars(move)
        sums[move["height"], "in"] += int(move["amount"]) * (move["recipient"] == account)
        sums[move["height"], "out"] += int(move["amount"]) * (move["owner"] == account)
    return +sums


def exact(records):
    return [record for record in records if record.get("transfer", {}).get("exact")]


def credited(records):
    sums = Counter()
    for record in exact(records):
        sums[record["height"], record["transfer"]["direction"]] += int(record["transfer"]["amount"])
    return +sums


def open_doubts(records):
    """The records that leave a payment script asking for a reconcile."""
    resolved = {each for record in records for each in record.get("resolves", [])}

    def is_doubt(record):
        transfer = record.get("transfer")
        if transfer:
            return not transfer["exact"] and not transfer.get("reconciled")
        return record["kind"] == "possible"

    return [record for record in records if is_doubt(record) and record["id"] not in resolved]


class Script:
    """Keyed on `id`, it keeps the first exact record that it sees, through any number of stores."""

    def __init__(self):
        self.records = {}

    def read(self, daemon):
        for record in exact(daemon.history()):
            self.records.setdefault(record["id"], record)

    def sums(self, account=ALICE):
        return credited(r for r in self.records.values() if r["account"] == account)


def history_queries(node):
    """Those for a balance too."""
    queries = [query.get("with_permit", {}).get("query", query) for query in node.lcd.queries()]
    return [query for query in queries if {"transaction_history", "balance"} & query.keys()]
