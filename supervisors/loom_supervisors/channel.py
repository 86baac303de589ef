"""JSON messages over a socket, one a line. JSON, so that a child cannot run code in its owner."""

import json
import os
from _thread import allocate_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ChannelClosed(Exception):
    """The other end has gone."""


class Channel:
    """A channel's end, on a borrowed descriptor. Any thread may send; one at a time receives."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._reader = open(descriptor, "rb", buffering=1 << 16, closefd=False)  # noqa: SIM115
        self._sending = allocate_lock()
        """Allows one whole message at a time."""

    def fileno(self) -> int:
        return self._descriptor

    def send(self, message: "Any") -> None:
        data = memoryview(json.dumps(message).encode() + b"\n")
        try:
            with self._sending:
                while data:
                    data = data[os.write(self._descriptor, data) :]
        except ConnectionError as error:
            raise ChannelClosed from error

    def receive(self) -> "Any":
        """Wait for the next message. Ending the port is what bounds the wait."""
        try:
            line = self._reader.readline()
        except ConnectionError as error:
            raise ChannelClosed from error
        if not line.endswith(b"\n"):
            raise ChannelClosed
        return json.loads(line)
