"""The SDK's server on stdio, from the first message that needs it."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp.shared.message import SessionMessage

from loom.jsonrpc import Json, Request
from loom.protocol.offering import Offering
from loom.protocol.server import build
from loom.stream import Stream
from loom.transports.connection import Message


async def serve(
    offering: Offering, receive: Callable[[], Awaitable[Message]], send: Callable[[Json], None]
) -> None:
    class Messages(Stream):
        async def receive(self) -> SessionMessage:
            message = await receive()
            return SessionMessage(message.typed() if isinstance(message, Request) else message)

        async def send(self, item: Any, /) -> None:
            send(item.message.model_dump(by_alias=True, exclude_unset=True))

    server, messages = build(offering), Messages()
    await server.run(messages, messages, server.create_initialization_options())
