"""A TCP relay on loopback with a phone's bandwidth and delay."""

import asyncio
import contextlib
import time

from node.loop import on_loop

SEGMENT = 1400


class SlowLink:
    """`url` leads to `port`. All connections share the bandwidth of each direction."""

    def __init__(self, port, bits_per_second, round_trip):
        self._port, self._rate, self._delay = port, bits_per_second / 8, round_trip / 2
        self._free_at = {"up": 0.0, "down": 0.0}
        self._server = self._listen()
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    @on_loop
    async def _listen(self):
        return await asyncio.start_server(self._serve, "127.0.0.1", 0)

    @on_loop
    def close(self):
        self._server.close()

    async def _serve(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port.number)
        await asyncio.gather(
            self._carry(reader, far_writer, "up"), self._carry(far_reader, writer, "down")
        )

    async def _carry(self, reader, writer, direction):
        later = asyncio.get_running_loop().call_later
        with contextlib.suppress(ConnectionError):
            while data := await reader.read(SEGMENT):
                start = max(self._free_at[direction], time.monotonic())
                self._free_at[direction] = start + len(data) / self._rate
                await asyncio.sleep(self._free_at[direction] - time.monotonic())
                later(self._delay, writer.write, data)
        later(self._delay, writer.close)
