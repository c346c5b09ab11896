"""A TCP relay on loopback with a phone's bandwidth and delay."""

import asyncio
import contextlib
import functools
import time

from node.loop import on_loop

SEGMENT = 1400


class SlowLink:
    """`url` leads to `port`. All connections share the bandwidth of each direction."""

    def __init__(self, port, bits_per_second, round_trip):
        self._rate, self._delay = bits_per_second / 8, round_trip / 2
        self._free_at = {"up": 0.0, "down": 0.0}
        self._servers = []
        self.carried = 0  # bytes, in both directions
        self.url = self.url_to(port)

    @on_loop
    async def url_to(self, port):
        """Puts another port behind the same link."""
        server = await asyncio.start_server(functools.partial(self._serve, port), "127.0.0.1", 0)
        self._servers.append(server)
        return port.url.replace(f":{port.number}", f":{server.sockets[0].getsockname()[1]}")

    @on_loop
    def close(self):
        for server in self._servers:
            server.close()

    async def _serve(self, port, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port.number)
        await asyncio.gather(
            self._carry(reader, far_writer, "up"), self._carry(far_reader, writer, "down")
        )

    async def _carry(self, reader, writer, direction):
        later = asyncio.get_running_loop().call_later
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(SEGMENT):
                self.carried += len(data)
                start = max(self._free_at[direction], time.monotonic())
                self._free_at[direction] = start + len(data) / self._rate
                await asyncio.sleep(self._free_at[direction] - time.monotonic())
                later(self._delay, writer.write, data)
        later(self._delay, writer.close)
