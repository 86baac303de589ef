"""What a client of the handshake revisions has asked for, kept as long as its session."""

from contextvars import ContextVar
from typing import Any

import mcp_types as types
from mcp.server.connection import Connection, allowed_log_levels
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from loom.dispatch.channel import LOG_LEVELS, ONLY_CLIENT
from loom_tools import Caller

Request = ServerRequestContext[Any]

CALLER = "loom.caller"
"""The key of the `Caller` in an HTTP request's scope."""
current_caller: ContextVar[Caller | None] = ContextVar("current_caller", default=None)
"""For where the SDK passes no request, and for a client in memory, which has no token."""


def is_stateless(request: Request) -> bool:
    return request.protocol_version in MODERN_PROTOCOL_VERSIONS


def caller_of(request: Request) -> Caller | None:
    """It comes from each request, and not from its session, so that new limits apply at once."""
    return request.request.scope.get(CALLER) if request.request else current_caller.get()


def connection_of(request: Request) -> Connection:
    """The SDK gives a low-level handler no public way to a session's state or to its end."""
    return request.session._connection


def serve_log_level(server: Server[Any]) -> None:
    async def set_level(request: Request, params: types.SetLevelRequestParams) -> Any:
        connection_of(request).state["log_level"] = params.level
        return {}

    server.add_request_handler("logging/setLevel", types.SetLevelRequestParams, set_level)


def log_level(request: Request) -> str | None:
    """A stateless request names its own level or gets no log. A session starts at info."""
    if is_stateless(request):
        allowed = allowed_log_levels(request.protocol_version, request.meta)
        return next((level for level in LOG_LEVELS if level in allowed), None)
    return str(connection_of(request).state.get("log_level", "info"))


def client_of(request: Request) -> object:
    """As `Channel.client`. Over HTTP, nothing but a session shows two requests to be one's."""
    if not request.request:
        return ONLY_CLIENT
    return connection_of(request).state.setdefault("client", object())
