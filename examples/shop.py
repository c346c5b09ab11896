#!/usr/bin/python3
"""Marks an order paid when a payment names it in its memo. Receives a hook of snip52d.

Usage: shop.py DATABASE SECRET_FILE PORT. Needs the package standardwebhooks.
"""

import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from standardwebhooks import Webhook, WebhookVerificationError

LARGEST_BODY = 1 << 20
# Amounts are text, because they can pass SQLite's 64 bits.
SCHEMA = """
CREATE TABLE IF NOT EXISTS orders (memo TEXT PRIMARY KEY, account, contract, price TEXT, paid_by);
CREATE TABLE IF NOT EXISTS payments (id TEXT PRIMARY KEY, memo, account, contract, amount TEXT);
"""


def book(database: sqlite3.Connection, record: dict[str, Any]) -> None:
    """Keeps every payment, so that one which pays no order can be refunded."""
    memo = record.get("data", {}).get("memo", "").strip()
    order = [memo, record["account"], record["contract"]]
    amount = record["transfer"]["amount"]
    insert = "INSERT OR IGNORE INTO payments VALUES (?, ?, ?, ?, ?)"
    if not database.execute(insert, [record["id"], *order, amount]).rowcount:
        return  # It has come before.
    select = "SELECT price FROM orders WHERE (memo, account, contract, paid_by) IS (?, ?, ?, NULL)"
    row = database.execute(select, order).fetchone()
    if row and int(amount) >= int(row[0]):
        database.execute("UPDATE orders SET paid_by = ? WHERE memo = ?", [record["id"], memo])


def main(path: str, secret_file: str, port: str) -> None:
    database = sqlite3.connect(path)
    database.executescript(SCHEMA)
    webhook = Webhook(Path(secret_file).read_text(encoding="utf-8-sig").strip())

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            try:
                size = min(abs(int(self.headers.get("Content-Length", 0))), LARGEST_BODY)
                event = webhook.verify(self.rfile.read(size), dict(self.headers))
            except (WebhookVerificationError, ValueError):
                self.send_error(401)
                return
            if event["type"] == "payment.received":
                with database:
                    book(database, event["data"])
            # Only after the commit. Without this answer, snip52d sends the payment again.
            self.send_response(204)
            self.end_headers()

    HTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 4 else sys.exit(__doc__)
