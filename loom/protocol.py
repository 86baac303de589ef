"""MCP's requests, answered from a runtime. One SDK server speaks every revision."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler

from loom.call import Call
from loom.errors import InvalidArguments, UnknownTool
from loom.instructions import instructions
from loom.runtime import Runtime
from loom_supervisors import ActorDied
from loom_tools import Result, ToolError

_ARGUMENTS_ARE_PROTOCOL_UNTIL = "2025-06-18"
"""Up to this revision, arguments that fail the schema are a protocol error, not a result."""
_PROGRESS_BACKLOG = 100

Request = ServerRequestContext[Any]


def build(runtime: Runtime) -> Server[Any]:
    async def list_tools(request: Request, params: object) -> Any:
        return types.ListToolsResult.model_validate({"tools": runtime.listings()})

    async def call_tool(request: Request, params: types.CallToolRequestParams) -> Any:
        try:
            result = await _perform(runtime, request, params)
        except UnknownTool as error:
            raise MCPError(types.INVALID_PARAMS, error.message) from None
        except ActorDied:
            said = "Loom restarted during this call. It may have done part of its work."
            raise MCPError(types.INTERNAL_ERROR, said) from None
        except ToolError as error:
            old = request.protocol_version <= _ARGUMENTS_ARE_PROTOCOL_UNTIL
            if old and isinstance(error, InvalidArguments):
                data = {"details": error.details}
                raise MCPError(types.INVALID_PARAMS, error.message, data) from None
            result = Result.failure(error)
        text = result.render()
        content = [{"type": "text", "text": text}] if text or not result.blocks else []
        # Plain data spares each call a model. The SDK drops `resultType` for the old era.
        return {
            "resultType": "complete",
            "content": [*content, *result.blocks],
            "isError": bool(result.error),
        }

    return Server(
        runtime.server.name,
        version=runtime.server.version,
        instructions=instructions(runtime),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=ListenHandler(InMemorySubscriptionBus()),
    )


async def _perform(
    runtime: Runtime, request: Request, params: types.CallToolRequestParams
) -> Result:
    """Progress and the end come through one queue, so that the answer overtakes nothing."""
    loop = asyncio.get_running_loop()
    events: asyncio.Queue[Callable[[], Any] | None] = asyncio.Queue()

    def post(event: Callable[[], Any] | None) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(events.put_nowait, event)

    def progress(done: float, total: float | None, message: str | None) -> None:
        total = total if total is None or math.isfinite(total) else None
        message = message and message.encode(errors="replace").decode()
        if math.isfinite(done) and events.qsize() < _PROGRESS_BACKLOG:
            post(lambda: request.session.report_progress(done, total, message))

    client = request.session.client_params
    reply = runtime.submit(
        Call(
            params.name,
            params.arguments or {},
            client=client.client_info.name if client else "",
            protocol=request.protocol_version,
            on_progress=progress,
        )
    )
    reply.add_done_callback(lambda _: post(None))
    try:
        while event := await events.get():
            await event()
    finally:
        reply.cancel()
    return reply.result()
