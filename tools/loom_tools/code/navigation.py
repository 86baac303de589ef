"""The `definition` and `implementations` actions.

A definition in a library is given as its path, line and signature, and that file is not read.
Definitions that only share the name, as in duck typing, are kept apart from implementations.
"""

import re

from loom_tools import Context
from loom_tools.code.inquiry import Inquiry
from loom_tools.code.listing import grouped
from loom_tools.code.meaning import Query, definitions_among, one_meaning, some_meanings
from loom_tools.code.places import Elsewhere, Place, Target, titled
from loom_tools.code.type_of import described
from loom_tools.code.wording import extent, heading
from loom_tools.finding.page import one_line
from loom_tools.text.wording import counted

_MOST_DEFINITIONS = 20
_TYPES = {"class", "struct", "interface", "trait", "impl", "type", "protocol", "object", "enum"}


def definition(ctx: Context, query: Query) -> str:
    inquiry = Inquiry(ctx)
    meant = some_meanings(inquiry, query)
    if not meant[0].definitions:
        found = query.occurrences(ctx.workspace.resolve("."))
        meant = definitions_among(found, query.name) or definitions_among(found, query.word)
        why = f"{', '.join(inquiry.servers)} cannot resolve it." if inquiry.servers else ""
        inquiry.note_syntactic(why, "syntactic: looked up by name, so it may mean another")
        if not meant:
            return f"The definition of {query.word} is unknown: no outline in the project has it."
    elif inquiry.servers:
        inquiry.note_resolved()
    else:
        advice = "To resolve one use, give its path and line." if meant[1:] else ""
        inquiry.note_syntactic(advice, "syntactic: found by name")
    query.files.unparsed.clear()  # They matter only if the definition is missing.
    targets = [(target, meaning.places[0]) for meaning in meant for target in meaning.definitions]
    rows = dict.fromkeys(_defined(target) for target, _ in targets[:_MOST_DEFINITIONS])
    if targets[_MOST_DEFINITIONS:]:
        ctx.note(f"the first {_MOST_DEFINITIONS} of {len(targets):,}; narrow path or name")
    first, use = targets[0]
    if not meant[1:] and isinstance(first, Elsewhere) and first.shown:
        rows |= dict.fromkeys(filter(None, [described(inquiry, use)]))  # Its file is not read.
    return "\n".join(rows)


def implementations(ctx: Context, query: Query) -> str:
    inquiry = Inquiry(ctx)
    meaning = one_meaning(inquiry, query)
    found = query.occurrences(ctx.workspace.resolve("."))
    inquiry.know(found)
    own = set(meaning.definitions)
    likely = _by_syntax(found, own)
    pointed = inquiry.all_targets(meaning.places, "implementation") if own else None
    if pointed is None:
        how = "syntactic: these are members of that name, or types whose headings have it"
        inquiry.note_syntactic(how=how)
        title = f"{query.word}: implementations unknown; {counted(len(likely), 'candidate')}"
        groups = {"by name": likely}
    else:
        inquiry.note_resolved()
        query.files.unparsed.clear()
        targets = sorted((t for t in pointed if t not in own and not _is_array(t)), key=_order)
        linked = list(dict.fromkeys(map(titled, targets)))
        title = f"{query.word}: {counted(len(linked), 'implementation')}"
        unlinked = [row for row in likely if row not in set(linked)]
        groups = {"resolved": linked, "only by name, so they may be unrelated": unlinked}
    lines, whole = grouped(groups, ctx.budget)
    if not whole:
        ctx.note("not all are shown; ask about a narrower type")
    return "\n".join([title, *lines])


def _by_syntax(found: list[Place], own: set[Target]) -> list[str]:
    """For a member, its namesakes among members. Else the types that name it in their headings."""
    symbols = [each.defines for each in own if isinstance(each, Place) and each.defines]
    rows = []
    for place in found:
        if place in own:
            continue
        if symbol := place.defines:
            is_member = not symbols or any("." in each.name for each in symbols)
            if is_member and "." in symbol.name and symbol.kind not in {"function", *_TYPES}:
                rows.append(heading(place.file, symbol))
        elif (symbol := place.document.symbol_around(place.start)) and symbol.kind in _TYPES:
            word = place.document.text[place.start : place.end]
            if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", symbol.signature):
                rows.append(heading(place.file, symbol))
    return list(dict.fromkeys(rows))


def _defined(target: Target) -> str:
    if isinstance(target, Place) and (symbol := target.defines):
        owner = symbol.name.rpartition(".")[0]
        row = f"{one_line(target.file)}:{extent(symbol)} {symbol.signature}"
        return f"{row} [in {owner}]" if owner else row
    if (
        isinstance(target, Place)
        and target.start == 0
        and target.end in (0, len(target.document.text))
    ):
        return f"{one_line(target.file)} (the whole file)"
    return str(target)


def _is_array(target: Target) -> bool:
    """tsc counts the array that a function returns as an implementation of its elements' type."""
    return isinstance(target, Place) and target.document.text.startswith("[", target.start)


def _order(target: Target) -> tuple[bool, Target]:
    return isinstance(target, Elsewhere), target
