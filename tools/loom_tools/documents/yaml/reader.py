"""The reader, which builds the tree from the parser's events in one pass, with no recursion."""

import gc
import re
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError

from loom_tools import ErrorKind, ToolError
from loom_tools.documents.format import DEPTH_LIMIT, SIZE_LIMIT
from loom_tools.documents.splicing import past
from loom_tools.documents.values import spelling
from loom_tools.documents.yaml import masks, templates
from loom_tools.documents.yaml.errors import ANCHOR_NAME, error_at, explained, template_error
from loom_tools.documents.yaml.nodes import Child, Kind, Node, Root, Tag, key_of
from loom_tools.documents.yaml.scalars import STANDARD, resolve
from loom_tools.documents.yaml.source import line_and_column, next_token
from loom_tools.text.characters import NOT_UTF8, PASS_ENCODING, named
from loom_tools.text.encoding import has_undecoded

BLOCK_HEADER = re.compile(r"[|>][-+0-9]*")
_PROPERTY = re.compile(r"&[\w-]+|!\S*")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")
_AFTER_ANCHOR = re.compile(r"[ \t\r\n,\]}]|\Z")


def read(text: str, name: str) -> "Reader":
    # The tree has no cycles, and collections while it grows would cost more than building it.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return _read(text, name)
    finally:
        if collecting:
            gc.enable()


def _read(text: str, name: str) -> "Reader":
    if forbidden := _FORBIDDEN.search(text):
        at = forbidden.start()
        if has_undecoded(forbidden[0]):
            raise error_at(text, name, at, f"this byte {NOT_UTF8}", advice=PASS_ENCODING)
        raise error_at(text, name, at, f"YAML does not allow the character {named(text[at])}")
    if not masks.is_misread(text):
        with suppress(MarkedYAMLError):
            return Reader(text, name).run(text, {})
    try:
        return _read_masked(text, name)
    except MarkedYAMLError as error:
        problem, context = str(error.problem), None
        if error.context and error.context_mark:
            context = error.context_mark.index
            problem += f" ({error.context} from line {line_and_column(text, context)[0]})"
        if "alphabetic or numeric" in problem and context is not None and text[context] in "&*":
            problem = f"{ANCHOR_NAME}. A string that starts with {text[context]} needs quotes"
        at = min(error.problem_mark.index, len(text))
        raise explained(text, name, at, context, problem) from None


def _read_masked(text: str, name: str) -> "Reader":
    masked, unmask = masks.masked(text)
    untabbed = masks.without_idle_tabs(masked)
    reader = Reader(text, name).run(untabbed, unmask)
    # Only a parse tells which of the tabs were in block scalars, where they count.
    exact = masks.without_idle_tabs(masked, reader.blocks)
    return reader if exact == untabbed else Reader(text, name).run(exact, unmask)


class Reader:
    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self.roots: list[Root] = []
        self.aliases: dict[Node, list[Node]] = {}
        """The anchored nodes that are used, each with its aliases."""
        self.nested: list[tuple[Node, Child]] = []
        """Block collections, each with one of its entries that holds a block collection."""
        self.styles = {'"': 0, "'": 0, "|": 0, ">": 0}
        """How many scalars have each style."""
        self.blocks: list[tuple[int, int]] = []
        """The spans of block scalars, with the blank lines after them."""
        self.has_tags = False
        self._has_templates = any(opener in text for opener in ("{{", "{%", "<%"))
        # The parser drops a last line of nothing but spaces unless it is ended.
        self._ending = "\n" if text.endswith(" ") and text.rstrip(" ").endswith("\n") else ""
        self._anchors: dict[str, Node] = {}
        self._expansion = 0

    def error(self, at: int, problem: str, kind: ErrorKind = "parse_error") -> ToolError:
        return error_at(self.text, self.name, at, problem, kind)

    def run(self, stream: str, unmask: dict[int, str]) -> "Reader":
        above: list[tuple[Node, list[Node]]] = []
        children: list[Node] = []
        opening: Any = None
        for event in YAML(typ="safe").parse(stream + self._ending):
            kind = type(event)
            if kind is events.ScalarEvent:
                children.append(self._scalar(event, unmask))
            elif kind is events.MappingStartEvent or kind is events.SequenceStartEvent:
                node = self._node("mapping" if kind is events.MappingStartEvent else "list", event)
                node.flow = bool(event.flow_style)
                above.append((node, children))
                children = []
                self._check_depth(node, len(above))
            elif kind is events.MappingEndEvent or kind is events.SequenceEndEvent:
                node, siblings = above.pop()
                self._close(node, children, event)
                children = siblings
                children.append(node)
            elif kind is events.AliasEvent:
                children.append(self._alias(event))
                self._check_depth(children[-1], len(above) + children[-1].height)
            elif kind is events.DocumentStartEvent:
                opening = event
                self._anchors = {}
            elif kind is events.DocumentEndEvent:
                self._document(opening, children.pop())
        return self

    def _check_depth(self, node: Node, depth: int) -> None:
        if depth > DEPTH_LIMIT:
            raise self.error(node.start, f"the limit is {DEPTH_LIMIT} levels", "too_large")

    def _document(self, opening: Any, node: Node) -> None:
        start = opening.start_mark.index
        opened = opening.end_mark.index if opening.explicit else None
        if opened is not None and node.start == node.end:
            _place(node, opened)
        entry = Child(start, opened, None, node)
        self.roots.append(Root(start, opening.explicit, entry))

    def _node(self, kind: Kind, event: Any) -> Node:
        node = Node(kind, event.start_mark.index, event.end_mark.index)
        anchor, tag = event.anchor, event.tag
        if anchor is None and tag is None:
            return node
        for _ in range((anchor is not None) + (tag is not None)):
            node.lead = past(_PROPERTY, self.text, node.body)
            if self.text[node.body] == "!":
                node.tag = Tag(str(tag), node.body, node.lead)
                self.has_tags = True
            elif not _AFTER_ANCHOR.match(self.text, node.lead):
                raise self.error(node.body, ANCHOR_NAME)
            node.body = next_token(self.text, node.lead)
        if anchor is not None:
            node.anchor = anchor
            self._anchors[anchor] = node
        return node

    def _scalar(self, event: Any, unmask: dict[int, str]) -> Node:
        node = self._node("scalar", event)
        text = event.value.translate(unmask) if unmask else event.value
        node.value = resolve(text, event.style, node.tag.name if node.tag else None)
        node.weight += len(text)
        if event.style:
            node.style = event.style
            self.styles[node.style] += 1
            if node.is_block_scalar:
                self.blocks.append((node.body, node.end))
                node.end = self._block_end(node)
        elif node.body > node.end:
            node.body = node.end
        elif self._has_templates and (tag := templates.tag_misread_in(node, self.text)) is not None:
            raise template_error(self.text, self.name, tag)
        return node

    def _block_end(self, node: Node) -> int:
        """The end of the last line that counts: the parser's mark is past blank lines too."""
        written = self.text[node.body : node.end] + self._ending * (node.end > len(self.text))
        header = written[: past(BLOCK_HEADER, written, 0)]
        lines = re.split(r"(\r\n?|\n)", written)
        if "+" in header:
            surplus = 0 if lines[-1].strip(" ") else 1
        else:
            # A last line of nothing but spaces counts if it is deeper than the indentation.
            value = str(node.value).removesuffix("\n")
            counted = value[len(value.rstrip(" \n")) :].count("\n")
            blank = written[len(written.rstrip(" \r\n")) :].replace("\r\n", "\n")
            surplus = len(blank.replace(" ", "")) - counted
        return node.body + sum(map(len, lines[: max(1, len(lines) - 2 * max(surplus, 0))]))

    def _alias(self, event: Any) -> Node:
        node = Node("alias", event.start_mark.index, event.end_mark.index)
        target = self._anchors.get(event.anchor)
        if target is None:
            raise self.error(node.start, f"no anchor &{event.anchor} comes before this alias")
        if target.kind != "scalar" and target.value is None:
            raise self.error(node.start, f"the alias *{event.anchor} is inside its own anchor")
        self._expansion += target.weight
        if self._expansion > SIZE_LIMIT:
            problem = f"its aliases expand past the limit of {SIZE_LIMIT >> 20} MiB"
            raise self.error(node.start, problem, "too_large")
        node.target, node.value = target, target.value
        node.height, node.weight = target.height, target.weight
        self.aliases.setdefault(target, []).append(node)
        return node

    def _close(self, node: Node, children: list[Node], event: Any) -> None:
        text = self.text
        bracketed = node.flow and event.end_mark.index > event.start_mark.index
        at = node.body + bracketed
        keyed = node.kind == "mapping"
        node.entries = []
        for index in range(keyed, len(children), 1 + keyed):
            start = next_token(text, at)
            if node.flow and text[start] == ",":
                start = next_token(text, start + 1)
            value = children[index]
            if keyed:
                entry = self._pair(start, children[index - 1], value, node.flow)
            else:
                entry = Child(start, None if node.flow else start + 1, None, value)
            node.entries.append(entry)
            if value.height and value.is_block_collection:
                self.nested.append((node, entry))
            at = value.end
        node.end = event.end_mark.index if bracketed else at
        if bracketed and templates.is_placeholder(node, text):
            node.kind, node.flow, node.is_placeholder = "scalar", False, True
            node.value = text[node.body : node.end]
            node.weight += len(node.value)
            return
        node.bare = node.flow and not bracketed
        node.height = 1 + max([child.height for child in children], default=0)
        node.weight += sum([child.weight for child in children])
        if keyed:
            node.members = self._members(node)
            node.value = {key: entry.value.value for key, entry in node.members.items()}
        else:
            node.value = [child.value for child in children]

    def _pair(self, start: int, key: Node, value: Node, flow: bool) -> Child:
        text = self.text
        colon = next_token(text, key.end)
        opened = colon + 1 if colon < value.start and text[colon] == ":" else None
        if value.start == value.end:
            # In a flow mapping the colon needs its space, so the space is the entry's.
            _place(value, opened + (flow and text[opened] == " ") if opened else key.end)
        merges = key.value == "<<" and not key.style and not key.tag
        merges = merges or (key.tag is not None and key.tag.name == STANDARD + "merge")
        return Child(start, opened, key, value, merges)

    def _members(self, node: Node) -> dict[Any, Child]:
        own: dict[Any, Child] = {}
        inherited: dict[Any, Child] = {}
        for entry in node.entries:
            if entry.merges:
                self._inherit(entry, inherited)
                continue
            key = key_of(entry, self.text)
            if (first := own.setdefault(key, entry)) is not entry:
                line, _ = line_and_column(self.text, first.start)
                problem = f"the key {spelling(key)!r} repeats the one on line {line}"
                if spelling(other := key_of(first, self.text)) != spelling(key):
                    problem += (
                        f", since {spelling(other)} has the same value. Quotes keep them apart"
                    )
                raise explained(self.text, self.name, entry.start, None, problem)
        return inherited | own if inherited else own

    def _inherit(self, entry: Child, members: dict[Any, Child]) -> None:
        """Add to `members` the keys of a `<<` entry that it lacks."""
        value = entry.value.target or entry.value
        sources = [item.value for item in value.entries] if value.kind == "list" else [value]
        for source in sources:
            mapping = source.target or source
            if mapping.is_placeholder:
                raise template_error(self.text, self.name, mapping.body)
            if mapping.kind != "mapping":
                raise self.error(source.start, "`<<` takes a mapping or a list of mappings")
            for key, member in mapping.members.items():
                members.setdefault(key, member)


def _place(empty: Node, at: int) -> None:
    """The parser may put an empty value at the next token, which can be lines away."""
    empty.start = empty.lead = empty.body = empty.end = at
