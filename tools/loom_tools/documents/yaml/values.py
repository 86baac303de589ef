"""Splices that replace one value. Its anchor stays, and so does the comment on its first line."""

import re
from typing import Any

from loom_tools.documents.splicing import after_spaces, before_spaces, past
from loom_tools.documents.values import type_of
from loom_tools.documents.yaml.changes import Tagged, Verbatim
from loom_tools.documents.yaml.entries import remove_lines
from loom_tools.documents.yaml.nodes import Child, Node
from loom_tools.documents.yaml.reader import BLOCK_HEADER
from loom_tools.documents.yaml.scalars import DATE, STANDARD
from loom_tools.documents.yaml.source import YamlText
from loom_tools.documents.yaml.writer import Style, Writer, is_filled, step_for

_WHITE = re.compile(r"[ \r\n]*")


def replace(
    source: YamlText, writer: Writer, parent: Node | None, entry: Child, value: Any
) -> None:
    node = entry.value
    entries = node.entries if node.kind in ("mapping", "list") else []
    style = writer.style(node.end, entries[-1] if entries else None)
    if node.style in ("'", '"') and isinstance(value, str):
        style = style._replace(quote=node.style)
    if node.tag and not _tag_fits(node, value):
        start = node.tag.start
        if not source.begins_line(start):
            start = before_spaces(source.text, start)
        source.splice(start, node.tag.end)
    if not node.style and _is_date(node.value) and _is_date(value):
        value = Verbatim(value)  # Quotes would make a string of what most readers take for a date.
    if parent and parent.flow:
        text = writer.inline(value, style, True)
        if node.body == node.end and entry.key and entry.opened is None:
            text = ": " + text
        elif node.body == node.end and source.text[node.body - 1] != " ":
            text = " " + text
        source.splice(node.body, node.end, text)
        return
    head, tail = _written(source, writer, parent, entry, value, style)
    _put(source, parent, entry, head, tail)


def _is_date(value: Any) -> bool:
    return isinstance(value, str) and DATE.fullmatch(value) is not None


def _tag_fits(node: Node, value: Any) -> bool:
    assert node.tag is not None
    if node.kind != "scalar" or node.tag.name.startswith(STANDARD) or node.tag.name == "!":
        return type_of(value) is type_of(node.value)
    return not isinstance(value, dict | list)


def _written(
    source: YamlText, writer: Writer, parent: Node | None, entry: Child, value: Any, style: Style
) -> tuple[str, list[str]]:
    """The new text for the value's first line, and the lines below that."""
    node = entry.value
    tag = ""
    if isinstance(value, Tagged):
        tag, value = value
    column = source.column(entry.start) if parent else 0
    if not is_filled(value):
        if parent is None:
            return writer.inline(value, style, False), []
        indent = _content_column(source, node) or column + style.step
        head, tail = writer.scalar(value, style, indent, node.style if node.is_block_scalar else "")
        return f"{tag} {head}".lstrip(), tail
    items = value.values() if isinstance(value, dict) else value
    if node.flow and (node.entries or not any(map(is_filled, items))):
        return writer.inline(value, style, False), []
    below = node.is_block_collection and source.begins_line(node.body)
    under_key = parent is not None and parent.kind == "mapping"
    if parent and not (under_key or below or tag or node.lead > node.start):
        gap = after_spaces(source.text, entry.start + 1)
        if gap == node.body or node.body == node.end:
            width = max(node.body - entry.start, 2)
            first, *rest = writer.block(value, style, column + width)
            return first.lstrip(" "), rest
    if below and type(value) is type(node.value):
        column = source.column(node.body)
    elif parent:
        column += step_for(value, style, under_key)
    return tag, writer.block(value, style, column)


def _content_column(source: YamlText, node: Node) -> int:
    """The indentation of a block scalar's text, or 0."""
    if not node.is_block_scalar:
        return 0
    first = past(_WHITE, source.text, source.next_line(node.body))
    return source.column(first) if first < node.end else 0


def _put(source: YamlText, parent: Node | None, entry: Child, head: str, tail: list[str]) -> None:
    node = entry.value
    # Past the last of the value's tag, anchor and indicator.
    lead = node.lead if node.lead > node.start else entry.opened
    after = source.next_line(node.end)
    start, end, below = node.body, node.end, after
    if node.is_block_scalar:
        end = past(BLOCK_HEADER, source.text, start)
        below = source.next_line(end)
    if start == end:
        if parent and entry.opened is None:
            head = f"{' ' * source.column(entry.start)}: {head}".rstrip()
            source.splice_lines(after, after, [head, *tail])
            return
        if parent is None and lead == node.lead == entry.opened and head:
            head, tail = "", [head]
        source.splice(start, end, head and " " + head)
    elif source.begins_line(start) and (node.is_block_collection or not head):
        if parent is None and head:
            head, tail = "", [head]
        if head and lead is not None:
            source.splice(lead, lead, " " + head)
        if node.is_block_collection:
            for old in node.entries:
                remove_lines(source, old)
        else:
            source.splice(before_spaces(source.text, start), after)
        below = after
    else:
        source.splice(start if head else before_spaces(source.text, start), end, head)
    source.splice_lines(below, after, tail)
