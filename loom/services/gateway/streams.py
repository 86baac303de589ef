"""The streams between an upstream and the SDK's client."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from mcp_types import JSONRPCError, JSONRPCResponse
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from loom import jsonrpc
from loom.services.gateway.expand import Expanded
from loom.services.gateway.names import bounded, fits
from loom.services.gateway.refusals import advice
from loom.stream import Stream
from loom.telemetry import log

_STRICTEST = "2025-11-25"


class Incoming(Stream):
    """An upstream's messages, redacted and repaired before the SDK's client reads them."""

    def __init__(self, expanded: Expanded) -> None:
        self.ended = asyncio.Event()
        self._expanded = expanded
        self._refusal = ""

    @asynccontextmanager
    async def over(self, transport: Any) -> AsyncIterator[tuple[Any, Any]]:
        async with transport as (self._read, write):
            yield self, write

    async def note_status(self, response: httpx2.Response) -> None:
        """The SDK turns an HTTP error into a message that does not say which it was."""
        if response.request.method == "POST":
            said = f" (HTTP {response.status_code} {response.reason_phrase})"
            if response.status_code in (401, 403):
                said += f". {advice(self._expanded.server.name)}"
            self._refusal = said if response.is_error else ""

    async def receive(self) -> Any:
        try:
            item = await self._read.receive()
        except anyio.EndOfStream:
            self.ended.set()
            raise
        message = getattr(item, "message", None)
        if isinstance(message, JSONRPCError):  # The SDK puts its text in a span.
            message.error.message = self._expanded.redact(message.error.message + self._refusal)
        elif isinstance(message, JSONRPCResponse):
            tools = message.result.get("tools")
            if isinstance(tools, list) and "content" not in message.result:
                message.result["tools"] = [*filter(self._usable, map(_repaired, tools))]
        return item

    async def aclose(self) -> None:
        await self._read.aclose()

    def _usable(self, tool: Any) -> bool:
        """The SDK would refuse a whole list for one bad entry."""
        try:
            validate_server_result("tools/list", _STRICTEST, {"tools": [tool]})
        except ValidationError as error:
            fault = error.errors()[0]
            name = tool.get("name") if isinstance(tool, dict) else None
            said = f"{name!r:.80}: {'.'.join(map(str, fault['loc'][2:]))}: {fault['msg']}"
            server = self._expanded.server.name
            log.warning("A tool of %s is left out. %s", server, self._expanded.redact(said))
            return False
        return True


def _repaired(tool: Any) -> Any:
    """A tool's listing with the commonest faults mended, and without its unused output schema."""
    if not (isinstance(tool, dict) and isinstance(schema := tool.get("inputSchema") or {}, dict)):
        return tool
    kept = {key: value for key, value in tool.items() if key != "outputSchema" and fits(value)}
    kept["inputSchema"] = bounded({**schema, "type": "object"})
    return json.loads(jsonrpc.encode(kept))  # Without lone surrogates, which the SDK cannot write.
