"""`tools/list` and `tools/call`."""

from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server.lowlevel import Server

from loom.call import Call
from loom.errors import InvalidArguments, UnknownTool
from loom.protocol.exchange import perform
from loom.protocol.sessions import Request
from loom.runtime import Runtime
from loom_tools import Result, ToolError

_ARGUMENTS_ARE_PROTOCOL_UNTIL = "2025-06-18"
"""Up to this revision, arguments that fail the schema are a protocol error, not a result."""


def serve_tools(server: Server[Any], runtime: Runtime) -> None:
    async def list_tools(request: Request, params: object) -> Any:
        return types.ListToolsResult.model_validate({"tools": runtime.listings()})

    async def call_tool(request: Request, params: types.CallToolRequestParams) -> Any:
        try:
            result = await perform(runtime, request, Call(params.name, params.arguments or {}))
        except UnknownTool as error:
            raise MCPError(types.INVALID_PARAMS, error.message) from None
        except ToolError as error:
            old = request.protocol_version <= _ARGUMENTS_ARE_PROTOCOL_UNTIL
            if old and isinstance(error, InvalidArguments):
                data = {"details": error.details}
                raise MCPError(types.INVALID_PARAMS, error.message, data) from None
            result = Result.failure(error)
        if not isinstance(result, Result):
            return result
        text = result.render()
        content = [{"type": "text", "text": text}] if text or not result.blocks else []
        # Plain data spares each call a model. The SDK drops `resultType` for the old era.
        return {
            "resultType": "complete",
            "content": [*content, *result.blocks],
            "isError": bool(result.error),
        }

    server.add_request_handler("tools/list", types.PaginatedRequestParams, list_tools)
    server.add_request_handler("tools/call", types.CallToolRequestParams, call_tool)
