"""The `references` action."""

from collections import Counter, defaultdict
from pathlib import Path

from loom_tools import Budget, Context, ToolError
from loom_tools.code.files import Files
from loom_tools.code.wording import MOST_HITS, hit
from loom_tools.syntax.source import Language, split_name
from loom_tools.syntax.uses import is_identifier, uses
from loom_tools.text.wording import counted

SYNTACTIC = "syntactic: it matches names, not types, so it joins namesakes and misses aliases"

_DEFINITIONS = "defined at"
_MOST_GROUPS = 40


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
