"""The D-Bus interface: its methods, errors, properties and signals."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from jeepney import DBusAddress, DBusErrorResponse, Properties

from harness import LISTENER, ROOT, exact_change, plain, wait_until
from node import ALICE, BOB, CAROL, Contract, Notifier, Token, address

NAME = LISTENER.bus_name
PROPERTIES = Properties(LISTENER).props_if


@pytest.fixture
def daemon(bus, daemon):
    bus.wait_owner()
    return daemon


def add(bus, contract, account, name="", key=None, **options):
    key = contract.viewing_key(account) if key is None else key
    (watch,) = bus.call("AddWatch", "ssssa{sv}", name, str(contract), str(account), key, options)
    return plain(watch)


def add_permit(bus, contract, text, **options):
    return plain(bus.call("AddWatchWithPermit", "sssa{sv}", "", str(contract), text, options)[0])


def page(bus, method="GetRecords", selector="", after=0, limit=0):
    records, more = bus.call(method, "stu", selector, after, limit)
    return plain(records), more


def seqs(bus, *arguments, **options):
    records, more = page(bus, *arguments, **options)
    return [record["seq"] for record in records], more


def properties(bus):
    return plain(bus.call("GetAll", "s", NAME, to=PROPERTIES)[0])


def refusal(call, *arguments, **options):
    """The last part of the error's name, and its message."""
    with pytest.raises(DBusErrorResponse) as raised:
        call(*arguments, **options)
    prefix, _, kind = raised.value.name.rpartition(".")
    assert prefix == f"{NAME}.Error"
    return kind, raised.value.data[0]


def test_the_installed_xml_describes_the_live_object(bus, daemon):
    def shape(element):
        return element.tag, element.attrib, [shape(child) for child in element]

    def interface(xml):
        return shape(ElementTree.fromstring(xml).find(f"interface[@name='{NAME}']"))

    live = DBusAddress(LISTENER.object_path, NAME, "org.freedesktop.DBus.Introspectable")
    installed = (ROOT / f"dbus/{NAME}.xml").read_text()
    assert interface(bus.call("Introspect", to=live)[0]) == interface(installed)


def test_the_manual_names_every_member():
    manual = (ROOT / f"man/{NAME}.5.scd").read_text()
    members = ElementTree.parse(ROOT / f"dbus/{NAME}.xml").find("interface")
    assert [m.get("name") for m in members if f"*{m.get('name')}*" not in manual] == []


def test_a_signal_carries_the_record_with_its_types(bus, chain, token, daemon):
    signals = bus.listen()
    add(bus, token, ALICE, "savings")
    daemon.wait_live()
    chain.send(token.transfer(BOB, ALICE, 1_250_000))
    ((watch, record),) = signals.wait(1)
    assert (watch, [plain(record)]) == ("savings", daemon.history())
    types = {key: signature for key, (signature, _) in record.items() if signature != "s"}
    assert types == {"seq": "t", "height": "t", "data": "a{sv}", "transfer": "a{sv}"}
    assert record["transfer"][1] == {
        "direction": ("s", "in"),
        "amount": ("s", "1250000"),
        "exact": ("b", True),
        "symbol": ("s", "sSCRT"),
        "decimals": ("t", 6),
        "payment": ("b", True),
    }


def test_a_possible_record_has_its_chance_as_a_double(bus, chain, token, daemon):
    signals = bus.listen()
    daemon.watch(token, ALICE)
    crowd = [(address(f"stranger {n}"), 1) for n in range(100)]
    chain.send(token.batch_transfer(BOB, [*crowd, (ALICE, 1)]))
    ((_, record),) = signals.wait(1)
    assert record["chance"] == ("d", daemon.history()[0]["chance"])


def test_text_that_dbus_cannot_carry_does_not_lose_the_signal(bus, chain, messenger, daemon):
    signals = bus.listen()
    daemon.watch(messenger, ALICE, "chat")
    chain.send(messenger.message(BOB, ALICE, "a\0b\uffffc\ufdd0d\U0010fffe\n\u202eé"))
    ((_, record),) = signals.wait(1)
    assert plain(record)["data"]["message"] == "a\ufffdb\ufffdc\ufffdd\ufffd\n\u202eé"
    assert page(bus) == ([plain(record)], False)


def test_deep_data_does_not_cost_the_connection(bus, chain, daemon):
    contract = Notifier(chain, [{"channel": "c", "mode": "txhash", "cddl": "c=[v:any]"}])
    signals = bus.listen()
    daemon.watch(contract, ALICE, "deep")
    value = 1
    for _ in range(70):
        value = {"k": value}
        chain.send(contract.notify(BOB, ALICE, "c", [value]))
    assert [plain(record)["seq"] for _, record in signals.wait(70)] == list(range(1, 71))
    assert seqs(bus) == (list(range(1, 71)), False)


def test_options_choose_the_channels_and_the_start(bus, chain, token, daemon):
    first = chain.send(token.transfer(BOB, ALICE, 5))
    chain.send(token.transfer(ALICE, BOB, 6))
    watch = add(bus, token, ALICE, channels=("as", ["recvd"]), since=("t", first.height))
    assert (watch["name"], watch["channels"]) == ("sSCRT", ["recvd"])
    daemon.wait_caught_up()
    assert [record["txhash"] for record in page(bus)[0]] == [first.hash]


def test_a_permit_is_json_text_as_people_save_it(bus, token, daemon):
    text = json.dumps(ALICE.permit(token), indent=2).replace("\n", "\r\n")
    watch = add_permit(bus, token, f"\ufeff{text}\r\n")
    assert (watch["account"], watch["credential"]) == (ALICE, "permit")


def test_nothing_returns_a_credential(bus, token, daemon):
    permit = BOB.permit(token)
    secrets = token.viewing_key(ALICE), permit["signature"]["signature"]
    answers = [
        add(bus, token, ALICE, "savings"),
        add_permit(bus, token, json.dumps(permit)),
        refusal(add_permit, bus, token, f"{{{secrets[0]}"),
        bus.call("ListWatches", "su", "", 0),
        bus.call("GetStatus"),
    ]
    assert not [secret for secret in secrets if secret[:12] in repr(answers) + daemon.log]


def test_each_failure_to_add_has_its_name(bus, chain, node, token, daemon):
    add(bus, token, ALICE, "savings")
    refusals = [
        ("Exists", refusal(add, bus, token, ALICE, "again")),
        ("Exists", refusal(add, bus, token, BOB, "savings")),
        ("Rejected", refusal(add, bus, token, BOB, key="wrong")),
        ("Unsupported", refusal(add, bus, Contract(chain), BOB, "plain", key="any")),
        ("Invalid", refusal(add, bus, token, BOB[:-1], key="any")),
        ("Invalid", refusal(add, bus, token, BOB, key="")),
        ("Invalid", refusal(add, bus, token, BOB, purge=("s", "yes"))),
        ("Invalid", refusal(add, bus, token, BOB, since=("d", 1.5))),
        ("Invalid", refusal(add, bus, token, BOB, since=("t", 2**64 - 1))),
        ("Invalid", refusal(add, bus, token, BOB, channels=("s", "recvd"))),
        ("Invalid", refusal(add_permit, bus, token, "{")),
        ("Invalid", refusal(add_permit, bus, token, " " * 2**20 + "{}")),
    ]
    chain.rotate_io_key()
    refusals.append(("Untrusted", refusal(add, bus, token, BOB, "bob")))
    node.lcd.stop()
    refusals.append(("Unavailable", refusal(add, bus, Token(chain), BOB, "bob")))
    assert [kind for _, (kind, _) in refusals] == [kind for kind, _ in refusals], refusals
    assert len(bus.call("ListWatches", "su", "", 0)[0]) == 1


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        ("NotFound", ("RemoveWatch", "s", "nobody")),
        ("NotFound", ("Mute", "s", "nobody")),
        ("NotFound", ("Unmute", "s", "nobody")),
        ("NotFound", ("Reconcile", "ss", "nobody", "")),
        ("NotFound", ("GetRecords", "stu", "", 1, 0)),
        ("NotFound", ("Acknowledge", "sat", "wallet", [1])),
        ("Invalid", ("RemoveWatch", "s", "")),
        ("Invalid", ("GetRecords", "stu", "", 2**64 - 1, 0)),
        ("Invalid", ("GetUnacknowledged", "stu", "", 0, 0)),
        ("Invalid", ("Acknowledge", "sat", "wallet", [1] * 100_001)),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_bad_arguments_get_a_named_error(bus, daemon, kind, call):
    assert refusal(bus.call, *call)[0] == kind


def test_a_slow_add_is_answered_in_time_and_goes_on(bus, home, node, token, daemon):
    changes = bus.listen("WatchChanged")
    node.faults.lcd.delay = 8
    call = ("call", NAME, LISTENER.object_path, NAME, "AddWatch", "ssssa{sv}")
    arguments = ("", token, ALICE, token.viewing_key(ALICE), 0)
    assert "the work goes on" in home.run("busctl", "--user", *call, *arguments, status=1).stderr
    node.heal()
    assert changes.wait(1) == [("sSCRT", "added")]


def test_a_call_in_progress_is_answered_when_the_daemon_stops(bus, node, token, daemon):
    node.faults.lcd.hang = True
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(refusal, add, bus, token, ALICE)
        wait_until(lambda: node.lcd.connections, "a query")
        daemon.stop()
        assert outcome.result()[0] == "Unavailable"


def test_watches_are_listed_muted_and_removed(bus, token, daemon):
    changes = bus.listen("WatchChanged")
    for name, account in (("c", CAROL), ("a", ALICE), ("b", BOB)):
        add(bus, token, account, name)
    bus.call("Mute", "s", "b")
    first, after = bus.call("ListWatches", "su", "", 2)
    rest, end = bus.call("ListWatches", "su", after, 2)
    listed = [(watch["name"], watch["muted"]) for watch in plain(first + rest)]
    assert (listed, end) == ([("a", False), ("b", True), ("c", False)], "")
    bus.call("Unmute", "s", "b")
    bus.call("RemoveWatch", "s", "a")
    assert [(w["name"], w["muted"]) for w in plain(bus.call("ListWatches", "su", "", 0)[0])] == [
        ("b", False),
        ("c", False),
    ]
    added = [(name, "added") for name in "cab"]
    assert changes.wait(6) == [*added, ("b", "changed"), ("b", "changed"), ("a", "removed")]


def test_records_are_paged_and_acknowledged(bus, chain, token, daemon):
    daemon.watch(token, ALICE, "alice")
    daemon.watch(token, CAROL, "carol")
    chain.commit(*(token.transfer(BOB, to, 1) for to in (ALICE, CAROL, ALICE, CAROL, ALICE)))
    records = daemon.wait_records(5)
    assert page(bus) == (records, False)
    assert seqs(bus, limit=2) == ([1, 2], True)
    assert seqs(bus, after=3, limit=2) == ([4, 5], False)
    assert seqs(bus, after=5) == ([], False)
    assert seqs(bus, selector="carol") == ([2, 4], False)
    assert bus.call("Acknowledge", "sat", "wallet", [4, 1]) == (2,)
    assert seqs(bus, "GetUnacknowledged", "wallet") == ([2, 3, 5], False)
    assert seqs(bus, "GetUnacknowledged", "wallet", after=2, limit=1) == ([3], True)
    assert seqs(bus, "GetUnacknowledged", "other") == ([1, 2, 3, 4, 5], False)


def test_reconcile_signals_what_it_appends(bus, chain, token, daemon):
    signals = bus.listen()
    daemon.watch(token, ALICE)
    chain.send(token.deposit(ALICE, 7))
    daemon.wait_caught_up()
    outcome = plain(bus.call("Reconcile", "ss", "sSCRT", "")[0])
    assert (outcome["appended"], len(outcome["transfers"])) == (1, 1)
    assert exact_change([plain(record) for _, record in signals.wait(1)]) == 7


def test_properties_follow_the_daemon(bus, chain, token, daemon):
    changes = bus.listen("PropertiesChanged", PROPERTIES.interface)

    def told():
        return {key: value for body in changes.bodies for key, value in plain(body[1]).items()}

    version = daemon.status()["version"]
    initial = {"State": "idle", "LastSeq": 0, "ChainId": chain.chain_id, "Version": version}
    assert properties(bus) == initial
    daemon.watch(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, 5))
    wait_until(lambda: told() == {"State": "live", "LastSeq": 1}, told)
    assert properties(bus) == initial | told()
    assert plain(bus.call("GetStatus")[0])["last_seq"] == 1


def test_a_restart_repeats_no_signal(bus, chain, token, daemon):
    signals = bus.listen()
    daemon.watch(token, ALICE)
    chain.send(token.transfer(BOB, ALICE, 1))
    signals.wait(1)
    daemon.stop()
    chain.send(token.transfer(BOB, ALICE, 2))
    daemon.start()
    assert [plain(record)["seq"] for _, record in signals.wait(2)] == [1, 2]


def test_a_stalled_bus_delays_nothing_and_loses_nothing(bus, chain, daemon):
    contract = Notifier(chain, [{"channel": "c", "mode": "txhash", "cddl": "c=[text:tstr]"}])
    signals = bus.listen()
    daemon.watch(contract, ALICE, "bulk")
    changes, follower = bus.listen("WatchChanged"), daemon.follow("--after", "0")
    bus.process.popen.send_signal(signal.SIGSTOP)
    # More than the 16 MiB that the socket to the bus may hold.
    for _ in range(40):
        chain.commit(*(contract.notify(BOB, ALICE, "c", ["x" * 8000]) for _ in range(25)))
    wait_until(lambda: daemon.status()["last_seq"] == 1000, "every record")
    follower.wait(1000)
    with daemon.connect() as client:
        for method in ("mute", "unmute") * 600:
            client.send({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": "bulk"}})
            assert "result" in client.receive()
    bus.process.popen.send_signal(signal.SIGCONT)
    assert [record["seq"][1] for _, record in signals.wait(1000)] == list(range(1, 1001))
    wait_until(lambda: ("", "changed") in changes.bodies, "the call to list watches again")
    assert len(changes.bodies) < 1200
    numbers, more = seqs(bus)
    assert more
    assert 0 < len(numbers) < 100


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_the_daemon_outlives_the_bus(bus, chain, token, daemon, fate):
    daemon.watch(token, ALICE)
    bus.process.popen.send_signal(fate)
    chain.send(token.transfer(BOB, ALICE, 1))
    daemon.settled(ALICE)
    daemon.restart()
    chain.send(token.transfer(BOB, ALICE, 2))
    assert len(daemon.settled(ALICE)) == 2


def test_a_second_daemon_runs_without_the_name(bus, node, token, daemon, make_daemon):
    second = make_daemon(node, start=False, new_home=True)
    second.env["DBUS_SESSION_BUS_ADDRESS"] = bus.address
    second.start().watch(token, ALICE)
    assert "has the name" in second.log
    assert bus.call("ListWatches", "su", "", 0) == ([], "")


def test_records_are_found_by_watch_account_and_acknowledgement(bus, chain, token, daemon):
    def found(after=0, limit=0, **given):
        typed = {key: ("b" if isinstance(v, bool) else "s", v) for key, v in given.items()}
        records, more = bus.call("FindRecords", "a{sv}tu", typed, after, limit)
        return [record["seq"] for record in plain(records)], more

    other = Token(chain, "OTHER")
    daemon.watch(token, ALICE, "a")
    daemon.watch(other, ALICE, "b")
    daemon.watch(token, CAROL, "c")
    for contract, account in [(token, ALICE), (other, ALICE), (token, CAROL), (token, ALICE)]:
        chain.send(contract.transfer(BOB, account, 1))
    daemon.wait_records(4)
    bus.call("Acknowledge", "sat", "wallet", [1, 3])
    assert found(account=ALICE.upper()) == ([1, 2, 4], False)
    assert found(account=str(ALICE), after=1, limit=1) == ([2], True)
    assert found(account=str(BOB)) == ([], False)
    assert found(account=str(ALICE), consumer="wallet") == ([2, 4], False)
    assert found(watch="a", consumer="wallet", acknowledged=False) == ([4], False)
    assert found(consumer="wallet", acknowledged=True) == ([1, 3], False)
    assert [record["seq"] for record in daemon.history("--account", CAROL)] == [3]
    for wrong in ({"account": "secret1"}, {"acknowledged": True}, {"colour": "red"}):
        assert refusal(found, **wrong)[0] == "Invalid"


def test_a_trouble_is_signalled_with_its_code(bus, chain, node, token, make_daemon):
    signals = bus.listen("WatchTrouble")
    daemon = make_daemon(node, refresh_interval="1s")
    daemon.watch(token, ALICE, "savings")
    daemon.run("mute", "savings")
    chain.send(token.set_viewing_key(ALICE, "another"))
    ((name, code, problem, advice),) = signals.wait(1)
    assert (name, code) == ("savings", "rejected")
    assert "viewing key" in problem
    assert "snip52ctl add" in advice
    daemon.run("unmute", "savings")
    daemon.add(token, ALICE, "savings", key="another")
    node.lcd.stop()
    assert [body[1] for body in signals.wait(2)] == ["rejected", "failing"]
