"""`tools/list` and `tools/call`."""

from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from loom.dispatch.call import Call
from loom.protocol.consent import perform_with_consent
from loom.protocol.offering import Offering
from loom.protocol.revisions import listed_in, tool_reply
from loom.protocol.sessions import Request, caller_of
from loom_tools import Result, ToolError


def serve_tools(server: Server[Any], offering: Offering) -> None:
    async def list_tools(request: Request, params: object) -> Any:
        listed = offering.dispatcher.listings(caller_of(request))
        listed = listed_in(request.protocol_version, listed)
        return types.ListToolsResult.model_validate({"tools": listed})

    async def call_tool(request: Request, params: types.CallToolRequestParams) -> Any:
        outcome: Result | ToolError | dict[str, Any]
        call = Call(params.name, params.arguments or {})
        try:
            outcome, call = await perform_with_consent(offering, request, call)
        except ToolError as refusal:
            outcome = refusal
        if isinstance(outcome, dict):
            return outcome
        reply = tool_reply(outcome, request.protocol_version, call.budget, call.output)
        if "error" in reply:
            raise MCPError(**reply["error"])
        # Plain data spares each call a model. The SDK drops `resultType` for the old era.
        return {"resultType": "complete", **reply["result"]}

    server.add_request_handler("tools/list", types.PaginatedRequestParams, list_tools)
    server.add_request_handler("tools/call", types.CallToolRequestParams, call_tool)
