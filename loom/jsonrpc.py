"""JSON-RPC messages as lines and streams, for the transports and the gateway."""

import json
import re
from typing import Any

from anyio.abc import ObjectReceiveStream
from mcp_types import (
    INVALID_REQUEST,
    PARSE_ERROR,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
)
from pydantic import ValidationError

MESSAGE_LIMIT = 32 << 20

_ID = rb'"id"\s*:\s*(-?\d{1,30}|"[\w.:-]{0,200}")'
_ID_FIRST = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"]*"\s*,)*\s*' + _ID)
_ID_LAST = re.compile(_ID + rb'(?:\s*,\s*"\w+"\s*:\s*"[^"]*")*\s*\}\s*\Z')


class Stream(ObjectReceiveStream[Any]):
    """A stream of messages as the SDK expects one. A subclass supplies `receive`."""

    async def aclose(self) -> None:
        """Whoever opened what lies beneath closes it."""


class BadMessage(Exception):
    """A line that is not a message. `answer` is the error that its sender is owed."""

    def __init__(self, id: Any, code: int, message: str) -> None:
        self.id = id if type(id) in (int, str) else None
        self.answer = error(self.id, code, message)


def error(id: int | str | None, code: int, message: str) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})


def encode(message: dict[str, Any]) -> bytes:
    text = json.dumps(message, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="replace") + b"\n"


def decode(line: bytes, whole: bool) -> JSONRPCMessage:
    """The message on a line. Of a line that is not `whole`, only the two ends were kept."""
    if not whole:
        found = _ID_FIRST.match(line) or _ID_LAST.search(line)
        raise BadMessage(
            found and json.loads(found[1]),
            INVALID_REQUEST,
            f"error[too_large]: A message may be {MESSAGE_LIMIT >> 20} MiB. Send it in parts.",
        )
    try:
        data = json.loads(line)
    except (ValueError, RecursionError) as fault:
        raise BadMessage(
            None, PARSE_ERROR, f"Not JSON: {fault}. Send one message a line."
        ) from None
    if not isinstance(data, dict):
        raise BadMessage(None, INVALID_REQUEST, "A message is one JSON object. Send one a line.")
    kind: type[JSONRPCMessage]
    if "method" in data or not ("result" in data or "error" in data):
        kind = JSONRPCRequest if "id" in data else JSONRPCNotification
    else:
        kind = JSONRPCResponse if "result" in data else JSONRPCError
    try:
        return kind.model_validate(data)
    except ValidationError as fault:
        first = fault.errors()[0]
        said = f"Not a JSON-RPC 2.0 message. {(*first['loc'], 'message')[0]}: {first['msg']}."
        raise BadMessage(data.get("id"), INVALID_REQUEST, said) from None
