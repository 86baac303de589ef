"""The SDK's stream protocols, given `receive` alone."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self

import anyio
from mcp_types import JSONRPCError

from loom.gateway.expand import Expanded


class Stream:
    async def receive(self) -> Any:
        raise anyio.EndOfStream

    async def aclose(self) -> None:
        """Whoever opened what lies beneath closes it."""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


@asynccontextmanager
async def redacting(transport: Any, expanded: Expanded) -> AsyncIterator[tuple[Any, Any]]:
    """Errors are redacted before the SDK sees them, because it puts them in its spans."""
    async with transport as (read, write):

        class Redacted(Stream):
            async def receive(self) -> Any:
                item = await read.receive()
                if isinstance(message := getattr(item, "message", None), JSONRPCError):
                    message.error.message = expanded.redact(message.error.message)
                return item

            async def aclose(self) -> None:
                await read.aclose()

        yield Redacted(), write
