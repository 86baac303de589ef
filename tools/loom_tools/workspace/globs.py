"""A glob as a test of names. It lists no folder, so it cannot reach out of the project.

A backslash makes a bracket or a comma only that character. A glob such as `../*` is
`outside_project`.
"""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice, product
from pathlib import Path

from loom_tools.errors import ToolError
from loom_tools.workspace.paths import PathRules

_MOST_CHOICES = 1000
_ENDINGS = re.compile(r"(?:\*\*/)?\*(\.[\w.-]*)(\{\w+(?:,\w+)+\})?")
"""Such as `*.py` and `**/*.{ts,tsx}`."""


def select(workspace: PathRules, glob: str | None, folder: Path, names: list[str]) -> list[str]:
    """The `names` that pass `compile_glob`'s test, found with as few runs of it as may be."""
    if not glob or glob in ("*", "**", "**/*"):
        return names
    if simple := _ENDINGS.fullmatch(glob):
        stem, braces = simple.groups("")
        endings = tuple(stem + choice for choice in {braces, *braces[1:-1].split(",")})
        return [name for name in names if name.endswith(endings)]
    test = compile_glob(workspace, glob, folder)
    for text in required_pieces(glob):
        names = [name for name in names if text in name]
    return list(filter(test, names))


def is_simple(glob: str) -> bool:
    """Whether it is one glob, not negated, whose plain text stands in a match as it is typed."""
    return not re.search(r"^[!/]|\\|\.\.", glob) and split_globs(glob) == [glob]


def required_pieces(glob: str) -> list[str]:
    """Pieces of text that every match holds, the longest first."""
    if not is_simple(glob):
        return []
    pieces = re.split(r"(?s)[\[{].*[\]}]|[*?/]", glob)
    return sorted({piece for piece in pieces if len(piece) > 1}, key=len, reverse=True)[:2]


def compile_glob(workspace: PathRules, glob: str, folder: Path) -> Callable[[str], bool]:
    """A test of project-relative names under `folder`, from globs with commas between them.

    A name passes if it matches any plain glob, or there is none, and no glob that starts with `!`.
    """
    wanted, unwanted = [], []
    for part in dict.fromkeys([glob, *split_globs(glob)]):  # Whole too, as a name may hold a comma.
        if part.startswith("!"):
            unwanted.append(_compile_one(workspace, part[1:], folder))
        else:
            wanted.append(_compile_one(workspace, part, folder))
    prefix = os.path.join(workspace.relative(folder), "")

    verdicts = {"": False}

    def excluded(name: str) -> bool:
        """Excluding a folder excludes what is in it. Each folder is tested once."""
        steps = []
        while name not in verdicts:
            steps.append(name)
            name = name.rpartition("/")[0]
        verdict = verdicts[name]
        for step in reversed(steps):
            if not verdict and not prefix.startswith(f"{step}/"):
                verdict = any(match(step) for match in unwanted)
            verdicts[step] = verdict
        return verdict

    if len(wanted) == 1 and not unwanted:
        return wanted[0]
    return lambda name: (
        (not wanted or any(match(name) for match in wanted)) and not (unwanted and excluded(name))
    )


def split_globs(glob: str) -> list[str]:
    """Cut at the commas that are neither escaped nor in braces or brackets."""
    parts, depth = [""], 0
    for token in re.findall(r"(?s)\\.|\[[^]]*\]|, *|.", glob):
        depth = max(0, depth + (token == "{") - (token == "}"))
        if token.startswith(",") and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [part for part in parts if part]


def _compile_one(workspace: PathRules, glob: str, folder: Path) -> Callable[[str], bool]:
    """A glob with no `/` is matched against the last part of a name.

    One with a `/` may start from `folder` or from the project root, since callers write both.
    """
    if glob.endswith("/"):
        glob += "**"
    if "/" not in glob and glob != "..":
        match = _regex(glob).match
        return lambda name: bool(match(name.rpartition("/")[2]))

    prefix = os.path.join(workspace.relative(folder), "")
    if os.path.isabs(glob) or ".." in glob.split("/"):
        glob, prefix = _from_root(workspace, glob, folder), ""
    match = _regex(os.path.normpath(glob)).match
    return lambda name: bool(
        match(name) or (name.startswith(prefix) and match(name[len(prefix) :]))
    )


def _from_root(workspace: PathRules, glob: str, folder: Path) -> str:
    real = Path(os.path.realpath(folder / glob.replace("\0", "")))
    if not (real.is_relative_to(workspace.root) or real.is_relative_to(folder)):
        raise ToolError(
            f"The glob {glob} leads outside the project, {workspace.root}. "
            "Write it from the project root, such as src/**/*.py.",
            "outside_project",
        )
    return workspace.relative(real)


def _readings(segment: str) -> list[str]:
    """A segment as typed, and with its brackets or braces as plain text, as in `app/[id]/*`."""
    plain = [re.sub(rf"(?<!\\)[{marks}]", r"\\\g<0>", segment) for marks in (r"\[\]", r"\[\]{}")]
    return list(dict.fromkeys([segment, *plain]))


def translate(globs: list[str], limit: int = _MOST_CHOICES) -> list[str]:
    """The regexes for these globs, in the one dialect that searches, plans and deny rules share.

    Raises ValueError if the braces spell more than `limit` choices.
    """
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    try:
        return glob.translate(globs, flags=flags, limit=limit)[0]
    except (PatternLimitException, RecursionError) as error:
        raise ValueError(error) from error


@lru_cache(32)
def _regex(glob: str) -> re.Pattern[str]:
    try:
        readings = islice(product(*map(_readings, glob.split("/"))), _MOST_CHOICES)
        choices = translate(["/".join(reading) for reading in readings], 2 * _MOST_CHOICES)
        return re.compile("|".join([*choices, re.escape(glob) + r"\Z"]))
    except (ValueError, RecursionError, re.error) as error:
        raise ToolError(f"The glob cannot be used: {error}. Write a simpler one.") from error
