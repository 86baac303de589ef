"""A server's resources and prompts: checked, listed, and turned into calls for the router."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from loom.dispatch.call import Call
from loom.dispatch.schema.describe import describe
from loom.errors import suggest
from loom.resources.decorators import Offer, Prompt, Resource
from loom_tools import Caller, Result, Tool, ToolError
from loom_tools.api.definition import Options

if TYPE_CHECKING:
    from mcp import UriTemplate

Data = dict[str, Any]


class Entry:
    """A resource or a prompt, with the unlisted tools that run its functions."""

    def __init__(self, offer: Offer[..., Any], register: Callable[..., str]) -> None:
        self.kind = type(offer).__name__.lower()
        self.subject = f"{self.kind.title()} {offer.name}"
        self.offer = offer
        signature = describe(offer.function, offer.name, self.kind.title())
        self.description = offer.options.description or signature.description or offer.name
        self.fields: Data = signature.schema["properties"]
        self.required: list[str] = signature.schema.get("required", [])
        self.route = register(f"{self.kind}_{offer.name}", offer.function, offer.options)
        self._completers: dict[str, tuple[str, str]] = {}
        for field, completer in offer.complete.items():
            if field not in self.fields:
                said = f"complete= names {field!r}, which is not a parameter."
                raise ValueError(f"{self.subject}: {said} {suggest(field, self.fields)}")
            if callable(completer):
                typed = list(describe(completer, field, "Completer of").schema["properties"])
                if len(typed) != 1:
                    said = f"the completer of {field} must take one argument: `typed: str`."
                    raise TypeError(f"{self.subject}: {said}")
                route = register(f"complete_{offer.name}_{field}", completer, offer.options)
                self._completers[field] = route, typed[0]

    def call(self, arguments: Data) -> Call:
        return Call(self.route, arguments, client="python", internal=True, returns=self.kind)

    def complete(self, field: str, typed: str) -> Call | list[str]:
        """The suggestions for an argument, or the call that gives them."""
        if field in self._completers:
            route, parameter = self._completers[field]
            return Call(route, {parameter: typed}, internal=True)
        values: Any = self.offer.complete.get(field) or self.fields.get(field, {}).get("enum", [])
        return [each for each in map(str, values) if each.lower().startswith(typed.lower())]


class ResourceEntry(Entry):
    def __init__(self, resource: Resource[..., Any], register: Callable[..., str]) -> None:
        super().__init__(resource, register)
        self.uri = resource.uri
        self.template = self._parse() if "{" in self.uri else None
        variables = self.template.variable_names if self.template else []
        for name in variables:
            if name not in self.fields:
                said = f"its URI has {{{name}}}. Add a parameter `{name}: str`."
                raise TypeError(f"{self.subject}: {said}")
        for name in self.required:
            if name not in variables:
                said = f"nothing fills {name}. Put {{{name}}} in its URI, or give it a default."
                raise TypeError(f"{self.subject}: {said}")
        self._type = {"mimeType": resource.mime_type} if resource.mime_type else {}
        address = {"uriTemplate" if self.template else "uri": self.uri}
        self.listing = address | {"name": resource.name, "description": self.description}
        self.listing |= self._type

    def contents(self, uri: str, result: Result) -> Data:
        return {"uri": uri, **result.data, **self._type}

    def _parse(self) -> "UriTemplate":
        from mcp import InvalidUriTemplate, UriTemplate

        try:
            return UriTemplate.parse(self.uri)
        except InvalidUriTemplate as error:
            said = f"{error}. Write a template such as notes://{{title}}."
            raise ValueError(f"{self.subject}: {said}") from None


class PromptEntry(Entry):
    @property
    def listing(self) -> Data:
        arguments = [
            {"name": name, "required": name in self.required}
            | {key: field[key] for key in field.keys() & {"description"}}
            for name, field in self.fields.items()
        ]
        return {"name": self.offer.name, "description": self.description, "arguments": arguments}


class Published:
    """Making one raises, with the repair, for a resource or a prompt that cannot be served."""

    def __init__(
        self,
        resources: Sequence[Resource[..., Any]],
        prompts: Sequence[Prompt[..., Any]],
        taken: Iterable[str],
    ) -> None:
        """`taken` holds the names of the server's tools."""
        for uri, count in Counter(each.uri for each in resources).items():
            if count > 1:
                raise ValueError(f"{count} resources have the URI {uri}. Give each its own.")
        for name, count in Counter(each.name for each in prompts).items():
            if count > 1:
                said = 'Rename one: @prompt(name="other").'
                raise ValueError(f"{count} prompts are named {name}. {said}")
        self.tools: list[Tool[..., Any]] = []
        self._taken = set(taken)
        self.resources = {each.uri: ResourceEntry(each, self._register) for each in resources}
        self.prompts = {each.name: PromptEntry(each, self._register) for each in prompts}
        self._listeners: set[Callable[[str], object]] = set()

    def open_to(self, caller: Caller | None) -> Self:
        """Those that the router would let this caller use, so that no list names another."""
        if not caller or caller.tools is None:
            return self
        shown = copy(self)
        shown.resources = {uri: e for uri, e in self.resources.items() if caller.is_given(e.route)}
        shown.prompts = {name: e for name, e in self.prompts.items() if caller.is_given(e.route)}
        return shown

    def resource(self, uri: str) -> tuple[ResourceEntry, Call]:
        """A fixed URI wins over templates, and an earlier template over a later one."""
        if (entry := self.resources.get(uri)) and not entry.template:
            return entry, entry.call({})
        for entry in self.resources.values():
            if entry.template and (arguments := entry.template.match(uri)) is not None:
                return entry, entry.call(dict(arguments))
        said = f"There is no resource {uri[:200]!r}. {suggest(uri, self.resources)}"
        raise ToolError(said, "not_found")

    def prompt(self, name: str) -> PromptEntry:
        if name not in self.prompts:
            said = f"There is no prompt {name[:80]!r}. {suggest(name, self.prompts)}"
            raise ToolError(said, "not_found")
        return self.prompts[name]

    def on_change(self, listener: Callable[[str], object]) -> Callable[[], object]:
        """Hear, on any thread, the URI of each resource that changes. Returns how to stop."""
        self._listeners.add(listener)
        return partial(self._listeners.discard, listener)

    def changed(self, uri: str) -> None:
        for listener in self._listeners.copy():
            listener(uri)

    def _register(self, wanted: str, function: Callable[..., Any], options: Options) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]", "_", wanted)[:42]
        name, number = stem, 1
        while name in self._taken:
            number += 1
            name = f"{stem}_{number}"
        self._taken.add(name)
        self.tools.append(Tool(function, name, options))
        return name
