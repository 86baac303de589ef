"""A local upstream as a transport for the SDK's client: a port, so that it dies with Loom."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import anyio
from mcp.shared.message import SessionMessage

from loom import jsonrpc
from loom.jsonrpc import MESSAGE_LIMIT
from loom.stream import Stream
from loom_supervisors import Port


class Process(Stream):
    """An upstream's process. `start` makes its port from a descriptor for stderr."""

    def __init__(self, start: Callable[[int], Port], log: Callable[[str], None]) -> None:
        self.ended = asyncio.Event()
        self._overflowed = False
        self._last_lines: deque[str] = deque(maxlen=3)
        ours, theirs = os.pipe()
        self._relay = threading.Thread(target=self._read_stderr, args=(ours, log), daemon=True)
        self._relay.start()
        try:
            self.port = start(theirs)
        finally:
            os.close(theirs)

    async def exit_reason(self) -> str | None:
        """Why the process ended, or None if it has not."""
        if self._overflowed:
            return f"it sent a message over the limit of {MESSAGE_LIMIT >> 20} MiB"
        code = await asyncio.to_thread(self.port.wait, 0.5) if self.ended.is_set() else None
        if code is None:
            return None
        self._relay.join(0.2)
        return ": ".join(filter(None, [f"it {Port.explain(code)}", " | ".join(self._last_lines)]))

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[tuple[Any, Any]]:
        connection = self.port.socket.dup()
        self._reader, self._writer = await asyncio.open_connection(
            sock=connection, limit=MESSAGE_LIMIT
        )
        try:
            yield self, self
        finally:
            self._writer.transport.abort()
            # The end of its input is how a stdio server is asked to leave.
            await asyncio.shield(asyncio.to_thread(self.port.stop, 0.3))

    async def receive(self) -> SessionMessage:
        try:
            while line := await self._reader.readline():
                try:
                    return SessionMessage(jsonrpc.decode(line, True))
                except jsonrpc.BadMessage as bad:
                    # A faulty answer fails its call. The rest is a banner, or a stray log line.
                    if bad.id is not None and b'"jsonrpc"' in line and b'"method"' not in line:
                        return SessionMessage(jsonrpc.decode(bad.answer, True))
        except ValueError:
            self._overflowed = True
        except OSError:
            pass
        self.ended.set()
        raise anyio.EndOfStream

    async def send(self, item: SessionMessage, /) -> None:
        self._writer.write(
            jsonrpc.encode(item.message.model_dump(by_alias=True, exclude_unset=True))
        )
        try:
            await self._writer.drain()
        except OSError as error:
            self.ended.set()
            raise anyio.BrokenResourceError from error

    def _read_stderr(self, descriptor: int, log: Callable[[str], None]) -> None:
        with open(descriptor, errors="replace", encoding="utf-8") as lines:
            while line := lines.readline(1 << 16):
                if line.strip():
                    self._last_lines.append(line.strip())
                    log(line.strip())
