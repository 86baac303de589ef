"""Standard input and output as lines, on an event loop, and out of every other code's reach."""

import asyncio
import os
import select
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from loom.jsonrpc import MESSAGE_LIMIT

_CONGESTED = 1 << 20
_HUNG_UP = select.POLLHUP | getattr(select, "POLLRDHUP", 0)
_EDGE = 4096
"""How much of each end of an oversized line is kept, to find its id in."""


class Pipes:
    """Descriptor 0 then reads nothing and 1 goes to standard error, so `print` is harmless.

    `on_line` gets each line and whether it is whole. Only `write` may be called from outside the
    loop's thread.
    """

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        on_line: Callable[[bytes, bool], None],
        on_end: Callable[[], None],
    ) -> None:
        self._loop, self._on_line, self._on_end = loop, on_line, on_end
        self._input, self._output = os.dup(0), os.dup(1)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        # A terminal's mode is shared with the user's shell, which must not be left non-blocking.
        os.set_blocking(self._output, os.isatty(self._output))
        self._line, self._unsent = bytearray(), bytearray()
        self._whole = self._reading = True
        self._writing = threading.Lock()
        """Guards the bytes that the client has not yet taken."""
        self._flushed = asyncio.Event()
        self._flushed.set()
        loop.add_reader(self._input, self._read)

    @property
    def congested(self) -> bool:
        """Whether the client is so far behind that whatever may be dropped should be."""
        return len(self._unsent) > _CONGESTED

    def write(self, line: bytes) -> None:
        """Write a line. What the client cannot take at once is left to the loop."""
        with self._writing:
            if not self._unsent:
                with suppress(OSError):
                    line = line[os.write(self._output, line) :]
            self._unsent += line
        if line:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._flush)

    def stop_reading(self) -> None:
        self._reading = False
        self._loop.remove_reader(self._input)

    async def flushed(self) -> None:
        self._flush()
        await self._flushed.wait()

    def restore(self) -> None:
        """Give the standard descriptors back, once the loop has stopped."""
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        os.set_blocking(self._output, True)
        for own, standard in (self._input, 0), (self._output, 1):
            os.dup2(own, standard)
            os.close(own)

    def _read(self) -> None:
        try:
            chunk = os.read(self._input, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        *ends, rest = (chunk or b"\n").split(b"\n")
        for end in ends:
            self._extend(end)
            line, whole = bytes(self._line), self._whole
            self._line, self._whole = bytearray(), True
            if line.strip():
                self._on_line(line, whole)
        self._extend(rest)
        if not chunk:
            self.stop_reading()
            self._on_end()

    def _watch_for_end(self) -> None:
        """While input is not taken, its end shows only as a hang-up. What is left then is small."""
        watch = select.poll()
        watch.register(self._input, _HUNG_UP)
        if any(events & _HUNG_UP for _, events in watch.poll(0)):
            while self._reading:
                self._read()
        elif self._reading and self._unsent:
            self._loop.call_later(0.25, self._watch_for_end)

    def _extend(self, part: bytes) -> None:
        self._line += part
        if len(self._line) > MESSAGE_LIMIT or not self._whole:
            self._whole = False
            del self._line[_EDGE:-_EDGE]

    def _flush(self) -> None:
        try:
            with self._writing:
                del self._unsent[: os.write(self._output, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            with self._writing:
                self._unsent.clear()
            self._on_end()
        left = len(self._unsent)
        # The client is not reading, so take no more.
        if left > MESSAGE_LIMIT and self._loop.remove_reader(self._input):
            self._watch_for_end()
        if left and self._flushed.is_set():
            self._flushed.clear()
            self._loop.add_writer(self._output, self._flush)
        elif not left and not self._flushed.is_set():
            self._flushed.set()
            self._loop.remove_writer(self._output)
            if self._reading:
                self._loop.add_reader(self._input, self._read)
