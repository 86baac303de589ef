"""The actor that answers on the socket. It only tells: it reads no request and changes nothing."""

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
from loom_supervisors import Actor, ChildSpec, shortage
from loom_tools.system.platform import socket_address

Status = Callable[[], dict[str, Any]]


class Control(Service):
    def __init__(self, project: Project, status: Status, notices: list[str]) -> None:
        self._start = partial(ControlSocket, project, status, notices)

    def child_spec(self) -> ChildSpec:
        return ChildSpec("control", self._start, backoff=FOR_EVER)


class ControlSocket(Actor):
    """Its folder has mode 700, which is what keeps other users out."""

    def __init__(self, project: Project, status: Status, notices: list[str]) -> None:
        super().__init__()
        self._folder = project.scratch.path
        self._status = status
        self._notices = notices

    def on_start(self) -> None:
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.setblocking(True)
        self.own(self._shut)
        try:
            with socket_address(self._folder, "control") as path:
                with suppress(FileNotFoundError):
                    os.unlink(path)
                self._listener.bind(path)
                os.chmod(path, 0o600)
            self._listener.listen()
        except OSError as error:  # Such as a file system with no sockets. Tools work without it.
            if shortage(error):  # It may pass, so its supervisor tries again.
                raise
            self._notices.append(f"`loom status` cannot see this server: {error}.")
            return
        threading.Thread(target=self._accept, name=self.name, daemon=True).start()

    def on_message(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            connection.settimeout(1)
            connection.sendall(json.dumps(self._status()).encode())

    def _accept(self) -> None:
        with self._listener, suppress(OSError):
            while True:
                self.tell(self._listener.accept()[0])
        self.finish()  # Such as when descriptors run out. Its supervisor starts another.

    def _shut(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
