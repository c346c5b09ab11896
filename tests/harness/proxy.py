"""A SOCKS5 or HTTP proxy on loopback. Whatever the name, it connects to that port of 127.0.0.1."""

import asyncio
import contextlib
from urllib.parse import quote, urlsplit

from node.encoding import b64
from node.loop import on_loop
from node.port import reserve_port


async def _counted(reader):
    return await reader.readexactly((await reader.readexactly(1))[0])


async def _copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(ConnectionError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


class Proxy:
    """`scheme` is "socks5h" or "http", and `auth` like "user:word". `targets` has (host, port)."""

    def __init__(self, scheme, auth=None):
        self.auth, self.targets = auth, []
        self._greet = {"socks5h": self._greet_socks, "http": self._greet_http}[scheme]
        self._reservation = reserve_port("127.0.0.1")
        self._server, self._clients = None, set()
        self.address = "{}:{}".format(*self._reservation.getsockname())
        self.url = f"{scheme}://{quote(auth, ':') + '@' if auth else ''}{self.address}"
        self.start()

    @on_loop
    async def start(self):
        self._server = await asyncio.start_server(self._serve, *self._reservation.getsockname())

    @on_loop
    def stop(self):
        self._server.close()
        for client in self._clients:
            client.close()

    def close(self):
        self.stop()
        self._reservation.close()

    async def _serve(self, reader, writer):
        self._clients.add(writer)
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            host, port, answer, first_bytes = await self._greet(reader, writer)
            self.targets.append((host, port))
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(answer)
            far_writer.write(first_bytes)
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        self._clients.remove(writer)

    async def _greet_socks(self, reader, writer):
        await reader.readexactly(1)
        await _counted(reader)
        writer.write(b"\5\2" if self.auth else b"\5\0")
        if self.auth:
            await reader.readexactly(1)
            if b":".join([await _counted(reader), await _counted(reader)]) != self.auth.encode():
                writer.write(b"\1\1")
                raise PermissionError
            writer.write(b"\1\0")
        by_name = (await reader.readexactly(4))[3] == 3
        host = (await _counted(reader)).decode() if by_name else (await reader.readexactly(4)).hex()
        port = int.from_bytes(await reader.readexactly(2), "big")
        return host, port, b"\5\0\0\1" + bytes(6), b""

    async def _greet_http(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if self.auth and b64(self.auth.encode()).encode() not in head:
            writer.write(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n")
            raise PermissionError
        verb, target, _ = head.decode().split(" ", 2)
        if verb == "CONNECT":
            url = urlsplit(f"//{target}")
            return url.hostname, url.port, b"HTTP/1.1 200 OK\r\n\r\n", b""
        # The client's next request may be for another host, so this one ends the connection.
        url = urlsplit(target)
        head = head.replace(f"http://{url.netloc}".encode(), b"", 1)
        return url.hostname, url.port, b"", head[:-2] + b"Connection: close\r\n\r\n"
