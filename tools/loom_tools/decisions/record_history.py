"""What git knows of decision records. Clones agree on it, whenever each of them asks."""

import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from loom_tools.decisions.record_layouts import number_and_slug
from loom_tools.memory.node import now, stamp
from loom_tools.system.git import ask_git

_SECONDS = 120
_CHANGES = ("-M", "--name-status", "-z", "--no-ext-diff", "--no-textconv", "--no-relative")
_MARKDOWN = ("--", ":(top,icase)*.md", ":(top,icase)*.markdown")
_CHANGE = re.compile(r"R\d+\0([^\0]+)\0([^\0]+)\0|([ADMT])\0([^\0]+)\0")


class Past(NamedTuple):
    names: list[str]
    """Its paths from the top of the work tree, from the present one to the first."""
    times: list[int | None]
    """When each change to it was committed. None stands for one that is not."""

    def updated(self) -> str:
        """The time of its last change. Their count orders those of one second."""
        times = [time for time in self.times if time is not None]
        if not times or None in self.times:
            return now()
        latest = datetime.fromtimestamp(min(max(times), 1 << 37), UTC)
        return stamp(latest + timedelta(microseconds=len(times)))

    def created(self) -> str:
        return Past(self.names, self.times[-1:]).updated()


def pasts(top: str, paths: Iterable[str]) -> dict[str, Past]:
    """Each record's past, which is only its present path if git has none."""
    found = {path: Past([path], []) for path in paths}
    following = dict(found)
    for time, changes in _commits(Path(top)):
        renames, added, changed = _sorted_out(changes)
        for path in following.keys() & {*renames, *added, *changed}:
            following[path].times.append(time)
        moved = {renames[new]: following.pop(new) for new in following.keys() & renames.keys()}
        for path in added:
            following.pop(path, None)
        for old, past in moved.items():
            past.names.append(old)
        following |= moved
    return found


def _commits(top: Path) -> Iterable[tuple[int | None, str]]:
    """The changes to Markdown files, newest first, from those in the work tree."""

    def ask(*arguments: str) -> str:
        return ask_git([*arguments, *_MARKDOWN], top, os.environ, _SECONDS) or ""

    untracked = ask("ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    yield None, ask("diff", "HEAD", *_CHANGES) + "".join(f"A\0{path}\0" for path in untracked)
    log = ask("log", "--topo-order", "--no-show-signature", "--format=%x00%x00%ct", *_CHANGES)
    for time, changes in re.findall(r"(?s)\0\0(\d+)\0(.*?)(?=\0\0\d+\0|\Z)", log):
        yield int(time), changes


def _sorted_out(changes: str) -> tuple[dict[str, str], set[str], set[str]]:
    """The old name for each new one, the files that were added, and those that were changed."""
    renames, kinds = {}, {kind: set[str]() for kind in "ADMT"}
    for old, new, kind, path in _CHANGE.findall(changes):
        if old:
            renames[new] = old
        else:
            kinds[kind].add(path)
    # Git misses a rename that is not staged, or that came with a rewrite.
    for mark in _slug, _number:
        gone = {mark(path): path for path in sorted(kinds["D"])}
        for new in sorted(kinds["A"]):
            if mark(new) and (old := gone.pop(mark(new), None)):
                renames[new] = old
                kinds["A"].remove(new)
                kinds["D"].remove(old)
    return renames, kinds["A"], kinds["M"] | kinds["T"]


def _slug(path: str) -> object:
    return number_and_slug(path)[1]


def _number(path: str) -> object:
    number = number_and_slug(path)[0]
    return number is not None and (os.path.dirname(path), number)
