"""Learning that a host's uvicorn has been told to stop, for which ASGI has no message.

From then on `/health` says down, notification streams end, and calls get the grace time. The host's
own `sse_starlette` streams end after those calls.
"""

import signal
from typing import Any, ClassVar, Self

from sse_starlette.sse import AppStatus


class HostExit:
    """Until it is released, it also keeps `sse_starlette` from ending every stream at that moment.

    The SDK answers the handshake revisions through that library, so their calls would be lost.
    """

    _holders: ClassVar[set["HostExit"]] = set()

    def __init__(self, server: Any) -> None:
        self._server = server
        if self._holders or AppStatus.enable_automatic_graceful_drain:
            self._holders.add(self)
            AppStatus.disable_automatic_graceful_drain()  # type: ignore[no-untyped-call]

    @classmethod
    def find(cls) -> Self | None:
        """None unless uvicorn handles this process's signals."""
        server = _signalled_server()
        return cls(server) if server else None

    @property
    def has_begun(self) -> bool:
        return bool(self._server.should_exit)

    def release(self) -> None:
        if self not in self._holders:
            return
        self._holders.remove(self)
        if not self._holders:
            AppStatus.enable_automatic_graceful_drain_mode()  # type: ignore[no-untyped-call]
            if self.has_begun and not _signalled_server():  # The library could not find out now.
                AppStatus.should_exit = True


def _signalled_server() -> Any:
    server = getattr(signal.getsignal(signal.SIGTERM), "__self__", None)
    return server if hasattr(server, "should_exit") else None
