"""The base of an actor that owns one process at a time."""

from typing import Any

from loom_supervisors import Actor, ChannelClosed, Port


class PortOwner(Actor):
    """Its port is closed however it ends, and its node in the tree shows the process's pid."""

    _port: Port | None = None

    def on_start(self) -> None:
        super().on_start()
        self.own(self._close_port)

    def describe(self) -> dict[str, Any]:
        port = self._port
        return {**super().describe(), "pid": port.pid if port else None}

    def _adopt(self, port: Port) -> Port:
        self._port = port
        if not self.alive:  # Killed meanwhile, when there was no port yet to close.
            port.close()
        return port

    def _close_port(self) -> None:
        """Let go of it too, since an actor that is kept would keep its descriptors."""
        port, self._port = self._port, None
        if port:
            port.close()


class PortClient(PortOwner):
    """It puts one message at a time to its process, and crashes if that process ends."""

    def finish(self, *arguments: Any, **options: Any) -> None:
        """Its process may be ended at any moment, so a stop need not wait for an answer."""
        super().finish(*arguments, **options)
        self._close_port()

    def _request(self, message: object) -> Any:
        """The process's answer. None if there is no process, or this actor has closed it."""
        if not (port := self._port):
            return None
        try:
            port.send(message)
            return port.receive()
        except ChannelClosed:
            if port is not self._port:
                return None
            raise ChildProcessError(cause_of_death(port)) from None


def cause_of_death(port: Port) -> str:
    """Stop a port whose channel has closed, and say what became of its process."""
    code = port.stop(grace=0.5)
    return f"its process {'stopped answering' if code is None else Port.explain(code)}"
