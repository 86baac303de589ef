"""How clients reach a server. The MCP SDK is imported only when a transport opens."""

from typing import TYPE_CHECKING

from loom.transports.base import GRACE_SECONDS, Transport
from loom.transports.http import Http

if TYPE_CHECKING:
    from loom.protocol.offering import Offering
    from loom.transports.connection import Connection
    from loom_supervisors import Actor

__all__ = ["GRACE_SECONDS", "Http", "Stdio", "Transport"]


class Stdio:
    """A transport for one client, on standard input and output."""

    def __init__(self) -> None:
        self._connection: Connection | None = None
        self._draining = False

    def open(self, offering: "Offering") -> None:
        from loom.transports.connection import Connection

        self._connection = Connection()
        if self._draining:
            self.drain()

    def actor(self, offering: "Offering") -> "Actor":
        from loom.transports.stdio import StdioTransport

        assert self._connection
        return StdioTransport(offering, self._connection)

    def drain(self) -> None:
        self._draining = True
        if self._connection:
            self._connection.drain()

    def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()
