"""The requests for resources, prompts and completions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from loom.dispatch.call import Call
from loom.protocol.offering import GUIDE, Offering
from loom.protocol.peer import perform
from loom.protocol.sessions import Request, caller_of, is_stateless
from loom.resources.published import Entry
from loom_tools import Result, ToolError
from loom_tools.api.content import valid

_RESOURCE_NOT_FOUND = -32002
"""The code in the handshake revisions. The stateless one uses that for invalid params."""
_MOST_COMPLETIONS = 100


def serve_published(server: Server[Any], offering: Offering) -> None:
    """A server has the handlers for only the capabilities that it offers."""
    offered, handlers = offering.capabilities(), _Handlers(offering)
    add, page = server.add_request_handler, types.PaginatedRequestParams
    if "resources" in offered:
        add("resources/list", page, handlers.list_resources)
        add("resources/templates/list", page, handlers.list_templates)
        add("resources/read", types.ReadResourceRequestParams, handlers.read)
    if "prompts" in offered:
        add("prompts/list", page, handlers.list_prompts)
        add("prompts/get", types.GetPromptRequestParams, handlers.get_prompt)
    if "completions" in offered:
        add("completion/complete", types.CompleteRequestParams, handlers.complete)


class _Handlers:
    def __init__(self, offering: Offering) -> None:
        self._offering = offering
        self._published = offering.published

    async def list_resources(self, request: Request, params: object) -> Any:
        fixed = [each.listing for each in self._published.resources.values() if not each.template]
        guide = [GUIDE] if self._offering.has_guide else []
        return types.ListResourcesResult.model_validate({"resources": guide + fixed})

    async def list_templates(self, request: Request, params: object) -> Any:
        listed = [each.listing for each in self._published.resources.values() if each.template]
        return types.ListResourceTemplatesResult.model_validate({"resourceTemplates": listed})

    async def read(self, request: Request, params: types.ReadResourceRequestParams) -> Any:
        uri = params.uri
        if (guide := self._offering.guide_at(uri, caller_of(request))) is not None:
            contents = {"uri": uri, "mimeType": GUIDE["mimeType"], "text": guide}
        else:
            missing = types.INVALID_PARAMS if is_stateless(request) else _RESOURCE_NOT_FOUND
            with _protocol_errors(missing, {"uri": uri}):
                entry, call = self._published.resource(uri)
                if not isinstance(result := await self._perform(request, call), Result):
                    return result
            contents = entry.contents(uri, result)
        return types.ReadResourceResult.model_validate({"contents": [contents]})

    async def list_prompts(self, request: Request, params: object) -> Any:
        listed = [each.listing for each in self._published.prompts.values()]
        return types.ListPromptsResult.model_validate({"prompts": listed})

    async def get_prompt(self, request: Request, params: types.GetPromptRequestParams) -> Any:
        with _protocol_errors():
            entry = self._published.prompt(params.name)
            result = await self._perform(request, entry.call(dict(params.arguments or {})))
        if not isinstance(result, Result):
            return result
        got = {"description": entry.description, "messages": result.data}
        return types.GetPromptResult.model_validate(got)

    async def complete(self, request: Request, params: types.CompleteRequestParams) -> Any:
        with _protocol_errors():
            entry: Entry | None
            if isinstance(params.ref, types.PromptReference):
                entry = self._published.prompt(params.ref.name)
            elif not (entry := self._published.resources.get(params.ref.uri)):
                raise ToolError("There is no such resource template. List them.", "not_found")
            found = entry.complete(params.argument.name, params.argument.value)
            if isinstance(found, Call):
                result = await self._perform(request, found)
                found = result.data if isinstance(result, Result) and result.data else []
        values = [valid(str(each)) for each in found[:_MOST_COMPLETIONS]]
        completion = {"values": values, "total": len(found), "hasMore": len(found) > len(values)}
        return types.CompleteResult.model_validate({"completion": completion})

    async def _perform(self, request: Request, call: Call) -> Result | dict[str, Any]:
        result = await perform(self._offering, request, call)
        if isinstance(result, Result) and result.error:
            raise ToolError(result.text, result.error)
        return result


@contextmanager
def _protocol_errors(not_found: int = types.INVALID_PARAMS, data: Any = None) -> Iterator[None]:
    """Unlike a tool's, these results have no way to say that they failed."""
    try:
        yield
    except ToolError as error:
        codes = {"not_found": not_found, "invalid_input": types.INVALID_PARAMS}
        code = codes.get(error.kind, types.INTERNAL_ERROR)
        raise MCPError(code, Result.failure(error).render(), data) from None
