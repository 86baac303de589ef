"""Streamable HTTP. Importing this costs nothing: uvicorn and the SDK come when it opens."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loom.protocol.offering import Offering
    from loom.transports.http.listener import Listener
    from loom_supervisors import Actor


@dataclass(eq=False)
class Http:
    """Any number of clients, at `/mcp`. Inert until a server starts with it."""

    host: str = "127.0.0.1"
    port: int = 4000
    """0 takes any free port, and `url` tells which."""
    _: KW_ONLY
    token: str | None = field(default=None, repr=False)
    """Else `LOOM_MCP_AUTH_TOKEN`. Else, on loopback, one that Loom keeps in `token_file`."""
    allow_remote: bool = False
    allow_unauthenticated: bool = False
    allowed_hosts: Sequence[str] = ()
    """Further names by which clients reach this server."""
    allowed_origins: Sequence[str] = ()
    tls_cert: str | os.PathLike[str] | None = None
    tls_key: str | os.PathLike[str] | None = None
    json_response: bool = False
    stateless: bool = False
    """Keep no sessions for the handshake revisions."""
    rate_limit: float = 1000
    """Requests a second from one address."""
    grace: float = 60
    """Seconds that calls in flight may go on after a signal."""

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
        from loom.errors import SettingsError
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
            self._listener.socket.close()

    def _opened(self) -> "Listener":
        if not self._listener:
            raise RuntimeError("This Http is not open yet. Pass it to `server.start` first.")
        return self._listener
