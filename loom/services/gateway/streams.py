"""The streams between an upstream and the SDK's client."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import Context
from typing import Any

import anyio
import httpx2
from mcp_types import JSONRPCError, JSONRPCResponse
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from loom import jsonrpc
from loom.services.gateway.expand import Expanded
from loom.services.gateway.names import bounded, fits
from loom.services.gateway.output_schemas import is_usable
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
                bare = "resultType" in message.result  # Only the stateless revision has either.
                message.result["tools"] = [
                    *filter(self._usable, (_repaired(t, bare) for t in tools))
                ]
        return item

    @property
    def last_context(self) -> Context | None:
        """The SDK handles a message in the context of the request on whose stream it came."""
        return getattr(self._read, "last_context", None)

    async def aclose(self) -> None:
        await self._read.aclose()

    def _usable(self, tool: Any) -> bool:
        """The SDK would refuse a whole list for one bad entry."""
        # Only a later revision allows output that is no object. `is_usable` has judged that part.
        entry = tool | {"outputSchema": {"type": "object"}} if isinstance(tool, dict) else tool
        try:
            validate_server_result("tools/list", _STRICTEST, {"tools": [entry]})
        except ValidationError as error:
            fault = error.errors()[0]
            name = tool.get("name") if isinstance(tool, dict) else None
            said = f"{name!r:.80}: {'.'.join(map(str, fault['loc'][2:]))}: {fault['msg']}"
            server = self._expanded.server.name
            log.warning("A tool of %s is left out. %s", server, self._expanded.redact(said))
            return False
        return True


def _repaired(tool: Any, allows_bare_output: bool) -> Any:
    """A tool's listing with the commonest faults mended."""
    if not (isinstance(tool, dict) and isinstance(schema := tool.get("inputSchema") or {}, dict)):
        return tool
    kept = {key: value for key, value in tool.items() if fits(value)}
    if not is_usable(kept.get("outputSchema"), allows_bare_output):
        kept.pop("outputSchema", None)
    kept["inputSchema"] = bounded({**schema, "type": "object"})
    return json.loads(jsonrpc.encode(kept))  # Without lone surrogates, which the SDK cannot write.
