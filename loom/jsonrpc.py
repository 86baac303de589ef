"""JSON-RPC messages as lines, for the transports and the gateway.

The SDK's types take longer to import than the rest of a start, so they load when first needed.
"""

import json
import re
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from mcp_types import JSONRPCMessage

Json = dict[str, Any]
RequestId = int | str

PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603
NO_SDK = "Loom could not load the MCP SDK ({}). Start it again."
MESSAGE_LIMIT = 32 << 20

_ID = rb'"id"\s*:\s*(-?\d{1,30}|"[\w.:-]{0,200}")'
_ID_FIRST = re.compile(rb'\s*\{(?:\s*"\w+"\s*:\s*"[^"]*"\s*,)*\s*' + _ID)
_ID_LAST = re.compile(_ID + rb'(?:\s*,\s*"\w+"\s*:\s*"[^"]*")*\s*\}\s*\Z')


class Request(NamedTuple):
    """A request, or with no `id`, a notification."""

    id: RequestId | None
    method: str
    params: Json | None

    def typed(self) -> "JSONRPCMessage":
        given = {key: value for key, value in self._asdict().items() if value is not None}
        return _typed({"jsonrpc": "2.0", **given})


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


def decode(line: bytes, whole: bool) -> "JSONRPCMessage":
    """The message on a line. Of a line that is not `whole`, only the two ends were kept."""
    return _typed(_object(line, whole))


def decode_request(line: bytes, whole: bool) -> "Request | JSONRPCMessage":
    """As `decode`, but a valid request or notification is a `Request`, and needs no SDK."""
    data = _object(line, whole)
    if (
        data.get("jsonrpc") == "2.0"
        and type(data.get("id", 0)) in (int, str)
        and isinstance(data.get("method"), str)
        and isinstance(data.get("params"), dict | None)
    ):
        return Request(data.get("id"), data["method"], data.get("params"))
    try:
        load_sdk()
    except (ImportError, OSError) as fault:
        raise BadMessage(data.get("id"), INTERNAL_ERROR, NO_SDK.format(fault)) from None
    return _typed(data)


def load_sdk() -> None:
    """Call this before importing a part of the SDK, or two threads' imports can deadlock."""
    import_module("mcp")


def _object(line: bytes, whole: bool) -> Json:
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
    return data


def _typed(data: Json) -> "JSONRPCMessage":
    from mcp_types import JSONRPCError, JSONRPCNotification, JSONRPCRequest, JSONRPCResponse
    from pydantic import ValidationError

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
