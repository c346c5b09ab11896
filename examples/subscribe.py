#!/usr/bin/python3
"""Prints each record once, those that arrived while it was not running included.

Usage: subscribe.py [CONSUMER]. Needs PyGObject (python3-gi).
"""

import sys

from gi.repository import Gio, GLib

NAME = "org.snip52.Listener1"
PATH = "/org/snip52/Listener1"
CONSUMER = sys.argv[1] if len(sys.argv) > 1 else "example"


def catch_up(listener: Gio.DBusProxy, *_: object) -> None:
    more = listener.get_name_owner() is not None
    try:
        while more:
            records, more = listener.GetUnacknowledged("(stu)", CONSUMER, 0, 100)
            for record in records:
                # A crash before Acknowledge brings the record back, so key real work on its id.
                print(record["seq"], record["watch"], record["summary"], flush=True)
            if records:
                listener.Acknowledge("(sat)", CONSUMER, [record["seq"] for record in records])
    except GLib.Error as error:
        print(error.message, file=sys.stderr)


def main() -> None:
    listener = Gio.DBusProxy.new_for_bus_sync(
        Gio.BusType.SESSION, Gio.DBusProxyFlags.NONE, None, NAME, PATH, NAME, None
    )
    # Subscribe first and read second, so that no record falls between the two.
    listener.connect("g-properties-changed", catch_up)  # LastSeq has moved
    listener.connect("notify::g-name-owner", catch_up)  # the daemon has restarted
    catch_up(listener)
    GLib.MainLoop().run()


if __name__ == "__main__":
    main()
