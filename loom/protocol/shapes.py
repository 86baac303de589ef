"""The params that are plainly valid, for the requests that Loom answers without the SDK.

A shape may refuse what the SDK accepts, since the SDK then gets the request. It must never accept
what the SDK refuses, which tests/loom/protocol/test_shapes.py checks.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from loom.dispatch.channel import LOG_LEVELS

Shape: TypeAlias = "type | tuple[str, ...] | list[Shape] | dict[str, Shape] | Callable[[Any], bool]"
"""A value's type, its choices, a list's items, an object's fields, or a test.

A field whose name ends in `!` is required. The field `*` stands for all that are not named.
"""


def fits(shape: Shape, value: Any) -> bool:
    if isinstance(shape, type):
        return type(value) is shape
    if isinstance(shape, tuple):
        return value in shape
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(shape[0], item) for item in value)
    if not isinstance(shape, dict):
        return shape(value)
    if not isinstance(value, dict):
        return False
    for name, field in shape.items():
        key = name.removesuffix("!")
        if name == "*":
            fitting = all(fits(field, item) for item in value.values())
        else:
            fitting = fits(field, value[key]) if key in value else key == name
        if not fitting:
            return False
    return True


def _is_data(value: Any, depth: int = 8) -> bool:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_data(item, depth - 1) for item in items)
    return isinstance(value, str | int)


def _is_token(value: Any) -> bool:
    return type(value) in (int, str)


_OBJECT: Shape = {"*": _is_data}
_CLIENT: Shape = {
    "name!": str,
    "version!": str,
    "title": str,
    "description": str,
    "websiteUrl": str,
    "icons": [{"src!": str, "mimeType": str, "sizes": [str], "theme": ("light", "dark")}],
}
_CAPABILITIES: Shape = {
    "elicitation": {"form": _OBJECT, "url": _OBJECT},
    "experimental": {"*": _OBJECT},
    "extensions": {"*": _OBJECT},
    "roots": {"listChanged": bool},
    "sampling": {"context": _OBJECT, "tools": _OBJECT},
    "tasks": {
        "cancel": _OBJECT,
        "list": _OBJECT,
        "requests": {"elicitation": {"create": _OBJECT}, "sampling": {"createMessage": _OBJECT}},
    },
}
_META: Shape = {"progressToken": _is_token}

ENVELOPE: Shape = {
    "io.modelcontextprotocol/protocolVersion!": str,
    "io.modelcontextprotocol/clientCapabilities!": _CAPABILITIES,
    "io.modelcontextprotocol/clientInfo": _CLIENT,
    "io.modelcontextprotocol/logLevel": LOG_LEVELS,
    "progressToken": _is_token,
}
"""The `_meta` of each request on a stateless revision."""

_LISTS = ("tools/list", "resources/list", "resources/templates/list", "prompts/list")
_PAGE: dict[str, Shape] = {"cursor": lambda cursor: isinstance(cursor, str | None)}

WITH_HANDSHAKE: dict[str, Shape] = {
    "initialize": {
        "protocolVersion!": str,
        "capabilities!": _CAPABILITIES,
        "clientInfo!": _CLIENT,
        "_meta": _META,
    },
    "ping": {"_meta": _META},
    **{method: {**_PAGE, "_meta": _META} for method in _LISTS},
}
STATELESS: dict[str, Shape] = {
    "server/discover": {"_meta!": ENVELOPE},
    **{method: {**_PAGE, "_meta!": ENVELOPE} for method in _LISTS},
}
