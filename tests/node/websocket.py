"""One WebSocket client, with CometBFT's limits, pings and treatment of slow readers."""

import asyncio
import collections
import json
import struct
import time
from dataclasses import dataclass

from aiohttp import WSMsgType

from .encoding import go_json
from .methods import BadParams, RpcError, parse_query
from .port import Request
from .rpc import envelope, parse_error

OVERFLOW = "internal subscription event buffer is out of capacity"
FINAL = 0x80


@dataclass
class Subscription:
    identifier: object
    text: str
    conditions: list
    active: bool = True


def make_frame(first_byte, data):
    """aiohttp can neither fragment nor write without awaiting, so frames are made here."""
    if len(data) < 126:
        return struct.pack("!BB", first_byte, len(data)) + data
    if len(data) < 2**16:
        return struct.pack("!BBH", first_byte, 126, len(data)) + data
    return struct.pack("!BBQ", first_byte, 127, len(data)) + data


class Client:
    def __init__(self, feed, connection):
        self._feed, self._endpoint, self.connection = feed, feed.endpoint, connection
        self.subscriptions = {}
        self._written = 0
        self._message_ends = collections.deque()
        self._pings = collections.deque()
        self._heard = self._pinged = self._busy = time.monotonic()

    @property
    def reachable(self):
        return not (self.connection.silenced or self.connection.transport.is_closing())

    @property
    def unsent(self):
        """How many messages the kernel has not yet taken."""
        taken = self._written - self.connection.transport.get_write_buffer_size()
        while self._message_ends and self._message_ends[0] <= taken:
            self._message_ends.popleft()
        return len(self._message_ends)

    def _write(self, data):
        if self.reachable:
            self.connection.transport.write(data)
            self._written += len(data)
            self._message_ends.append(self._written)
            self._busy = time.monotonic()

    def send(self, message, fragment=None, binary=False):
        data = message.encode() if isinstance(message, str) else message
        size = fragment or self._endpoint.faults.fragment or len(data) or 1
        opcode, frames = WSMsgType.BINARY if binary else WSMsgType.TEXT, []
        for start in range(0, len(data) or 1, size):
            final = FINAL if start + size >= len(data) else 0
            frames.append(make_frame(final | opcode, data[start : start + size]))
            opcode = WSMsgType.CONTINUATION
        self._write(b"".join(frames))

    def forward(self, subscription, frame):
        limit = self._endpoint.faults.backlog
        if self.reachable and limit is not None and self.unsent >= limit:
            self.cancel(subscription, OVERFLOW)
        if subscription.active:
            self.send(frame)

    def cancel(self, subscription, reason, identifier=None):
        """The node forgets to forget the query, so it cannot be subscribed to again."""
        if subscription.active and reason:
            error = RpcError(
                f"subscription was canceled (reason: {reason})", -32000, "Server error"
            )
            self.send(go_json(envelope(identifier or subscription.identifier, error=error.error)))
        subscription.active = False

    def ping(self):
        pong = asyncio.get_running_loop().create_future()
        self._pinged = time.monotonic()
        self._pings.append((self._pinged, pong))
        self._write(make_frame(FINAL | WSMsgType.PING, b""))
        return pong

    async def run(self, socket):
        timers = asyncio.create_task(self._keep_time())
        try:
            async for message in socket:
                self._busy = time.monotonic()
                self._receive(message)
        finally:
            timers.cancel()

    async def _keep_time(self):
        while self.reachable:
            faults, now = self._endpoint.faults, time.monotonic()
            idle = faults.idle_timeout is not None and now - self._busy > faults.idle_timeout
            if idle or now - self._heard > faults.read_timeout:
                self.connection.transport.abort()
            elif now - self._pinged >= faults.ping_interval:
                self.ping()
            await asyncio.sleep(0.05)

    def _receive(self, message):
        if message.type == WSMsgType.PING:
            self._feed.client_pings += 1
            self._write(make_frame(FINAL | WSMsgType.PONG, bytes(message.data)))
        elif message.type == WSMsgType.PONG:
            self._heard = time.monotonic()
            self._note_pong()
        elif message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
            self._heard = time.monotonic()
            self._answer(message.data.encode() if isinstance(message.data, str) else message.data)

    def _note_pong(self):
        if self._pings:
            sent, pong = self._pings.popleft()
            self._feed.pongs.append(self._heard - sent)
            if not pong.done():
                pong.set_result(self._heard - sent)

    def _answer(self, body):
        request = Request("WS", "/websocket", body=body)
        self._endpoint.rpc.requests.append(request)
        try:
            message = json.loads(body)
            identifier, method = message.get("id"), message.get("method")
        except (ValueError, AttributeError) as error:
            self.send(go_json(parse_error(f"error unmarshaling request: {error}")))
            return
        request.calls = [(method, message.get("params"))]
        if identifier is None:
            return
        answer = go_json(self._outcome(identifier, method, message.get("params")))
        if method == "subscribe" and self._endpoint.faults.withhold_acks:
            self._feed.held.append(lambda: self.send(answer))
        else:
            self.send(answer)

    def _outcome(self, identifier, method, params):
        try:
            return envelope(identifier, result=self._call(identifier, method, params))
        except BadParams as failure:
            return envelope(identifier, error=RpcError(failure.reason).error)
        except RpcError as failure:
            return envelope(identifier, error=failure.error)

    def _call(self, identifier, method, params):
        if method not in ("subscribe", "unsubscribe", "unsubscribe_all"):
            return self._endpoint.methods.call(method, params)
        text = "".join(params) if isinstance(params, list) else (params or {}).get("query", "")
        if method == "subscribe":
            self._subscribe(identifier, text)
        else:
            self._unsubscribe(list(self.subscriptions) if method == "unsubscribe_all" else [text])
        return {}

    def _subscribe(self, identifier, text):
        faults = self._endpoint.faults
        clients = sum(bool(client.subscriptions) for client in self._feed.clients) + faults.indexer
        if clients >= faults.max_clients:
            raise RpcError(f"max_subscription_clients {faults.max_clients} reached")
        if len(self.subscriptions) >= faults.max_subscriptions:
            raise RpcError(f"max_subscriptions_per_client {faults.max_subscriptions} reached")
        conditions = parse_query(text, "failed to parse query: ")
        if text in self.subscriptions:
            raise RpcError("already subscribed")
        self.subscriptions[text] = Subscription(identifier, text, conditions)

    def _unsubscribe(self, texts):
        if not texts or not all(text in self.subscriptions for text in texts):
            raise RpcError("subscription not found")
        for text in texts:
            self.subscriptions.pop(text).active = False
