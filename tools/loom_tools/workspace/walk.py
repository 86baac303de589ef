"""The names under a folder: what the ignore rules admit, plus whatever git tracks.

A project's `.gitignore` holds even outside a repository. A folder that is asked for is listed in
full if it, or all that it holds, is ignored. A name that is not UTF-8 is listed only if git tracks
it or ignored files are wanted, and is otherwise reported. `git ls-files` takes no lock, and runs
with file-system monitors and fetching turned off.
"""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import filterfalse, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from loom_tools.system.git import ask_git
from loom_tools.workspace.folders import files_under, lineage
from loom_tools.workspace.global_ignore import anchored_for_walker, global_ignore_file
from loom_tools.workspace.survey import survey

SMALL = 300
"""A tree with fewer names is not worth a `survey`."""

PLACEHOLDERS = ("/.gitignore", "/.gitkeep", "/.keep")
UNDECODED = re.compile("[\\udc80-\\udcff]")
_NOT_UTF8 = "skipped a name that is not UTF-8; include_ignored=true reaches it"


class Listing(NamedTuple):
    """Names to search. Some may be folders, links or secrets: `vetting.vet` comes before use."""

    names: list[str]
    """As `PathRules.relative` spells them, in path order. No folder in one is a link."""
    gaps: list[str]
    """Why names may be missing, a sentence a cause."""


def walk(
    root: Path,
    folder: Path,
    time_left: float,
    environment: Callable[[], Mapping[str, str]],
    *,
    include_ignored: bool = False,
) -> Listing:
    """List a real folder in at most half of `time_left`. `environment` is asked only to run git."""
    deadline = time.monotonic() + time_left / 2
    gaps: list[str] = []

    def collect(names: Iterator[str]) -> set[str]:
        return set(takewhile(lambda _: time.monotonic() < deadline, names))

    names: set[str] = set()
    surveyed: list[str] = []  # Kept out of the set, because their order makes the sort quick.
    unfiltered = include_ignored or not folder.is_relative_to(root)
    if not unfiltered:
        in_git = bool(repositories(root))
        walker = _unignored(root, folder, gaps)
        names = collect(islice(walker, SMALL))
        big = in_git and len(names) == SMALL and not _hollow(names)
        if not big:
            names |= collect(walker)
        # Whoever names a folder that the rules hide or empty means to look inside it.
        unfiltered = folder != root and _hollow(names)
        if in_git and not unfiltered:
            tracked = _tracked(root, folder, environment(), deadline, gaps)
            top = os.path.join(root, "")
            start = os.path.join(folder, "").removeprefix(top)
            if big and (found := survey(top, start, tracked, deadline)):
                if found.settled is not None:
                    names |= collect(_unignored(root, folder, gaps, found.settled))
                surveyed = found.names
            else:
                names |= collect(walker)
                names |= _link_free(root, set(tracked) - names)
    if unfiltered:
        names = collect(everything(root, folder, gaps))
    if _NOT_UTF8 in gaps:
        # The walker does not say which name it was, and git may have supplied it.
        unlisted = collect(everything(root, folder, [])).difference(names, surveyed)
        if not any(map(UNDECODED.search, unlisted)):
            gaps[:] = [gap for gap in gaps if gap != _NOT_UTF8]
    if time.monotonic() >= deadline:
        gaps.insert(0, "time ran out before every folder was listed; narrow path")
    return Listing(sorted([*surveyed, *names.difference(surveyed)]), gaps)


def everything(root: Path, folder: Path, gaps: list[str]) -> Iterator[str]:
    """Every file under `folder` but git's own, whatever the ignore rules say."""
    return files_under(
        str(root), str(folder), lambda error: gaps.append(f"skipped: {error}"), links_too=True
    )


def repositories(root: Path) -> list[Path]:
    """The folders at or above `root` that have a `.git`."""
    return [above for above in (root, *root.parents) if os.path.lexists(above / ".git")]


def rule_walker(
    root: Path, skip: Iterable[str] = (), prune: Callable[[Path], bool] | None = None
) -> Iterable[Path]:
    """What the ignore rules admit, less the names in `skip` and the paths that `prune` picks.

    After an OSError, or the ValueError of a name that is not UTF-8, it goes on from the next entry.
    """
    import rignore

    # Starting at the root gives a folder the same rules whether or not it was named. Rules from
    # above the root count only as far up as the repository goes.
    in_git = bool(repositories(root))
    # The walker's own search for this file reads no included settings, nor the repository's.
    global_rules = global_ignore_file(root)
    with anchored_for_walker(global_rules, root) as files:
        return rignore.walk(
            root,
            ignore_hidden=False,
            require_git=in_git,
            read_parents_ignores=in_git,
            read_global_git_ignore=global_rules is None,
            # These are files, not rules, and yield to every other ignore file.
            additional_ignores=files,
            overrides=["!.git", *(f"!/{_as_rule(name)}" for name in skip)],
            should_exclude_entry=prune,
        )


def git_files(folder: Path, environment: Mapping[str, str], seconds: float) -> list[str] | None:
    """What git tracks under `folder`, relative to it. None if git fails."""
    output = ask_git(["ls-files", "-z", "--recurse-submodules"], folder, environment, seconds)
    return None if output is None else output.split("\0")[:-1]


def _hollow(names: set[str]) -> bool:
    return all(name.endswith(PLACEHOLDERS) for name in names)


def _unignored(
    root: Path, folder: Path, gaps: list[str], skip: Iterable[str] = ()
) -> Iterator[str]:
    top, wanted = os.path.join(root, ""), os.path.join(folder, "")
    # A rule for a name that is not UTF-8 could match its neighbours too.
    walker = rule_walker(root, [*filterfalse(UNDECODED.search, skip), *_off_the_way(root, folder)])
    while True:
        try:
            for path in map(str, walker):
                if path.startswith(wanted):
                    yield path[len(top) :]
            return
        except OSError as error:
            gaps.append(f"skipped: {error}")
        except ValueError:
            gaps.append(_NOT_UTF8)


def _off_the_way(root: Path, folder: Path) -> Iterator[str]:
    """The other folders beside each one from `root` down to `folder`."""
    above = ""
    for step in folder.relative_to(root).parts:
        with suppress(OSError), os.scandir(f"{root}/{above}") as entries:
            for entry in entries:
                if entry.name != step and entry.is_dir(follow_symlinks=False):
                    yield above + entry.name
        above += f"{step}/"


def _as_rule(name: str) -> str:
    """A name as an ignore rule, where a byte that is not UTF-8 can only be described."""
    name = re.sub(r"[][*?{}\\]", r"\\\g<0>", name)
    return UNDECODED.sub("[! -~]", re.sub(r"\s", r"[\g<0>]", name))


def _tracked(
    root: Path, folder: Path, environment: Mapping[str, str], deadline: float, gaps: list[str]
) -> list[str]:
    files = git_files(folder, environment, deadline - time.monotonic())
    if files is None:
        gaps.append("git ls-files failed, so tracked files that match an ignore rule were left out")
        return []
    prefix = os.path.join(folder, "").removeprefix(os.path.join(root, ""))
    return [prefix + name for name in dict.fromkeys(files)]  # A conflict lists a name thrice.


def _link_free(root: Path, names: set[str]) -> set[str]:
    """Git's index describes the past: a folder in it may since have become a link."""
    real = {""}
    for folder in sorted(lineage({os.path.dirname(name) for name in names})):  # Parents first.
        if os.path.dirname(folder) in real and not os.path.islink(f"{root}/{folder}"):
            real.add(folder)
    return {name for name in names if os.path.dirname(name) in real}
