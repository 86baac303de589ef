"""The actor that answers on the socket. It only tells: it reads no request and changes nothing."""

import json
import os
import socket
import threading
from contextlib import suppress
from typing import Any

from loom.app.runtime import Runtime
from loom.app.server_info import account
from loom.services.control.client import address
from loom_supervisors import Actor

_SHOWN = 100


class Control(Actor):
    """Its folder has mode 700, which is what keeps other users out."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__()
        self._runtime = runtime

    def on_start(self) -> None:
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.setblocking(True)
        self.own(self._shut)
        try:
            with address(self._runtime.scratch.path) as path:
                with suppress(FileNotFoundError):
                    os.unlink(path)
                self._listener.bind(path)
                os.chmod(path, 0o600)
            self._listener.listen()
        except OSError as error:  # Such as a file system with no sockets. Tools work without it.
            self._runtime.notices.append(f"`loom status` cannot see this server: {error}.")
            return
        threading.Thread(target=self._accept, name=self.name, daemon=True).start()

    def on_message(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            connection.settimeout(1)
            connection.sendall(json.dumps(self._report()).encode())

    def _accept(self) -> None:
        with self._listener, suppress(OSError):
            while True:
                self.tell(self._listener.accept()[0])
        self.finish()  # Such as when descriptors run out. Its supervisor starts another.

    def _shut(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)

    def _report(self) -> dict[str, Any]:
        runtime = self._runtime
        observers = [
            *(route.observer for route in runtime.routes.values()),
            *runtime.gateway.observers.values(),
        ]
        records = [observer.recent() for observer in observers]

        def newest(which: int) -> list[dict[str, Any]]:
            merged = (event for record in records for event in record[which])
            return sorted(merged, key=lambda event: -event["ts"])[:_SHOWN]

        return {
            **account(runtime, None),
            "pid": os.getpid(),
            "started": runtime.started,
            "transport": "http" if runtime.shared else "stdio",
            "calls": newest(0),
            "restarts": newest(1),
        }
