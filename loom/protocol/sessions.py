"""What a client of the handshake revisions has asked for, kept as long as its session."""

from contextvars import ContextVar
from typing import Any, get_args

import mcp_types as types
from mcp.server.connection import Connection, allowed_log_levels
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from loom_tools import Caller

Request = ServerRequestContext[Any]

CALLER = "loom.caller"
"""The key of the `Caller` in an HTTP request's scope."""
current_caller: ContextVar[Caller | None] = ContextVar("current_caller", default=None)
"""For where the SDK passes no request, and for a client in memory, which has no token."""

_LEVELS = get_args(types.LoggingLevel)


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


def wants_log(request: Request, level: str) -> bool:
    """A stateless request names its own level or gets no log. A session starts at info."""
    if is_stateless(request):
        return level in allowed_log_levels(request.protocol_version, request.meta)
    least = connection_of(request).state.get("log_level", "info")
    return _LEVELS.index(level) >= _LEVELS.index(least)
