"""The SDK's server, with Loom's handlers, capabilities and middleware."""

import time
from functools import cache
from typing import Any

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import Server
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from loom.protocol.changes import serve_changes
from loom.protocol.offering import Offering
from loom.protocol.published import serve_published
from loom.protocol.sessions import Request, serve_log_level
from loom.protocol.tools import serve_tools
from loom.telemetry.observe import record_operation


def build(offering: Offering) -> Server[Any]:
    """It holds nothing of the offering's between connections, so it needs no closing."""
    server = _Server(offering)
    server.middleware += [_measure, RequestStateBoundary(_seal(), default_audience=server.name)]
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
        """Written for each client, because the tools in force change."""
        return self._offering.instructions()

    @instructions.setter
    def instructions(self, _: str | None) -> None:
        """The SDK's constructor assigns it."""

    def get_capabilities(self, *arguments: Any, **options: Any) -> types.ServerCapabilities:
        """In both eras and on every transport, the one list that changes is the tools'."""
        offered = super().get_capabilities(*arguments, **options)
        for capability in offered.tools, offered.resources, offered.prompts:
            if capability:
                capability.list_changed = capability is offered.tools
        return offered


@cache
def _seal() -> RequestStateSecurity:
    """One key for the process, so that an open question survives a restart of the transport."""
    return RequestStateSecurity.ephemeral(ttl=3600)


async def _measure(ctx: Request, call_next: CallNext) -> HandlerResult:
    if ctx.request_id is None:
        return await call_next(ctx)
    began, method = time.perf_counter(), ctx.method
    error: str | None = "cancelled"
    try:
        result = await call_next(ctx)
        error = "tool_error" if isinstance(result, dict) and result.get("isError") else None
        return result
    except MCPError as refusal:
        error = str(refusal.error.code)
        if refusal.error.code == types.METHOD_NOT_FOUND:
            method = "_OTHER"  # Or a client could make a time series of every name.
        raise
    except Exception as fault:
        invalid = isinstance(fault, ValidationError)
        error = str(types.INVALID_PARAMS if invalid else types.INTERNAL_ERROR)
        raise
    finally:
        record_operation(method, ctx.protocol_version, time.perf_counter() - began, error)
