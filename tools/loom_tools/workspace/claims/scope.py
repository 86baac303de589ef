"""What a claim covers, as absolute patterns, and whether two of them could name one file."""

import re
from collections.abc import Callable, Sequence

from loom_tools.errors import ToolError
from loom_tools.system.platform import name_folding
from loom_tools.workspace.paths import PathRules

Pattern = tuple[str, str]
"""A real path that is taken literally, and a glob below it, which may be empty."""

MOST_PATTERNS = 200
_LONGEST_GLOB = 120
_STAR, _ONE = "\0*", "\0?"
"""Wildcards, spelled as no name can be."""


def patterns_of(workspace: PathRules, typed: str) -> list[Pattern]:
    """A folder covers all below it. A glob without `/` matches at any depth.

    Brackets are literal, since they are commoner in names (`app/[id]`) than in claims.
    """
    from bracex import ExpansionLimitException, expand

    try:
        spellings = expand(typed, limit=MOST_PATTERNS)
    except ExpansionLimitException:
        raise ToolError(
            f"{typed} has too many alternatives. Claim a folder.", "too_large"
        ) from None
    return [_pattern(workspace, spelling) for spelling in spellings]


def meet(first: Pattern, second: Pattern) -> bool:
    """Whether some path, which need not exist, matches both."""
    fold = name_folding(first[0])
    return _meet(_parts(first, fold), _parts(second, fold), ("**",), _names_meet)


def _pattern(workspace: PathRules, typed: str) -> Pattern:
    if not (wild := re.search(r"[^/]*[*?]", typed)):
        real = workspace.resolve(typed, write=True)
        return str(real), "**" if typed.endswith("/") or real.is_dir() else ""
    glob = typed[wild.start() :] if "/" in typed else f"**/{typed}"
    if len(glob) > _LONGEST_GLOB or ".." in glob.split("/"):
        raise ToolError(f"{typed} is not a usable glob. Give a short one, such as src/**/*.py.")
    folder = workspace.resolve(typed[: wild.start()], write=True)
    return str(folder), f"{glob}**" if glob.endswith("/") else glob


def _parts(pattern: Pattern, fold: Callable[[str], str]) -> list[tuple[str, ...]]:
    literal, glob = map(fold, pattern)
    wild = {"*": _STAR, "?": _ONE}
    parts = [tuple(name) for name in literal.split("/") if name]
    for name in filter(None, glob.split("/")):
        parts.append(("**",) if name == "**" else tuple(wild.get(each, each) for each in name))
    return parts


def _names_meet(first: Sequence[str], second: Sequence[str]) -> bool:
    if first == second or not {_STAR, _ONE} & {*first, *second}:
        return first == second
    return _meet(first, second, _STAR, lambda a, b: a == b or _ONE in (a, b))


def _meet(
    first: Sequence[object], second: Sequence[object], star: object, same: Callable[..., bool]
) -> bool:
    """For two sequences in which `star` stands for any run of items, even an empty one."""

    seen, frontier = {(0, 0)}, [(0, 0)]
    while frontier:
        i, j = frontier.pop()
        a, b = first[i : i + 1], second[j : j + 1]
        if not (a or b):
            return True
        if star in (*a, *b):
            steps = [(i + 1, j)] * len(a) + [(i, j + 1)] * len(b)
        else:
            steps = [(i + 1, j + 1)] if a and b and same(a[0], b[0]) else []
        frontier += set(steps) - seen
        seen.update(steps)
    return False
