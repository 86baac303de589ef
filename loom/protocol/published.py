"""The requests for resources, prompts and completions."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from loom.dispatch.call import Call
from loom.protocol.offering import GUIDE, Offering
from loom.protocol.peer import perform
from loom.protocol.revisions import block_in
from loom.protocol.sessions import Request, caller_of, is_stateless
from loom.resources.published import Entry
from loom.services.gateway.names import COMPLETE, GET_PROMPT, READ
from loom_tools import Result, ToolError
from loom_tools.api.content import valid

_RESOURCE_NOT_FOUND = -32002
"""The code in the handshake revisions. The stateless one uses that for invalid params."""
_MOST_COMPLETIONS = 100
_LISTS: dict[str, type[types.Result]] = {
    "resources/list": types.ListResourcesResult,
    "resources/templates/list": types.ListResourceTemplatesResult,
    "prompts/list": types.ListPromptsResult,
}


def serve_published(server: Server[Any], offering: Offering) -> None:
    """A server answers for only the capabilities that it offers, which an upstream adds to."""
    handlers, page = _Handlers(offering), types.PaginatedRequestParams

    def add(capability: str, method: str, params: Any, handler: Callable[..., Any]) -> None:
        async def if_offered(request: Request, params: object) -> Any:
            if capability not in offering.capabilities():
                raise MCPError(types.METHOD_NOT_FOUND, "Method not found", method)
            return await handler(request, params)

        if capability in offering.capabilities() or offering.relayed.has_gateway:
            server.add_request_handler(method, params, if_offered)

    add("resources", "resources/list", page, handlers.listed)
    add("resources", "resources/templates/list", page, handlers.listed)
    add("resources", READ, types.ReadResourceRequestParams, handlers.read)
    add("prompts", "prompts/list", page, handlers.listed)
    add("prompts", GET_PROMPT, types.GetPromptRequestParams, handlers.get_prompt)
    add("completions", COMPLETE, types.CompleteRequestParams, handlers.complete)


class _Handlers:
    def __init__(self, offering: Offering) -> None:
        self._offering = offering
        self._published = offering.published
        self._relayed = offering.relayed

    async def listed(self, request: Request, params: object) -> Any:
        listed = self._offering.listed(request.method, caller_of(request))
        return _LISTS[request.method].model_validate(listed)

    async def read(self, request: Request, params: types.ReadResourceRequestParams) -> Any:
        uri, caller = params.uri, caller_of(request)
        if (guide := self._offering.guide_at(uri, caller)) is not None:
            contents = [{"uri": uri, "mimeType": GUIDE["mimeType"], "text": guide}]
        else:
            with protocol_errors(missing_resource(request), {"uri": uri}):
                entry, call = self._offering.resource(uri, caller)
                if not isinstance(result := await self._perform(request, call), Result):
                    return result
            contents = [entry.contents(uri, result)] if entry else result.data
        return types.ReadResourceResult.model_validate({"contents": contents})

    async def get_prompt(self, request: Request, params: types.GetPromptRequestParams) -> Any:
        arguments = dict(params.arguments or {})
        with protocol_errors():
            if target := self._relayed.prompt(params.name):
                asked = {"name": target.theirs, "arguments": arguments}
                call, description = self._relayed.call(target.link, GET_PROMPT, asked), None
            else:
                entry = self._published.open_to(caller_of(request)).prompt(params.name)
                call, description = entry.call(arguments), entry.description
            result = await self._perform(request, call)
        if not isinstance(result, Result):
            return result
        messages = [
            each | {"content": block_in(request.protocol_version, each["content"])}
            for each in result.data
        ]
        got = {"description": description or result.text or None, "messages": messages}
        return types.GetPromptResult.model_validate(got)

    async def complete(self, request: Request, params: types.CompleteRequestParams) -> Any:
        with protocol_errors():
            if call := self._relayed_completion(params):
                result = await self._perform(request, call)
                assert isinstance(result, Result)  # No question can be put during this request.
                return types.CompleteResult.model_validate({"completion": result.data})
            entry: Entry | None
            published = self._published.open_to(caller_of(request))
            if isinstance(params.ref, types.PromptReference):
                entry = published.prompt(params.ref.name)
            elif not (entry := published.resources.get(params.ref.uri)):
                raise ToolError("There is no such resource template. List them.", "not_found")
            found = entry.complete(params.argument.name, params.argument.value)
            if isinstance(found, Call):
                result = await self._perform(request, found)
                found = result.data if isinstance(result, Result) and result.data else []
        values = [valid(str(each)) for each in found[:_MOST_COMPLETIONS]]
        completion = {"values": values, "total": len(found), "hasMore": len(found) > len(values)}
        return types.CompleteResult.model_validate({"completion": completion})

    def _relayed_completion(self, params: types.CompleteRequestParams) -> Call | None:
        if isinstance(params.ref, types.PromptReference):
            key, target = "name", self._relayed.prompt(params.ref.name)
        else:
            key, target = "uri", self._relayed.template(params.ref.uri)
        if not target:
            return None
        asked = params.model_dump(by_alias=True, exclude_none=True, exclude={"meta"})
        asked["ref"] = {"type": params.ref.type, key: target.theirs}
        return self._relayed.call(target.link, COMPLETE, asked)

    async def _perform(self, request: Request, call: Call) -> Result | dict[str, Any]:
        result, _ = await perform(self._offering, request, call)
        if isinstance(result, Result) and result.error:
            raise ToolError(result.text, result.error)
        return result


def missing_resource(request: Request) -> int:
    return types.INVALID_PARAMS if is_stateless(request) else _RESOURCE_NOT_FOUND


@contextmanager
def protocol_errors(not_found: int = types.INVALID_PARAMS, data: Any = None) -> Iterator[None]:
    """Unlike a tool's, these results have no way to say that they failed."""
    try:
        yield
    except ToolError as error:
        codes = {"not_found": not_found, "invalid_input": types.INVALID_PARAMS}
        code = codes.get(error.kind, types.INTERNAL_ERROR)
        raise MCPError(code, Result.failure(error).render(), data) from None
