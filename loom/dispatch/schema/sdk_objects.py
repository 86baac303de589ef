"""Telling the SDK's results and content from data, without the second that importing it takes."""

from typing import Any

_PACKAGES = ("mcp", "mcp_types", "fastmcp")
_ENDINGS = ("Result", "Content", "Contents", "Message")
_NAMES = ("Image", "Audio", "File", "EmbeddedResource", "ResourceLink")


def sdk_kinds(kind: Any) -> set[str]:
    """The names of the SDK's classes that this class is, or inherits from."""
    bases = getattr(kind, "__mro__", ())
    return {base.__name__ for base in bases if base.__module__.partition(".")[0] in _PACKAGES}


def is_sdk_result(kind: Any) -> bool:
    """Whether the class is an answer to a client, or a part of one."""
    return any(name in _NAMES or name.endswith(_ENDINGS) for name in sdk_kinds(kind))
