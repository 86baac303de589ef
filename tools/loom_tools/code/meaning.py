"""What a call's `name`, `path` and `line` stand for.

If a name has several meanings, `definition` lists them, `references` answers by syntax, and the
other actions list them in an `ambiguous` error. A name that is twice on its line needs its
receiver, as in `self.load`. `implementations`, `callers` and `impact` then look through the whole
project.
"""

import re
from pathlib import Path
from typing import NamedTuple

from loom_tools import ToolError
from loom_tools.code.files import Files
from loom_tools.code.inquiry import Inquiry
from loom_tools.code.places import Document, Place, Target, occurrences, occurrences_in, titled
from loom_tools.lsp.naming import last_word, offsets_of
from loom_tools.syntax.source import (
    Language,
    language_of,
    primary_symbols,
    split_name,
    symbols_named,
)
from loom_tools.text.wording import abridged

_MOST_ASKED = 200
_CANDIDATES = 20
_OWN_RECEIVERS = ("self", "this", "cls")


class Meaning(NamedTuple):
    """One thing that a name stands for."""

    places: list[Place]
    """Where to ask about it: at each overload of a definition, or at one use."""
    definitions: list[Target]
    """It is empty if neither the outline nor a server knows them."""


class Query:
    """The arguments of a call that is about a name."""

    def __init__(
        self, files: Files, start: Path, language: Language | None, name: str, line: int
    ) -> None:
        self.files, self.start, self.language = files, start, language
        self.name, self.line, self.word = name, line, last_word(name)
        self._found: dict[Path, list[Place]] = {}

    def occurrences(self, start: Path) -> list[Place]:
        if start not in self._found:
            self._found[start] = occurrences(self.files, start, self.language, self.word)
        return self._found[start]


def meanings(inquiry: Inquiry, query: Query) -> list[Meaning]:
    """What the name may mean in `path`: what is defined there, else what its uses there lead to."""
    ctx, start = inquiry.ctx, query.start
    if start.is_file() and not (query.language or language_of(start.name)):
        return _resolved(inquiry, _in_unparsed_file(inquiry, query))
    if query.line or (split_name(query.name)[2] and start.is_file()):
        return _resolved(inquiry, [_on_line(query)])
    found = query.occurrences(start)
    if defined := definitions_among(found, query.name):
        return defined
    owner = split_name(query.name)[0].rpartition(".")[0]
    used = _resolved(inquiry, _uses_of_member(found, owner) if owner else found)
    if owner and not any(meaning.definitions for meaning in used):
        # It may be defined outside `path`, inherited, or named with its module.
        everywhere = ctx.workspace.resolve(".")
        if start != everywhere:
            found = occurrences(Files(ctx), everywhere, query.language, query.word)
        if defined := definitions_among(found, query.name) or _in_module(found, owner, query.word):
            return defined
        if not used and (defined := definitions_among(found, query.word)):
            ctx.note(f"no definition is named {query.name}, so {query.word} was looked up")
            return defined
    return used


def one_meaning(inquiry: Inquiry, query: Query) -> Meaning:
    """The only one of `meanings`, or a ToolError."""
    first, *others = some_meanings(inquiry, query)
    if others:
        listed = [titled(meaning.places[0]) for meaning in [first, *others][:_CANDIDATES]]
        raise ToolError(
            f"{query.name} has {len(others) + 1:,} meanings. Choose one with a fuller name, or "
            "path and line:\n" + "\n".join(listed) + ("\n..." if others[_CANDIDATES - 1 :] else ""),
            "ambiguous",
        )
    return first


def some_meanings(inquiry: Inquiry, query: Query) -> list[Meaning]:
    """`meanings`, or a ToolError if there are none."""
    if found := meanings(inquiry, query):
        return found
    raise ToolError(
        f"No code there has {query.name}. Check its spelling and path, or try content_search. "
        "Ignored files count only when path names them.",
        "no_match",
    )


def definitions_among(found: list[Place], name: str) -> list[Meaning]:
    """The outline's definitions of that name. A file's overloads of it count as one."""
    by_file: dict[str, list[Place]] = {}
    for place in found:
        if place.defines:
            by_file.setdefault(place.file, []).append(place)
    named = []
    for places in by_file.values():
        symbols = symbols_named([p.defines for p in places if p.defines], *split_name(name))
        named += [(place, place.defines) for place in places if place.defines in set(symbols)]
    primary = set(primary_symbols([symbol for _, symbol in named if symbol]))
    overloads: dict[tuple[str, str], list[Place]] = {}
    for place, symbol in named:
        if symbol and symbol in primary:
            overloads.setdefault((place.file, symbol.name), []).append(place)
    return [Meaning(places, list(places)) for places in overloads.values()]


def _on_line(query: Query) -> Place:
    for file, source in query.files.under(query.start, query.language):
        query.files.check(file, source)
        offset = offsets_of(source, file, query.name, query.line)[0]
        for place in occurrences_in(file, source, query.word):
            if place.start == offset:
                return place
    raise ToolError(f"{query.word} is not written in that file's code.", "no_match")


def _in_unparsed_file(inquiry: Inquiry, query: Query) -> list[Place]:
    """The settings may give a server to a language that Loom cannot parse."""
    workspace = inquiry.ctx.workspace
    document = Document(workspace.relative(query.start), workspace.read_text(query.start))
    spelled = re.finditer(rf"(?<!\w){re.escape(query.word)}(?!\w)", document.text)
    found = [Place(document.file, *each.span(), document) for each in spelled]
    line = query.line or split_name(query.name)[2]
    if line and found and not any(place.line == line for place in found):
        lines = abridged(list(dict.fromkeys(str(place.line) for place in found)), _CANDIDATES)
        raise ToolError(f"{query.word} is not on line {line}. It is on: {lines}.", "no_match")
    return [place for place in found if not line or place.line == line]


def _uses_of_member(found: list[Place], owner: str) -> list[Place]:
    """Those that are written `owner.name`, and the fields or else the locals inside `owner`."""
    inside = [
        place
        for place in found
        if (symbol := place.document.symbol_around(place.start))
        and f".{owner}." in f".{symbol.name}."
    ]
    return (
        [place for place in found if f".{place.receiver}".endswith(f".{owner}")]
        or [place for place in inside if place.receiver in _OWN_RECEIVERS]
        or [place for place in inside if not place.receiver]
    )


def _in_module(found: list[Place], module: str, word: str) -> list[Meaning]:
    wanted = "/" + module.replace(".", "/")
    paths = {place.file: Path("/", place.file) for place in found}
    files = {
        file
        for file, path in paths.items()
        if str(path.with_suffix("")).endswith(wanted) or str(path.parent).endswith(wanted)
    }
    return definitions_among([place for place in found if place.file in files], word)


def _resolved(inquiry: Inquiry, uses: list[Place]) -> list[Meaning]:
    """What the uses lead to. Those that share a definition have one meaning."""
    answers = inquiry.targets(uses[:_MOST_ASKED], "definition")
    if uses[_MOST_ASKED:] and inquiry.servers:
        inquiry.ctx.note(f"its meaning was taken from {_MOST_ASKED} of its {len(uses):,} places")
    found: list[Meaning] = []
    for use, targets in zip(uses, answers, strict=False):
        if definitions := real_definitions(targets) or ([use] if use.defines else []):
            same = [each for each in found if set(each.definitions) & set(definitions)]
            joined = [*(known for each in same for known in each.definitions), *definitions]
            found = [each for each in found if each not in same]
            found.append(Meaning(same[0].places if same else [use], list(dict.fromkeys(joined))))
    return found or [Meaning([use], []) for use in uses[:1]]


def real_definitions(targets: list[Target] | None) -> list[Target]:
    """A server points to an import when it cannot follow it."""
    return [
        target
        for target in targets or []
        if not (isinstance(target, Place) and target.start < target.end)
        or not target.document.is_import(target.start)
        or "\n" in target.document.text[target.start : target.end]
    ]
