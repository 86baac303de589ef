"""The SDK's server, with Loom's handlers, capabilities and middleware."""

import os
from functools import cache
from typing import Any

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import Server
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from loom.protocol.changes import serve_changes
from loom.protocol.exchange import REPLAYED, Exchange, Json
from loom.protocol.offering import Offering
from loom.protocol.peer import current_exchange
from loom.protocol.published import serve_published
from loom.protocol.sessions import Request, caller_of, current_caller, serve_log_level
from loom.protocol.tools import serve_tools
from loom_tools.api.caller import identity_of


def build(offering: Offering) -> Server[Any]:
    """The SDK's server for an offering. It holds nothing between connections, so needs no close."""
    server = _Server(offering)
    boundary = RequestStateBoundary(_state_key(), default_audience=server.name)
    # This replaces the SDK's own tracing, so that direct calls get the same spans.
    server.middleware = [_in_exchange, boundary]
    serve_tools(server, offering)
    serve_published(server, offering)
    serve_changes(server, offering)
    serve_log_level(server)
    return server


class _Server(Server[Any]):
    def __init__(self, offering: Offering) -> None:
        self._offering = offering
        # No schema maps an argument to an HTTP header, so a call need not list the tools first.
        super().__init__(
            offering.name,
            version=offering.version,
            get_tool_input_schema=lambda _: None,
        )

    @property
    def instructions(self) -> str | None:
        """The instructions are written for each client, because the tools in force change."""
        return self._offering.instructions(current_caller.get())

    @instructions.setter
    def instructions(self, _: str | None) -> None:
        """The SDK's constructor assigns it."""

    def get_capabilities(self, *arguments: Any, **options: Any) -> types.ServerCapabilities:
        return types.ServerCapabilities.model_validate(self._offering.capabilities())


@cache
def _state_key() -> RequestStateSecurity:
    """One key for the process, so that an open question survives a restart of the transport."""
    return RequestStateSecurity(
        keys=[os.urandom(32)], ttl=3600, bind_principal=lambda ctx: identity_of(caller_of(ctx))
    )


async def _in_exchange(ctx: Request, call_next: CallNext) -> HandlerResult:
    if ctx.request_id == REPLAYED:
        return await call_next(ctx)
    exchange = Exchange(ctx.request_id, ctx.method, ctx.params or {}, ctx.protocol_version)
    current_exchange.set(exchange)
    current_caller.set(caller := caller_of(ctx))
    if caller:
        exchange.identify(caller.name)
    reply: Json | None = None
    try:
        result = await call_next(ctx)
        reply = {"result": result if isinstance(result, dict) else {}}
        return result
    except MCPError as refusal:
        reply = {"error": refusal.error.model_dump()}
        raise
    except Exception as fault:  # Only its type is recorded, since its text may quote arguments.
        code = types.INVALID_PARAMS if isinstance(fault, ValidationError) else types.INTERNAL_ERROR
        reply = {"error": {"code": code, "message": type(fault).__name__}}
        raise
    finally:
        exchange.end(reply)
