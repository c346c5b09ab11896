"""One HTTP port: its connections, its request log and the faults of a proxy before it."""

import asyncio
import socket
import struct
import time
from dataclasses import dataclass, field

from aiohttp import web

from .encoding import b64, go_json
from .loop import on_loop

WEB_PAGE = b"<!DOCTYPE html>\n<html><head><title>Error</title></head><body>nginx</body></html>\n"


@dataclass
class Request:
    """A log entry. `verb` is "WS" for a message on a WebSocket."""

    verb: str
    path: str
    arguments: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    calls: list = field(default_factory=list)  # (method, params) of JSON-RPC
    plaintext: bytes | None = None  # an LCD query as the enclave sees it
    status: int | None = None
    time: float = field(default_factory=time.monotonic)


@dataclass
class Reply:
    body: bytes
    status: int = 200
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)


def json_reply(value, status=200):
    return Reply(go_json(value), status)


def text_reply(text, status):
    return Reply(text.encode() + b"\n", status, "text/plain")


def reserve_port(host):
    """A socket that keeps a port from other tests, and that a server can listen beside."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind((host, 0))
    return reservation


class Connection(asyncio.Protocol):
    """Stands between a socket and aiohttp, so that it can be cut or silenced."""

    def __init__(self, port, handler):
        self._port, self._handler = port, handler
        self.transport, self.silenced = None, False

    def connection_made(self, transport):
        self.transport = transport
        self._port.connections[transport] = self
        self._port.accepted.append(time.monotonic())
        self._handler.connection_made(transport)
        if self._port.faults.refuse_connections > 0:
            self._port.faults.refuse_connections -= 1
            self.reset()

    def connection_lost(self, error):
        self._port.connections.pop(self.transport, None)
        self._handler.connection_lost(error)

    def data_received(self, data):
        if not self.silenced:
            self._handler.data_received(data)

    def pause_writing(self):
        self._handler.pause_writing()

    def resume_writing(self):
        self._handler.resume_writing()

    def reset(self):
        if raw := self.transport.get_extra_info("socket"):
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.transport.abort()


class Port:
    """A subclass supplies `faults` and `answer`."""

    def __init__(self, endpoint):
        self.endpoint = endpoint
        self.requests, self.accepted, self.connections = [], [], {}
        self._listener = None
        self._reservation = reserve_port(endpoint.host)
        self.number = self._reservation.getsockname()[1]

    @property
    def url(self):
        endpoint = self.endpoint
        scheme = "https" if endpoint.tls else "http"
        user = f"{endpoint.auth}@" if endpoint.auth else ""
        return f"{scheme}://{user}{endpoint.host}:{self.number}{endpoint.prefix}"

    @on_loop
    async def start(self):
        if self._listener:
            return
        server = web.Server(self._handle, access_log=None, max_line_size=2**20)
        self._listener = await asyncio.get_running_loop().create_server(
            lambda: Connection(self, server()),
            self.endpoint.host,
            self.number,
            ssl=self.endpoint.tls,
        )

    @on_loop
    async def stop(self):
        """Closes every connection and refuses new ones, until start."""
        if listener := self._listener:
            self._listener = None
            for each in listener.sockets:
                asyncio.get_running_loop().remove_reader(each.fileno())
            # A connection that was just accepted needs these turns to get its transport.
            for _ in range(3):
                await asyncio.sleep(0)
            listener.close()
        for transport in list(self.connections):
            transport.abort()

    def close(self):
        self.stop()
        self._reservation.close()

    @on_loop
    def cut(self):
        """Closes the open connections, with no WebSocket close frame."""
        for transport in list(self.connections):
            transport.close()

    @on_loop
    def reset(self):
        for connection in list(self.connections.values()):
            connection.reset()

    @on_loop
    def black_hole(self):
        """The open connections stay open and carry nothing more. New ones work."""
        for connection in self.connections.values():
            connection.silenced = True

    async def _handle(self, http):
        try:
            body = await http.content.read()
        except ConnectionError:
            return web.Response(status=400)
        request = Request(http.method, http.path, dict(http.query), dict(http.headers), body)
        self.describe(request)
        self.requests.append(request)
        await self._stall(http)
        reply = self._from_proxy(request)
        if reply is None:
            reply = await self.answer(
                request.path.removeprefix(self.endpoint.prefix), request, http
            )
        if not isinstance(reply, Reply):
            return reply
        if self.faults.rewrite:
            reply = self.faults.rewrite(request, reply)
        request.status = reply.status
        headers = {"Content-Type": reply.content_type, **reply.headers}
        return web.Response(body=reply.body, status=reply.status, headers=headers)

    def describe(self, request):
        """Adds to a log entry what only this kind of port can read."""

    async def _stall(self, http):
        if self.faults.delay:
            await asyncio.sleep(self.faults.delay)
        while self.faults.hang and http.transport in self.connections:
            await asyncio.sleep(0.02)

    def _from_proxy(self, request):
        faults, auth = self.faults, self.endpoint.auth
        given = {name.lower(): value for name, value in request.headers.items()}
        if auth and given.get("authorization") != "Basic " + b64(auth.encode()):
            return Reply(WEB_PAGE, 401, "text/html", {"WWW-Authenticate": 'Basic realm="node"'})
        if not (request.path + "/").startswith(self.endpoint.prefix + "/"):
            return Reply(WEB_PAGE, 404, "text/html")
        if faults.html:
            return Reply(WEB_PAGE, faults.html, "text/html")
        if faults.rate_limited > 0:
            faults.rate_limited -= 1
            headers = {"Retry-After": str(faults.retry_after)} if faults.retry_after else {}
            return Reply(WEB_PAGE, 429, "text/html", headers)
        return faults.intercept(request) if faults.intercept else None
