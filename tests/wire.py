"""A TCP relay to a real server, which a test can listen to, cut or freeze."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit


class Wire:
    def __init__(self, url):
        self.far, self._far, self._relays = url, urlsplit(url), set()
        self.state, self.sent, self._silenced = "up", b"", set()
        self._open = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        login, at, _ = self._far.netloc.rpartition("@")
        port = self._server.sockets[0].getsockname()[1]
        self.url = self._far._replace(netloc=f"{login}{at}127.0.0.1:{port}").geturl()
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await self.set("cut")

    async def set(self, state):
        """Both "up" and "cut" drop the open connections, as a restart does; "frozen" does not."""
        self.state = state
        if state != "frozen":
            for relay in self._relays:
                relay.cancel()
            await asyncio.gather(*self._relays)

    def silence(self):
        """The open connections carry nothing more, and new ones work, as after a failover."""
        self._silenced |= self._open

    async def _relay(self, reader, writer):
        self._relays.add(asyncio.current_task())
        writers = [writer]
        with suppress(asyncio.CancelledError, OSError):
            if self.state != "cut":
                far = await asyncio.open_connection(self._far.hostname, self._far.port)
                writers.append(far[1])
                await asyncio.gather(self._copy(reader, far[1], True), self._copy(far[0], writer))
        for end in writers:
            end.close()

    async def _copy(self, reader, writer, outbound=False):
        self._open.add(reader)
        while data := await reader.read(2**16):
            self.sent += data if outbound else b""
            if self.state == "up" and reader not in self._silenced:
                writer.write(data)
        writer.close()
