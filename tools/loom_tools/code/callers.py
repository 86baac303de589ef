"""The `callers` action.

It is built on references rather than on the protocol's call hierarchy, which not every server
has, and which says nothing of the calls that it could not resolve.

A call is known by how it is written, and is given with the function around it. Where nothing calls
a name, as with a property or a callback, its other uses are listed.
"""

import re
from typing import NamedTuple

from loom_tools import Context
from loom_tools.code.inquiry import Inquiry
from loom_tools.code.listing import RELATED, UNRESOLVED, grouped
from loom_tools.code.meaning import Meaning, Query, one_meaning
from loom_tools.code.places import Place, one_a_line
from loom_tools.code.resolving import resolve
from loom_tools.text.wording import counted

_AFTER_A_CALLEE = re.compile(
    r"[ \t]*(?:\?\.|!|(?:::)?<[^;\n]{1,200}>|\[[\w., *\[\]]{1,200}\])?[(`]"
)
_BEFORE_A_CALLEE = re.compile(r"(?:^\s*@|\bnew\s+|(?<![\w$])<|\|>\s*)[\w$.]*\Z", re.MULTILINE)
"""A decorator, a construction, a JSX element and a pipe need no brackets."""
_WITHOUT_BRACKETS = {
    "ruby": re.compile(r"(?<!:)[a-z_]"),
    "bash": re.compile(r"(?<![${])\w+\b(?!=)"),
    "lua": re.compile(r"\w+ *[{'\"]"),
    **dict.fromkeys(("kotlin", "scala", "swift"), re.compile(r"[a-z_]\w* *\{")),
}
"""How a call's name and what follows may look, in languages that need no brackets."""
_NEAR = 200
_CONSTRUCTORS = ("__init__", "__new__", "constructor")


class Call(NamedTuple):
    place: Place

    def __str__(self) -> str:
        caller = self.place.document.symbol_around(self.place.start)
        return f"{self.place} [in {caller.name}]" if caller else str(self.place)


def callers(ctx: Context, query: Query) -> str:
    inquiry, everywhere = Inquiry(ctx), ctx.workspace.resolve(".")
    meaning = one_meaning(inquiry, query)
    if built := _class_built_by(ctx, meaning, query):
        ctx.note(f"these are the calls of {built.name}; subclasses may also run {query.word}")
        query, meaning = built, one_meaning(inquiry, built)
    elif re.fullmatch(r"__\w+__", query.word):
        ctx.note(f"Python also calls {query.word} without naming it, and those calls are not found")
    found = query.occurrences(everywhere)
    if resolved := resolve(inquiry, meaning, found, everywhere):
        inquiry.note_resolved()
        groups = {
            "calls": resolved.uses,
            RELATED: resolved.related,
            UNRESOLVED: resolved.unresolved,
        }
    else:
        inquiry.note_syntactic()
        groups = {"calls of that name": found}

    uses = {
        label: [p for p in places if not p.defines and not p.document.is_import(p.start)]
        for label, places in groups.items()
    }
    calls = {label: one_a_line(list(filter(_is_call, places))) for label, places in uses.items()}
    others = one_a_line([p for places in uses.values() for p in places if not _is_call(p)])
    total = sum(map(len, calls.values()))
    unresolved = len(calls.get(UNRESOLVED, ()))
    title = f"{query.word}: {counted(total - unresolved, 'call')}"
    if unresolved:
        title += f", and {unresolved:,} unresolved"
    if not total:  # It may be a property, or be passed as a callback.
        calls = {"used without a call": others}
    elif others:
        title += f"; references also lists {counted(len(others), 'other use')}"
    lines, whole = grouped({k: list(map(Call, places)) for k, places in calls.items()}, ctx.budget)
    if not whole:
        ctx.note("not all are shown; references with a path gives those in one folder")
    return "\n".join([title, *lines])


def _is_call(place: Place) -> bool:
    text = place.document.text
    before = text[max(0, place.start - _NEAR) : place.start]
    language = place.document.language
    bare = _WITHOUT_BRACKETS.get(language.name) if language else None
    if _AFTER_A_CALLEE.match(text, place.end) or (bare and bare.match(text, place.start)):
        return True
    return bool(_BEFORE_A_CALLEE.search(before)) and not text.startswith(".", place.end)


def _class_built_by(ctx: Context, meaning: Meaning, query: Query) -> Query | None:
    """A constructor is called by its class's name."""
    place = meaning.definitions[0] if meaning.definitions else None
    if query.word not in _CONSTRUCTORS or not isinstance(place, Place) or not place.defines:
        return None
    if not (owner := place.defines.name.rpartition(".")[0]):
        return None
    return Query(query.files, ctx.workspace.root / place.file, query.language, owner, 0)
