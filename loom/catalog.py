"""Which tools a server offers, and what clients are told of each."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

from loom import builtin
from loom.schema.describe import Signature, describe
from loom.schema.portable import portable
from loom.settings.model import Settings
from loom_tools import Tool

AnyTool = Tool[..., Any]

_NAME = re.compile(r"[A-Za-z0-9_]{1,48}")
"""What every client takes, with room for its own prefix within 60 characters."""
_DESCRIPTION_LIMIT = 2000


@dataclass(frozen=True)
class ToolSpec:
    """A tool, checked and described."""

    tool: AnyTool
    signature: Signature

    @classmethod
    def of(cls, tool: AnyTool) -> "ToolSpec":
        if not _NAME.fullmatch(tool.name):
            raise ValueError(
                f"{tool.name!r} cannot name a tool. Use up to 48 letters, digits and underscores: "
                '@tool(name="my_tool").'
            )
        signature = describe(tool.function, tool.name)
        if len(signature.description.encode()) > _DESCRIPTION_LIMIT:
            raise ValueError(
                f"Tool {tool.name}: clients cut a description at {_DESCRIPTION_LIMIT:,} bytes. "
                "Shorten its docstring."
            )
        return cls(tool, signature)

    @cached_property
    def listing(self) -> dict[str, Any]:
        """Its entry in `tools/list`."""
        options = self.tool.options
        hints = {"readOnlyHint": options.read_only, "openWorldHint": options.open_world}
        if not options.read_only:  # The protocol gives these two no meaning otherwise.
            hints |= {"destructiveHint": options.destructive, "idempotentHint": options.idempotent}
        return {
            "name": self.tool.name,
            "description": self.signature.description or self.tool.name,
            "inputSchema": portable(self.signature.schema),
            "annotations": hints,
        }


def choose(tools: Sequence[AnyTool] | None, settings: Settings) -> list[ToolSpec]:
    """The given tools, or the built-in ones of the surface, less those that are disabled."""
    if tools is None:
        surface = builtin.CORE if settings.mcp.surface == "core" else builtin.FULL
        tools = [getattr(import_module(module), name) for name, module in surface.items()]
    for name, count in Counter(tool.name for tool in tools).items():
        if count > 1:
            raise ValueError(f'{count} tools are named {name}. Rename one: @tool(name="other").')
    if settings.mcp.read_only:
        tools = [_reading_form(tool) for tool in tools]
    return [ToolSpec.of(tool) for tool in tools if tool.name not in settings.tools.disabled]


def _reading_form(tool: AnyTool) -> AnyTool:
    """`git` stays in a read-only server, because it refuses its own writing operations."""
    if tool.function.__module__ != builtin.CORE["Git"]:
        return tool
    return Tool(tool.function, tool.name, tool.options._replace(read_only=True))
