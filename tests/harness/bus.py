"""A private session bus, and clients of it."""

import contextlib
import threading

from jeepney import DBusAddress, HeaderFields, MatchRule, MessageType, new_method_call
from jeepney.bus_messages import message_bus
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from .waiting import PATIENCE, wait_count, wait_until

LISTENER = DBusAddress("/org/snip52/Listener1", "org.snip52.Listener1", "org.snip52.Listener1")

# With no service folder, nothing of the machine's can be activated.
_CONFIGURATION = """<busconfig>
  <type>session</type>
  <listen>{address}</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow send_destination="*" eavesdrop="true"/>
    <allow eavesdrop="true"/>
    <allow own="*"/>
  </policy>
</busconfig>
"""


def plain(value):
    """A message's value without the signatures of its variants."""
    match value:
        case (str(), content) if isinstance(value, tuple):
            return plain(content)
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list():
            return [plain(item) for item in value]
    return value


class Peer:
    """A connection whose messages go to `handle`, on a thread of its own."""

    def __init__(self, bus, greeting):
        self.connection = open_dbus_connection(bus.address)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self.connection.send(greeting)
        # Reading by hand, since send_and_get_reply drops whatever else arrives meanwhile.
        while (message := self.connection.receive(timeout=PATIENCE)).header.message_type in (
            MessageType.signal,
            MessageType.method_call,
        ):
            self.handle(message)
        unwrap_msg(message)
        self._thread.start()
        bus.peers.append(self)

    def handle(self, message):
        raise NotImplementedError

    def _serve(self):
        with contextlib.suppress(ConnectionError), self.connection:
            while not self._closing.is_set():
                with contextlib.suppress(TimeoutError):
                    self.handle(self.connection.receive(timeout=0.05))

    def close(self):
        self._closing.set()
        self._thread.join()


class Signals(Peer):
    """Collects the bodies of one signal."""

    def __init__(self, bus, member, interface):
        self.bodies = []
        self._rule = MatchRule(type="signal", interface=interface, member=member)
        super().__init__(bus, message_bus.AddMatch(self._rule))

    def handle(self, message):
        if self._rule.matches(message):
            self.bodies.append(message.body)

    def wait(self, count):
        return wait_count(lambda: self.bodies, count, "signals")


def member_of(message):
    return message.header.fields.get(HeaderFields.member)


class Bus:
    """A real dbus-daemon. Processes that start in the home afterwards use it."""

    def __init__(self, home):
        path = home.root / "bus"
        self.address, self.peers = f"unix:path={path}", []
        configuration = home.write("bus.conf", _CONFIGURATION.format(address=self.address))
        options = ("--nofork", "--print-address", f"--config-file={configuration}")
        self.process = home.spawn("dbus-daemon", *options)
        wait_until(lambda: self.address in self.process.log, lambda: f"a bus: {self.process.log}")
        home.env["DBUS_SESSION_BUS_ADDRESS"] = self.address

    def _ask(self, message):
        with open_dbus_connection(self.address) as connection:
            return unwrap_msg(connection.send_and_get_reply(message, timeout=PATIENCE))

    def call(self, method, signature=None, *arguments, to=LISTENER):
        """The reply's body. Raises jeepney.DBusErrorResponse."""
        return self._ask(new_method_call(to, method, signature, arguments))

    def has_owner(self, name):
        return self._ask(message_bus.NameHasOwner(name))[0]

    def wait_owner(self, name=LISTENER.bus_name):
        wait_until(lambda: self.has_owner(name), f"an owner of {name}")

    def listen(self, member="Notification", interface=LISTENER.interface):
        return Signals(self, member, interface)

    def close(self):
        for peer in self.peers:
            peer.close()
        self.process.stop()
