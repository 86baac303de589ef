"""The `references` action.

Without a server, `get_all`, `self.get_all` and `Registry.get_all` are kept apart, and the receiver
that `name` gives comes first.
"""

from collections import defaultdict
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.code.files import Files
from loom_tools.code.inquiry import Inquiry
from loom_tools.code.listing import NAMESAKES, RELATED, UNRESOLVED, grouped
from loom_tools.code.meaning import Query, meanings
from loom_tools.code.places import Place, one_a_line
from loom_tools.code.resolving import Resolved, resolve
from loom_tools.syntax.source import Language, split_name
from loom_tools.syntax.uses import is_identifier
from loom_tools.text.wording import counted

_DEFINITIONS = "defined at"
_MOST_GROUPS = 40


def references(
    ctx: Context, files: Files, start: Path, language: Language | None, typed: str, line: int = 0
) -> str:
    """With `line`, `start` only says which name is meant, and the whole project is searched."""
    wanted = split_name(typed)[0]
    if not is_identifier(name := wanted.rpartition(".")[2]):
        raise ToolError(
            f"{typed!r} is not a name. Give one such as get_all or Registry.get_all, "
            "or use search for a pattern."
        )
    inquiry, query = Inquiry(ctx), Query(files, start, language, typed if line else wanted, line)
    within = ctx.workspace.resolve(".") if line else start
    found = query.occurrences(within)
    if not line and any(place.line == split_name(typed)[2] for place in found):
        query.name = typed
    meant = meanings(inquiry, query) if found or line else []
    if len(meant) == 1 and (resolved := resolve(inquiry, meant[0], found, within)):
        inquiry.note_resolved()
        return _by_meaning(ctx, name, resolved)
    if meant[1:]:
        why = (
            f"It has {len(meant):,} meanings; to resolve one, give a fuller name, or path and line."
        )
    else:
        why = f"{', '.join(inquiry.servers)} cannot resolve it." if inquiry.servers else ""
    inquiry.note_syntactic(why)
    return _by_receiver(ctx, name, wanted, found)


def _by_meaning(ctx: Context, name: str, resolved: Resolved) -> str:
    uses, related, unresolved, namesakes = map(one_a_line, resolved[1:])
    groups = {"uses": uses, RELATED: related, UNRESOLVED: unresolved, NAMESAKES: namesakes}
    lines, whole = grouped({_DEFINITIONS: resolved.definitions, **groups}, ctx.budget)
    if not whole:
        ctx.note("not all are shown; narrow path")
    defined = [place for place in resolved.definitions if isinstance(place, Place)]
    return "\n".join([_total(name, [*defined, *uses, *related, *unresolved]), *lines])


def _by_receiver(ctx: Context, name: str, wanted: str, found: list[Place]) -> str:
    if not found:
        return f"No references to {name}."
    spelled = defaultdict(list)
    for place in found:
        group = f"{place.receiver}.{name}" if place.receiver else name
        spelled[_DEFINITIONS if place.defines else group].append(place)
    groups = {group: one_a_line(places) for group, places in spelled.items()}
    order = sorted(groups, key=lambda g: (g != _DEFINITIONS, g != wanted, -len(groups[g]), g))
    shown, rest = order[:_MOST_GROUPS], order[_MOST_GROUPS:]
    lines, whole = grouped({group: groups[group] for group in shown}, ctx.budget)
    if rest:
        others = sum(len(groups[group]) for group in rest)
        lines.append(f"{counted(len(rest), 'other receiver')} ({others:,})")
    if rest or not whole:
        ctx.note("not all are shown; narrow path, or put a receiver first by naming it")
    return "\n".join([_total(name, [p for places in groups.values() for p in places]), *lines])


def _total(name: str, places: list[Place]) -> str:
    files = counted(len({place.file for place in places}), "file")
    return f"{name}: {counted(len(places), 'reference')} in {files}"
