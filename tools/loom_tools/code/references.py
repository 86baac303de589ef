"""Where names occur in code, and the `references` action."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from loom_tools import Budget, Context, ToolError
from loom_tools.code.files import Files
from loom_tools.code.wording import MOST_HITS, hit
from loom_tools.syntax.grammar import kinds
from loom_tools.syntax.source import Language, Source, split_name
from loom_tools.syntax.tree import Node, encodable, select
from loom_tools.text.encoding import printable
from loom_tools.text.wording import counted

SYNTACTIC = "syntactic: it matches names, not types, so it joins namesakes and misses aliases"

_DEFINITIONS = "defined at"
_MOST_GROUPS = 40
_LONGEST_RECEIVER = 60
_SEPARATORS = (".", "::", "->", "?.", "optional_chain")
_NAME = re.compile(r"[\w$#]+[?!]?")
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
    nodes = select(source.root, {**kinds(*language.identifiers), "regex": f"^(?:{spelled})$"})
    found = [Use(*source.span(node), _receiver(source, node)) for node in nodes]
    if language.unparsed:
        for leaf in select(source.root, {**kinds(*language.unparsed), "regex": spelled}):
            found += _in_leaf(source, leaf, names)
    return sorted(found)


def references(
    ctx: Context, files: Files, start: Path, language: Language | None, typed: str
) -> str:
    wanted = split_name(typed)[0]
    if not is_identifier(name := wanted.rpartition(".")[2]):
        raise ToolError(
            f"{typed!r} is not a name. Give one such as get_all or Registry.get_all, "
            "or use search for a pattern."
        )
    totals: Counter[str] = Counter()
    rows: defaultdict[str, list[str]] = defaultdict(list)
    file_count = 0
    for file, source in files.under(start, language, words=[name]):
        files.check(file, source)
        if not (found := uses(source, [name])):
            continue
        file_count += 1
        defined = {at for symbol in source.symbols for at in symbol.name_at}
        seen = set()
        for use in found:
            group = f"{use.receiver}.{name}" if use.receiver else name
            group = _DEFINITIONS if use.end in defined else group
            if (place := (group, source.line_at(use.start))) not in seen:
                seen.add(place)
                totals[group] += 1
                if totals[group] <= MOST_HITS:
                    rows[group].append(hit(file, source, use.start))
    ctx.note(SYNTACTIC)
    if not totals:
        return f"No references to {name}."

    order = sorted(totals, key=lambda g: (g != _DEFINITIONS, g != wanted, -totals[g], g))
    shown, rest = order[:_MOST_GROUPS], order[_MOST_GROUPS:]
    share = _share([rows[group] for group in shown], ctx.budget)
    lines = [f"{name}: {counted(totals.total(), 'reference')} in {counted(file_count, 'file')}"]
    for group in shown:
        total = totals[group]
        cut = f"{share} of " if total > share else ""
        lines += [f"{group} ({cut}{total:,}):"]
        lines += [f"  {row}" for row in rows[group][:share]]
    if rest:
        others = sum(totals[group] for group in rest)
        lines.append(f"{counted(len(rest), 'other receiver')} ({others:,})")
    if rest or max(totals.values()) > share:
        ctx.note("not all are shown; narrow path, or put a receiver first by naming it")
    return "\n".join(lines)


def _share(groups: list[list[str]], budget: Budget) -> int:
    """How many rows each group may show, so that a large one crowds out no other."""
    count = size = 0
    for share in range(MOST_HITS):
        layer = [rows[share] for rows in groups if share < len(rows)]
        count, size = count + len(layer), size + sum(budget.size(f"  {row}\n") for row in layer)
        if count > MOST_HITS or size > budget.text * 0.8:
            return max(share, 1)
    return MOST_HITS


def _receiver(source: Source, node: Node) -> str:
    at = source.span(node)[0]
    if not source.text[max(0, at - 200) : at].rstrip().endswith((".", "::", "->")):
        return ""  # Finding a sibling takes as long as the list that holds it.
    separator = node.prev()
    if not separator or separator.kind() not in _SEPARATORS:
        return ""
    before, parent = separator.prev(), node.parent()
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
