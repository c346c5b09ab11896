"""Comparing the daemon's records with what the chain owes."""

import base64
from collections import Counter


def _of_notice(notice):
    raw = None if notice.plaintext is None else base64.b64encode(notice.plaintext).decode()
    place = (notice.height, notice.txhash, notice.contract, notice.account, notice.channel)
    return *place, notice.mode, notice.kind, raw


def _of_record(record):
    names = ("height", "txhash", "contract", "account", "channel", "mode", "kind")
    raw = record.get("raw", "") if record["kind"] == "notification" else None
    return *(record[name] for name in names), raw


def assert_delivered(records, notices):
    """The `notification` and `possible` records are exactly the notices, each once."""
    got = Counter(_of_record(r) for r in records if r["kind"] in ("notification", "possible"))
    owed = Counter(map(_of_notice, notices))
    missing, surplus = list((owed - got).elements()), list((got - owed).elements())
    assert not missing, f"{len(missing)} missing, first {missing[:3]}; surplus {surplus[:3]}"
    assert not surplus, f"{len(surplus)} surplus, first {surplus[:3]}"
    assert len({record["id"] for record in records}) == len(records), "an id is repeated"


def exact_change(records):
    """What a payment script would credit, less what it would debit."""
    exact = [r["transfer"] for r in records if r.get("transfer", {}).get("exact")]
    return sum(int(t["amount"]) * {"in": 1, "out": -1}[t["direction"]] for t in exact)
