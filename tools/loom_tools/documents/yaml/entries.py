"""Splices that add entries to a collection or take them out. At least one entry stays."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

from loom_tools.documents.splicing import after_spaces, before_spaces, past
from loom_tools.documents.yaml.nodes import Child, Node
from loom_tools.documents.yaml.reader import BLOCK_HEADER
from loom_tools.documents.yaml.source import YamlText, next_token
from loom_tools.documents.yaml.writer import Writer, is_filled

_WHITE = re.compile(r"[ \t\r\n]*")
_BLANK_LINES = re.compile(r"(?: *+(?:\r\n?|\n))*+")


class Plan(NamedTuple):
    removed: set[int]
    added: dict[int, Any]
    """New entries, as a dict or a list, by the index of the kept entry before them, or -1."""


def edit_block(source: YamlText, writer: Writer, node: Node, plan: Plan) -> None:
    entries = node.entries
    column = source.column(entries[0].start)
    for index in sorted(plan.removed):
        remove_lines(source, entries[index])
        if index and index - 1 not in plan.removed and index - 1 not in plan.added:
            _fence_block_scalar(source, node, index, plan.removed)
    if 0 in plan.removed and not source.begins_line(entries[0].start):
        _close_up(source, entries, plan.removed)
    for index, new in plan.added.items():
        neighbour = entries[index if index >= 0 else _first_kept(plan)]
        lines = writer.block(new, writer.style(neighbour.value.end, neighbour), column)
        if index < 0:
            at = neighbour.start
            source.splice(at, at, source.newline(at).join([*lines, " " * column])[column:])
            continue
        values = new.values() if isinstance(new, dict) else new
        if all(map(is_filled, values)) and _is_spaced(source, entries, index):
            lines.insert(0, "")
        at = _past_own_comments(source, neighbour, column)
        source.splice_lines(at, at, lines)


def remove_lines(source: YamlText, entry: Child) -> None:
    start = (
        before_spaces(source.text, entry.start) if source.begins_line(entry.start) else entry.start
    )
    source.splice(start, source.next_line(entry.value.end))


def _close_up(source: YamlText, entries: list[Child], removed: set[int]) -> None:
    """The first entry shared its line with a dash, so what follows it moves up to that dash."""
    at = entries[0].start
    for index, entry in enumerate(entries):
        if index not in removed or entry.start != at:
            break
        at = past(_WHITE, source.text, source.next_line(entry.value.end))
    source.splice(entries[0].start, at)


def _fence_block_scalar(source: YamlText, node: Node, index: int, removed: set[int]) -> None:
    """Keep a block scalar from taking in the blank lines or comment that a removal brings up."""
    leaf = node.entries[index - 1].value.last_leaf()
    if not leaf.is_block_scalar:
        return
    text = source.text
    at = source.next_line(leaf.end)
    column = source.column(node.entries[0].start)
    while True:
        line = past(_BLANK_LINES, text, at)
        if _keeps_blank_lines(text, leaf):
            source.splice(at, line)
        token = after_spaces(source.text, line)
        if index not in removed or node.entries[index].start != token:
            break
        at = source.next_line(node.entries[index].value.end)
        index += 1
    if text.startswith("#", token) and token - line > column:
        source.splice(line + column, token)


def _keeps_blank_lines(text: str, leaf: Node) -> bool:
    return leaf.is_block_scalar and "+" in text[leaf.body : past(BLOCK_HEADER, text, leaf.body)]


def _is_spaced(source: YamlText, entries: list[Child], index: int) -> bool:
    """Whether blank lines part the entries around this one."""
    near = entries[max(index - 2, 0) : index + 2]
    gaps = [source.next_line(entry.value.end) for entry, _ in pairwise(near)]
    return (
        bool(gaps)
        and all(past(_BLANK_LINES, source.text, at) > at for at in gaps)
        and not _keeps_blank_lines(source.text, entries[index].value.last_leaf())
    )


def _past_own_comments(source: YamlText, entry: Child, column: int) -> int:
    """The line after an entry and the comments that are indented under it."""
    at = source.next_line(entry.value.end)
    while (token := after_spaces(source.text, at)) - at > column:
        if not source.text.startswith("#", token):
            break
        at = source.next_line(token)
    return at


def _first_kept(plan: Plan) -> int:
    return next(index for index in range(len(plan.removed) + 1) if index not in plan.removed)


def edit_flow(source: YamlText, writer: Writer, node: Node, plan: Plan) -> None:
    entries = node.entries
    trailing = _comma(source, entries[-1]) is not None
    last = next(index for index in reversed(range(len(entries))) if index not in plan.removed)
    for index in plan.removed:
        _remove_flow(source, entries[index], index > last)
    for index in {*plan.added, last}:
        entry = entries[index if index >= 0 else _first_kept(plan)]
        new = _flow_entries(writer, plan.added.get(index, []), entry)
        own_line = _has_own_lines(source, entry)
        indent = source.text[before_spaces(source.text, entry.start) : entry.start]
        if index < 0:
            gap = source.newline(entry.start) + indent if own_line else " "
            source.splice(entry.start, entry.start, "".join(f"{text},{gap}" for text in new))
            continue
        end, comma = entry.value.end, _comma(source, entry)
        closes = index == last and not trailing
        # A comma straight after a tag would be read as part of it.
        separator = " ," if entry.value.tag and entry.value.tag.end == end else ","
        if new and own_line:
            lines = [f"{indent}{text}," for text in new]
            if closes:
                lines[-1] = lines[-1][:-1]
            if comma is None:
                source.splice(end, end, separator)
            at = source.next_line(comma or end)
            source.splice_lines(at, at, lines)
        else:
            if new:
                source.splice(end, end, f"{separator} {', '.join(new)}")
            if closes and comma is not None:
                source.splice(comma, comma + 1)


def _flow_entries(writer: Writer, new: Any, neighbour: Child) -> list[str]:
    style = writer.style(neighbour.start, neighbour)
    if isinstance(new, list):
        return [writer.inline(item, style, True) for item in new]
    return [writer.inline({key: value}, style, True)[1:-1] for key, value in new.items()]


def _comma(source: YamlText, entry: Child) -> int | None:
    at = next_token(source.text, entry.value.end)
    return at if source.text[at] == "," else None


def _has_own_lines(source: YamlText, entry: Child) -> bool:
    comma = _comma(source, entry)
    end = entry.value.end if comma is None else comma + 1
    return source.begins_line(entry.start) and source.ends_line(end)


def _remove_flow(source: YamlText, entry: Child, at_the_end: bool) -> None:
    start, end, comma = entry.start, entry.value.end, _comma(source, entry)
    if comma is not None and comma == after_spaces(source.text, end):
        end = comma + 1
    elif comma is not None:
        source.splice(comma, comma + 1)
    if source.begins_line(start) and source.ends_line(end):
        source.splice(before_spaces(source.text, start), source.next_line(end))
    elif (at_the_end or source.ends_line(end)) and not source.begins_line(start):
        source.splice(before_spaces(source.text, start), end)
    else:
        source.splice(start, end if source.ends_line(end) else after_spaces(source.text, end))
