"""The actor that answers on a server's two sockets.

`control` only tells: it reads no request. `hook` takes an editor's event: the server sends `1`, the
hook sends its message and shuts its side, and the server sends the output and a NUL, or nothing if
the event is not its own.
"""

import json
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from loom.dispatch.service import FOR_EVER, Service
from loom.project.project import Project
from loom.telemetry import log
from loom_supervisors import Actor, ChildSpec, shortage
from loom_tools.system.platform import socket_address

Status = Callable[[], dict[str, Any]]
Receive = Callable[[bytes], bytes | None]

_MOST_EVENTS = 16
"""How many are answered at a time. A hook that is turned away works in its own process."""
_MESSAGE_LIMIT = 33 << 20


class Control(Service):
    def __init__(
        self, project: Project, status: Status, receive: Receive, notices: list[str]
    ) -> None:
        self._start = partial(ControlSocket, project, status, receive, notices)

    def child_spec(self) -> ChildSpec:
        return ChildSpec("control", self._start, backoff=FOR_EVER)


class ControlSocket(Actor):
    """Its folder has mode 700, which is what keeps other users out."""

    def __init__(
        self, project: Project, status: Status, receive: Receive, notices: list[str]
    ) -> None:
        super().__init__()
        self._folder = project.scratch.path
        self._status = status
        self._receive_event = receive
        self._notices = notices
        self._places = threading.Semaphore(_MOST_EVENTS)

    def on_start(self) -> None:
        try:
            self._listen("control", self.tell)
            self._listen("hook", self._admit_event)
        except OSError as error:  # Such as a file system with no sockets. Tools work without it.
            if shortage(error):  # It may pass, so its supervisor tries again.
                raise
            self._notices.append(f"`loom status` cannot see this server: {error}.")

    def on_message(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            connection.settimeout(1)
            connection.sendall(json.dumps(self._status()).encode())

    def _listen(self, name: str, take: Callable[[socket.socket], object]) -> None:
        listener = socket.socket(socket.AF_UNIX)
        listener.setblocking(True)
        self.own(partial(_shut, listener))
        with socket_address(self._folder, name) as path:
            with suppress(FileNotFoundError):
                os.unlink(path)
            listener.bind(path)
            os.chmod(path, 0o600)
        listener.listen()
        arguments = listener, take
        threading.Thread(target=self._accept, args=arguments, name=self.name, daemon=True).start()

    def _accept(self, listener: socket.socket, take: Callable[[socket.socket], object]) -> None:
        with listener, suppress(OSError, RuntimeError):
            while True:
                take(listener.accept()[0])
        self.finish()  # Such as when descriptors or threads run out. Its supervisor starts another.

    def _admit_event(self, connection: socket.socket) -> None:
        """An event may wait for the history, so each has a thread."""
        if self._places.acquire(blocking=False):
            answer = partial(self._answer_event, connection)
            threading.Thread(target=answer, name="loom hook", daemon=True).start()
        else:
            connection.close()

    def _answer_event(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError), connection.makefile("rb") as stream:
                connection.settimeout(3)
                connection.sendall(b"1")
                if (output := self._receive_event(stream.read(_MESSAGE_LIMIT))) is not None:
                    connection.sendall(output + b"\0")
        except Exception:
            log.exception("An editor's event could not be answered")
        finally:
            self._places.release()


def _shut(listener: socket.socket) -> None:
    with suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)
