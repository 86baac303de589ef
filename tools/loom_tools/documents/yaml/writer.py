"""The writer, which spells new values in the style of the text around them."""

import re
from bisect import bisect
from functools import cached_property
from typing import Any, NamedTuple

from loom_tools.documents.yaml import scalars
from loom_tools.documents.yaml.changes import Tagged, Verbatim
from loom_tools.documents.yaml.nodes import Child, Node
from loom_tools.documents.yaml.reader import Reader
from loom_tools.documents.yaml.source import YamlText

_ENDS_A_FLOW_SCALAR = re.compile(r"[,\[\]{}?]|^:")
_LONGEST_SIMPLE_KEY = 1000


class Style(NamedTuple):
    step: int
    """How far a mapping is indented under its key."""
    list_step: int
    dash: int
    """The width of a dash and the spaces after it."""
    needed_quote: str
    quote: str = ""
    """The quote that strings get even where they need none."""
    key_quote: str = ""


class Writer:
    def __init__(self, reader: Reader, source: YamlText, block_scalars: bool) -> None:
        self._reader = reader
        self._source = source
        self.block_scalars = block_scalars
        self.wrote_block_scalar = False

    @cached_property
    def _indents(self) -> dict[str, list[tuple[int, int]]]:
        """For each kind of nesting, where the text has it and how far it indents."""
        source = self._source
        found: dict[str, list[tuple[int, int]]] = {"mapping": [], "list": [], "dash": []}
        for parent, entry in self._reader.nested:
            body = entry.value.body
            if source.begins_line(body) == (parent.kind == "mapping"):
                kind = entry.value.kind if parent.kind == "mapping" else "dash"
                found[kind].append((body, source.column(body) - source.column(entry.start)))
        return {kind: sorted(places) for kind, places in found.items()}

    def style(self, at: int, neighbour: Child | None = None) -> Style:
        """The indents last seen before `at`, and the quotes that `neighbour` has by choice."""

        def nearest(kind: str, default: int) -> int:
            places = self._indents[kind]
            return places[max(bisect(places, (at, 0)) - 1, 0)][1] if places else default

        counts = self._reader.styles
        step = nearest("mapping", nearest("list", 2) or 2)
        return Style(
            step,
            nearest("list", step),
            max(nearest("dash", 2), 2),
            "'" if counts["'"] > counts['"'] else '"',
            _chosen_quote(neighbour.value, neighbour.key) if neighbour else "",
            _chosen_quote(neighbour.key, None) if neighbour else "",
        )

    def inline(self, value: Any, style: Style, flow: bool) -> str:
        if isinstance(value, Tagged):
            return f"{value.tag} {self.inline(value.value, style, flow)}"
        if isinstance(value, Verbatim):
            if not (flow and _ENDS_A_FLOW_SCALAR.search(value.text)):
                return value.text
            value = value.text
        if isinstance(value, str):
            if not style.quote and scalars.can_be_plain(value, flow):
                return value
            return scalars.quoted(value, style.quote or style.needed_quote)
        if isinstance(value, dict):
            keys = [self.key(key, style, True) for key in value]
            items = [self.inline(item, style, True) for item in value.values()]
            return "{" + ", ".join(map("{}: {}".format, keys, items)) + "}"
        if isinstance(value, list):
            return "[" + ", ".join([self.inline(item, style, True) for item in value]) + "]"
        return scalars.spelled(value)

    def key(self, key: Any, style: Style, flow: bool) -> str:
        text = self.inline(key, style._replace(quote=style.key_quote), flow)
        return f"? {text}" if len(text) > _LONGEST_SIMPLE_KEY else text

    def block(self, value: dict[Any, Any] | list[Any], style: Style, column: int) -> list[str]:
        """The lines of a collection that is not empty."""
        indent = " " * column
        lines: list[str] = []
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in pairs:
            if isinstance(value, list):
                opening = indent + "-".ljust(style.dash - 1)
            elif (name := self.key(key, style, False)).startswith("? "):
                lines.append(indent + name)
                opening = indent + ":"
            else:
                opening = f"{indent}{name}:"
            compact = isinstance(value, list) and not isinstance(item, Tagged)
            if isinstance(item, Tagged):
                opening, item = f"{opening} {item.tag}", item.value
            if not is_filled(item):
                head, tail = self.scalar(item, style, column + style.step)
                lines += [f"{opening} {head}", *tail]
            elif compact:
                first, *rest = self.block(item, style, column + style.dash)
                lines += [f"{opening} {first.lstrip(' ')}", *rest]
            else:
                step = step_for(item, style, isinstance(value, dict))
                lines += [opening, *self.block(item, style, column + step)]
        return lines

    def scalar(
        self, value: Any, style: Style, column: int, indicator: str = ""
    ) -> tuple[str, list[str]]:
        """What goes on the key's line, and the lines below it if it is a block scalar."""
        if not (
            self.block_scalars
            and isinstance(value, str)
            and (indicator or "\n" in value)
            and scalars.can_be_block(value)
        ):
            return self.inline(value, style, False), []
        self.wrote_block_scalar = True
        lines = value.removesuffix("\n").split("\n")
        header = ">" if indicator == ">" and len(lines) == 1 else "|"
        chomping = "" if value.endswith("\n") else "-"
        return header + chomping, [line and " " * column + line for line in lines]


def is_filled(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def step_for(value: Any, style: Style, under_key: bool) -> int:
    return style.list_step if under_key and isinstance(value, list) else style.step


def _chosen_quote(node: Node | None, key: Node | None) -> str:
    if key and key.style == '"' and not key.height and _chosen_quote(key, None):
        return '"'
    if node is None or node.style not in ("'", '"'):
        return ""
    return node.style if scalars.can_be_plain(str(node.value), False) else ""
