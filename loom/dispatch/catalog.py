"""Which tools a server offers, and what clients are told of each."""

import re
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import import_module
from typing import Any, NamedTuple

from loom.app import builtin
from loom.dispatch.schema.describe import Signature, describe
from loom.dispatch.schema.portable import portable
from loom.dispatch.workers.locate import Reference, refer
from loom.errors import suggest
from loom.project.settings.model import Settings
from loom_tools import Tool
from loom_tools.api.definition import Options

AnyTool = Tool[..., Any]

NAME_LIMIT = 48
"""What every client takes, with room for its own prefix within 60 characters."""
DESCRIPTION_LIMIT = 2000
RELAYED = "loom/relayed"
"""The key in a listing's `_meta` that marks a tool of the gateway."""

_NAME = re.compile(f"[A-Za-z0-9_]{{1,{NAME_LIMIT}}}")


class Remote(NamedTuple):
    """An upstream's tool, by its own name. With no server, one of the gateway's own."""

    server: str
    tool: str


@dataclass(frozen=True)
class ToolSpec:
    """A tool, checked and described."""

    name: str
    options: Options
    signature: Signature
    function: Reference | AnyTool | Remote
    """Where a worker process finds it, or for thread isolation, the tool itself."""
    setup: Reference | None = None
    origin: str = ""
    """Its module's name, or for one of `[tools] modules`, its path."""
    listed: bool = True
    published: Signature | None = None
    """What clients are told, where that is narrower than what is accepted."""

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise ValueError(
                f"{self.name!r} cannot name a tool. Use up to 48 letters, digits and underscores: "
                '@tool(name="my_tool").'
            )
        if len(self.signature.description.encode()) > DESCRIPTION_LIMIT:
            raise ValueError(
                f"Tool {self.name}: clients cut a description at {DESCRIPTION_LIMIT:,} bytes. "
                "Shorten its docstring."
            )

    @classmethod
    def of(cls, tool: AnyTool) -> "ToolSpec":
        name, options = tool.name, tool.options
        signature, origin = describe(tool.function, name), tool.function.__module__
        if name in builtin.WRITERS and origin in builtin.FULL.values():
            signature.schema["properties"]["claim"] = {"type": "string"}
        if options.isolation == "thread":
            return cls(name, options, signature, tool, origin=origin)
        setup = refer(options.setup, name) if options.setup else None
        return cls(name, options, signature, refer(tool.function, name), setup, origin)

    @cached_property
    def built_in(self) -> bool:
        return self.origin in builtin.FULL.values()

    @property
    def relayed(self) -> bool:
        return isinstance(self.function, Remote)

    @property
    def sandboxed(self) -> bool:
        """Whether it runs code that the model or the project chose."""
        return self.origin in (builtin.CORE["Shell"], builtin.CORE["Git"]) or "/" in self.origin

    @cached_property
    def listing(self) -> dict[str, Any]:
        """Its entry in `tools/list`."""
        options, signature = self.options, self.published or self.signature
        hints = {"readOnlyHint": options.read_only, "openWorldHint": options.open_world}
        if not options.read_only:  # The protocol gives these two no meaning otherwise.
            hints |= {"destructiveHint": options.destructive, "idempotentHint": options.idempotent}
        return {
            "name": self.name,
            "description": signature.description or self.name,
            "inputSchema": portable(signature.schema),
            "annotations": hints,
            **({"_meta": {RELAYED: True}} if self.relayed else {}),
        }


def describe_all(tools: Sequence[AnyTool], internal: Sequence[AnyTool]) -> list[ToolSpec]:
    """Raises TypeError or ValueError, with the repair, for a mistake in a definition."""
    for name, count in Counter(tool.name for tool in (*tools, *internal)).items():
        if count > 1:
            raise ValueError(f'{count} tools are named {name}. Rename one: @tool(name="other").')
    unlisted = [replace(ToolSpec.of(tool), listed=False) for tool in internal]
    return [*map(ToolSpec.of, tools), *unlisted]


def surface(name: str) -> list[ToolSpec]:
    return [_built_in(tool) for tool in (builtin.CORE if name == "core" else builtin.FULL)]


@cache
def _built_in(name: str) -> ToolSpec:
    return ToolSpec.of(getattr(import_module(builtin.FULL[name]), name))


def in_force(specs: Sequence[ToolSpec], settings: Settings, warnings: list[str]) -> list[ToolSpec]:
    """Less those that are disabled, and any that takes the name of an earlier one."""
    chosen: dict[str, ToolSpec] = {}
    known = [spec.name for spec in specs]
    for name in settings.tools.disabled:
        if name not in known and all(spec.name != name for spec in surface("full")):
            warnings.append(f"tools.disabled: there is no tool {name!r}. {suggest(name, known)}")
    for spec in specs:
        if spec.name in settings.tools.disabled:
            continue
        if spec.name in chosen:
            warnings.append(f"{spec.name} of {spec.origin} is left out: the name is taken.")
        else:
            chosen[spec.name] = _reading_form(spec) if settings.mcp.read_only else spec
    return list(chosen.values())


def _reading_form(spec: ToolSpec) -> ToolSpec:
    """`git` stays in a read-only server, because it refuses its own writing operations."""
    if spec.origin != builtin.CORE["Git"]:
        return spec
    from loom_tools.git.tool import READING, READING_DESCRIPTION

    schema = deepcopy(spec.signature.schema)
    schema["properties"]["operation"]["enum"] = READING
    fields = schema["properties"]["args"]["properties"]
    fields["action"]["enum"] = ["list", "show"]
    del fields["message"], fields["name"], fields["create"]
    published = spec.signature._replace(description=READING_DESCRIPTION, schema=schema)
    return replace(spec, options=spec.options._replace(read_only=True), published=published)
