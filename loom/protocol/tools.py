"""`tools/list` and `tools/call`."""

from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from loom.dispatch.call import Call
from loom.errors import InvalidArguments, UnknownTool
from loom.protocol.exchange import RESTARTED, perform
from loom.protocol.offering import Offering
from loom.protocol.sessions import Request
from loom_tools import Result, ToolError

_ARGUMENTS_ARE_PROTOCOL_UNTIL = "2025-06-18"
"""Up to this revision, arguments that fail the schema are a protocol error, not a result."""


def serve_tools(server: Server[Any], offering: Offering) -> None:
    async def list_tools(request: Request, params: object) -> Any:
        return types.ListToolsResult.model_validate({"tools": offering.dispatcher.listings()})

    async def call_tool(request: Request, params: types.CallToolRequestParams) -> Any:
        outcome: Result | ToolError | dict[str, Any]
        try:
            outcome = await perform(offering, request, Call(params.name, params.arguments or {}))
        except ToolError as refusal:
            outcome = refusal
        if isinstance(outcome, dict):
            return outcome
        # Plain data spares each call a model. The SDK drops `resultType` for the old era.
        return {"resultType": "complete", **answer(outcome, request.protocol_version)}

    server.add_request_handler("tools/list", types.PaginatedRequestParams, list_tools)
    server.add_request_handler("tools/call", types.CallToolRequestParams, call_tool)


def answer(outcome: Result | BaseException, revision: str) -> dict[str, Any]:
    """What the router gave, as the result of `tools/call`. A protocol error is raised."""
    if isinstance(outcome, UnknownTool):
        raise MCPError(types.INVALID_PARAMS, outcome.message)
    if isinstance(outcome, InvalidArguments) and revision <= _ARGUMENTS_ARE_PROTOCOL_UNTIL:
        raise MCPError(types.INVALID_PARAMS, outcome.message, {"details": outcome.details})
    if isinstance(outcome, ToolError):
        outcome = Result.failure(outcome)
    if not isinstance(outcome, Result):
        raise MCPError(types.INTERNAL_ERROR, RESTARTED)
    text = outcome.render()
    content = [{"type": "text", "text": text}] if text or not outcome.blocks else []
    result = {"content": [*content, *outcome.blocks], "isError": bool(outcome.error)}
    # Only the new era allows structured content that is not an object.
    allowed = isinstance(outcome.data, dict) or revision in MODERN_PROTOCOL_VERSIONS
    return (
        result | {"structuredContent": outcome.data} if outcome.structured and allowed else result
    )
