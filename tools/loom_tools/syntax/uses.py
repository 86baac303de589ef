"""Where a name occurs in a parsed text, and on what receiver."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from loom_tools.syntax.grammar import kinds
from loom_tools.syntax.source import Source
from loom_tools.syntax.tree import Node, encodable, select
from loom_tools.text.encoding import printable

_LONGEST_RECEIVER = 60
_SEPARATORS = (".", "::", "->", "?.", "optional_chain", "&.", "?->")
_SUFFIXES = ("navigation_suffix", "member_binding_expression")
"""Nodes that hold a separator and a name, and follow the receiver."""
_NAME = re.compile(r"[\w$#]+(?:-\w+)*[?!]?")
_IN_A_LEAF = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|//.*|((?:\w+\.)*\w+)""")


class Use(NamedTuple):
    start: int
    end: int
    receiver: str
    """What stands before the dot, if there is one."""


def is_identifier(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def uses(source: Source, names: Collection[str]) -> list[Use]:
    """Every occurrence outside comments and strings, definitions too, in source order."""
    language = source.language
    spelled = "|".join(re.sub(r"[$?]", r"\\\g<0>", encodable(name)) for name in names)
    whole = f"^{language.name_prefix}(?:{spelled})$"
    nodes = source.select({**kinds(*language.identifiers), "regex": whole})
    found = [Use(*source.span(node), _receiver(source, node)) for node in nodes]
    if language.unparsed:
        for leaf in select(source.root, {**kinds(*language.unparsed), "regex": spelled}):
            found += _in_leaf(source, leaf, names)
    return sorted(found)


def _receiver(source: Source, node: Node) -> str:
    at = source.span(node)[0]
    if source.language.name == "bash":
        return source.text_of(node).rpartition("::")[0].replace("::", ".")
    lua = (":",) if source.language.name == "lua" else ()
    if not source.text[max(0, at - 200) : at].rstrip().endswith((".", "::", "->", *lua)):
        return ""  # Finding a sibling takes as long as the list that holds it.
    if (parent := node.parent()) and parent.kind() == "generic_name":
        node = parent
    separator = node.prev()
    if not separator or separator.kind() not in (*_SEPARATORS, *lua):
        return ""
    before, parent = separator.prev(), node.parent()
    if parent and parent.kind() in _SUFFIXES:
        before = parent.prev()
    if before and before.kind() == "?":
        before = before.prev()
    if not before or not parent:
        return ""
    start, end = source.span(before)
    if parent.kind() == "dotted_name":  # The one flat chain: elsewhere, receivers nest.
        start = source.span(parent)[0]
    if end - start > 4 * _LONGEST_RECEIVER:
        return "(...)"
    text = "".join(source.text[start:end].split()).replace("::", ".")
    text = re.sub(r"\([^()]+\)", "(...)", text)
    return printable(text) if len(text) <= _LONGEST_RECEIVER else "(...)"


def _in_leaf(source: Source, leaf: Node, names: Collection[str]) -> Iterator[Use]:
    for chain in _IN_A_LEAF.finditer(source.text, *source.span(leaf)):
        at = chain.start()
        for part in (chain[1] or "").split("."):
            if part in names:
                yield Use(at, at + len(part), source.text[chain.start() : at].rstrip("."))
            at += len(part) + 1
