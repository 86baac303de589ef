"""Streamable HTTP. Importing this costs nothing: uvicorn and the SDK come when it opens."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from loom.errors import SettingsError
from loom.transports.http.options import HttpOptions

if TYPE_CHECKING:
    from loom.protocol.offering import Offering
    from loom.transports.http.listener import Listener
    from loom_supervisors import Actor


@dataclass(eq=False)
class Http(HttpOptions):
    """A transport for any number of clients, at `/mcp`. It is inert until a server starts."""

    is_shared = True

    def __post_init__(self) -> None:
        self._listener: Listener | None = None
        self._open = False
        self._draining = False

    @property
    def url(self) -> str:
        return self._opened().url

    @property
    def token_file(self) -> str | None:
        """Where the token is, if Loom made it."""
        return self._opened().token_file

    def open(self, offering: "Offering") -> None:
        from loom.transports.http.listener import Listener

        if self._open:
            raise SettingsError(f"This Http already serves {self.url}. Give each server its own.")
        self._listener, self._open = Listener(self), True
        if self._draining:
            self._listener.drain()

    def actor(self, offering: "Offering") -> "Actor":
        from loom.transports.http.actor import HttpTransport

        return HttpTransport(offering, self, self._opened())

    def drain(self) -> None:
        """A second call cuts the grace time short."""
        self._draining = True
        if self._listener:
            self._listener.drain()

    def close(self) -> None:
        self._open = self._draining = False
        if self._listener:
            self._listener.close()

    def _opened(self) -> "Listener":
        if not self._listener:
            raise RuntimeError("This Http is not open yet. Pass it to `server.start` first.")
        return self._listener
