"""Which tools a server offers, and what clients are told of each."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from loom.dispatch.call import Call
from loom.dispatch.locate import Reference, refer
from loom.dispatch.schema.describe import Signature, describe_tool
from loom.dispatch.schema.output import Output
from loom.dispatch.schema.portable import Schema, portable
from loom.errors import suggest
from loom.project.settings.model import Settings
from loom.project.settings.name_globs import is_glob, name_test
from loom_tools import Result, Tool
from loom_tools.api.definition import Options

if TYPE_CHECKING:
    from loom.dispatch.config import Config

AnyTool = Tool[..., Any]

NAME_LIMIT = 48
"""What every client takes, with room for its own prefix within 60 characters."""
DESCRIPTION_LIMIT = 2000
RELAYED = "loom/relayed"
"""The key in a listing's `_meta` that marks a tool of the gateway."""
ALWAYS_LOAD = "anthropic/alwaysLoad"

_NAME = re.compile(f"[A-Za-z0-9_]{{1,{NAME_LIMIT}}}")


class Remote(NamedTuple):
    """An upstream's tool, by its own name. With no server, one of the gateway's own."""

    server: str
    tool: str


class Relay(Protocol):
    """A service that runs tools somewhere else."""

    @property
    def waiting(self) -> int: ...

    def submit(self, spec: "ToolSpec", call: Call) -> Future[Result]: ...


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
    nested_only: bool = False
    """Whether it is unlisted because the client has its own. Other tools can still call it."""
    always_loaded: bool = False
    """Whether its listing asks the client not to hide it behind a tool search."""
    published: Signature | None = None
    """What clients are told, where that is narrower than what is accepted."""
    adds_claim: bool = False
    """Whether its `claim` argument is for its workspace alone, and not for its function."""
    relay: "Relay | None" = None
    """What takes its calls, if no pool of workers does."""
    method: str = "tools/call"
    """With another, it stands for such requests to an upstream, and is none of its tools."""
    output_schema: Schema | None = None
    """What its results' `data` fits. It need not be an object's: `Output` wraps it."""
    errors: Sequence[Reference | type[Exception]] = ()
    """The exceptions that are its answers, its server's among them, in the form of `function`."""
    config: "Config | None" = None

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise ValueError(
                f"{self.name!r} cannot name a tool. Use up to 48 letters, digits and underscores: "
                '@tool(name="my_tool").'
            )
        if len(self.signature.description.encode()) > DESCRIPTION_LIMIT:
            raise ValueError(
                f"Tool {self.name}: clients cut a description at {DESCRIPTION_LIMIT:,} bytes. "
                "Shorten its docstring, or its description=."
            )

    @classmethod
    def of(cls, tool: AnyTool) -> "ToolSpec":
        name, options = tool.name, tool.options
        (signature, output), origin = describe_tool(tool), tool.function.__module__
        defined = getattr(sys.modules.get(origin), getattr(tool.function, "__name__", ""), None)
        if isinstance(defined, Tool) and defined.options.sandboxed:  # Also under a second name.
            options = options._replace(sandboxed=True)
        adds_claim = options.takes_claim and "claim" not in signature.schema["properties"]
        if adds_claim:
            signature.schema["properties"]["claim"] = {"type": "string"}
        spec = cls(
            name,
            options,
            signature,
            tool,
            origin=origin,
            adds_claim=adds_claim,
            output_schema=output,
        )
        if options.isolation == "thread":
            return spec
        setup = refer(options.setup, name) if options.setup else None
        return replace(spec, function=refer(tool.function, name), setup=setup)

    @cached_property
    def built_in(self) -> bool:
        return self.origin.startswith(("loom.", "loom_tools."))

    @property
    def relayed(self) -> bool:
        return isinstance(self.function, Remote)

    @property
    def is_behind_search(self) -> bool:
        """Whether it is an upstream's tool that `mcp_search` finds."""
        return self.relayed and self.method == "tools/call" and not self.listed

    @cached_property
    def for_readers(self) -> "ToolSpec":
        return _reading_form(self)

    @cached_property
    def output(self) -> Output:
        return Output(self.output_schema, self.relayed)

    @cached_property
    def listing(self) -> dict[str, Any]:
        """Its entry in `tools/list`."""
        options, signature = self.options, self.published or self.signature
        hints = {"readOnlyHint": options.read_only, "openWorldHint": options.open_world}
        if not options.read_only:  # The protocol gives these two no meaning otherwise.
            hints |= {"destructiveHint": options.destructive, "idempotentHint": options.idempotent}
        meta = {RELAYED: self.relayed, ALWAYS_LOAD: self.always_loaded}
        meta = {key: value for key, value in meta.items() if value}
        output = self.output.published(needs_object=False)
        return {
            "name": self.name,
            "description": signature.description or self.name,
            "inputSchema": portable(signature.schema),
            **({} if output is None else {"outputSchema": output}),
            "annotations": hints,
            **({"_meta": meta} if meta else {}),
        }


def describe_all(tools: Sequence[AnyTool], internal: Sequence[AnyTool]) -> list[ToolSpec]:
    """Raises TypeError or ValueError, with the repair, for a mistake in a definition."""
    for name, count in Counter(tool.name for tool in (*tools, *internal)).items():
        if count > 1:
            raise ValueError(f'{count} tools are named {name}. Rename one: @tool(name="other").')
    unlisted = [replace(ToolSpec.of(tool), listed=False) for tool in internal]
    return [*map(ToolSpec.of, tools), *unlisted]


def in_force(
    specs: Sequence[ToolSpec],
    settings: Settings,
    is_built_in: Callable[[str], bool],
    warnings: list[str],
) -> list[ToolSpec]:
    """Less those that are disabled, and any that takes the name of an earlier one."""
    chosen: dict[str, ToolSpec] = {}
    known = [spec.name for spec in specs]
    # A glob spares the unlisted calls behind resources, prompts, hooks and `loom undo`.
    tools = [spec.name for spec in specs if spec.listed or spec.nested_only or spec.relayed]
    disabled = set(settings.tools.disabled)
    for name in settings.tools.disabled:
        if is_glob(name):
            disabled.update(matched := list(filter(name_test(name), tools)))
            if not (matched or is_built_in(name)):
                warnings.append(f"tools.disabled: no tool matches {name!r}.")
        elif name not in known and not is_built_in(name):
            warnings.append(f"tools.disabled: there is no tool {name!r}. {suggest(name, known)}")
    for spec in specs:
        if spec.name in disabled:
            continue
        if spec.options.always_load and settings.mcp.surface == "companion":
            spec = replace(spec, always_loaded=True)
        if spec.name in chosen:
            warnings.append(f"{spec.name} of {spec.origin} is left out: the name is taken.")
        else:
            chosen[spec.name] = _reading_form(spec) if settings.mcp.read_only else spec
    return list(chosen.values())


def _reading_form(spec: ToolSpec) -> ToolSpec:
    if not spec.options.reading_form:
        return spec
    schema = deepcopy(spec.signature.schema)
    description = spec.options.reading_form(schema)
    published = spec.signature._replace(description=description, schema=schema)
    return replace(spec, options=spec.options._replace(read_only=True), published=published)
