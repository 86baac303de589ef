"""What a change did to each file, as a reader wants it: renames paired, and lines counted."""

import os
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from loom_tools.history.reading import Reader
from loom_tools.history.renames import Held, pair_renames
from loom_tools.text.diff import between, comparable, hunks
from loom_tools.text.encoding import printable
from loom_tools.text.wording import counted
from loom_tools.undo.net_effect import kind_of
from loom_tools.workspace.changeset.record import Entry, Version
from loom_tools.workspace.paths import PathRules

_DENIED = "a denied file"


class FileChange(NamedTuple):
    """One file, link or folder. Its diff is worked out when it is asked for."""

    kind: str
    """`created`, `deleted`, `changed` or `renamed`."""
    name: str
    """As it is shown: a folder's ends in a slash, and a rename's is `old → new`."""
    remark: str = ""
    """What a diff does not show, such as a mode or a link's target."""
    old: bytes = b""
    new: bytes = b""

    def lines(self, *, clipped: bool) -> Iterator[str]:
        """All the lines of its diff, or one that says why there is none."""
        if self.old == self.new:
            return
        texts = comparable(self.name, self.old, self.new)
        if isinstance(texts, str):
            yield texts
        else:
            yield from map(printable, hunks(texts[0], between(*texts), clipped=clipped))

    def counts(self) -> tuple[int, int] | None:
        """The lines added and removed, or None if it has no diff of lines."""
        lines = self.lines(clipped=False)
        if not next(lines, "").startswith("@@ -") or not (marks := Counter(x[0] for x in lines)):
            return None
        return marks["+"], marks["-"]

    def heading(self) -> str:
        counts = self.counts()
        figures = f" +{counts[0]:,} -{counts[1]:,}" if counts else ""
        return f"{self.kind} {self.name}{figures}" + (f" ({self.remark})" if self.remark else "")


class FileChanges(NamedTuple):
    shown: list[FileChange]
    total: int
    """How many files and links there are, a rename being one. Failing those, how many folders."""
    noun: str
    hidden: int
    """How many of them are denied, and so not shown."""


def file_changes(workspace: PathRules, entries: Sequence[Entry]) -> FileChanges:
    named = {workspace.relative(entry.path): entry for entry in sorted(entries, key=lambda e: e[0])}
    renames = _renames(named)
    left = dict(without_implied_folders(named))
    count = sum(not _is_folder(entry) for entry in named.values()) - len(renames)
    noun, count = ("file", count) if count else ("folder", len(left))
    shown: list[tuple[str, FileChange]] = []
    moved: Counter[tuple[str, str]] = Counter()
    hidden = 0
    for old, new in renames.items():
        mode = mode_change(left.pop(old).before, left.pop(new).after)
        if not mode and (folders := _moved_folder(old, new, named)):
            moved[folders] += 1
        elif workspace.admits(old) or workspace.admits(new):
            names = (quoted(name) if workspace.admits(name) else _DENIED for name in (old, new))
            shown.append((old, FileChange("renamed", " → ".join(names), mode)))
        else:
            hidden += 1
    for (old, new), files in moved.items():
        if workspace.admits(old) and workspace.admits(new):
            name = f"{quoted(old)}/ → {quoted(new)}/"
            shown.append((old, FileChange("renamed", name, counted(files, "file"))))
        else:
            hidden += files
    for name, entry in left.items():
        if workspace.admits(name):
            shown.append((name, _described(name, entry)))
        else:
            hidden += 1
    shown.sort(key=lambda pair: pair[0])
    return FileChanges([change for _, change in shown], count, noun, hidden)


def with_renames_paired(
    workspace: PathRules, history: Reader, change: str, names: list[str]
) -> list[str]:
    """These names of a change's files, with `old → new` for both names of a renamed one."""
    if len(names) < 2 or not (files := history.files(change, lazily=True)):
        return names
    named = {workspace.relative(entry.path): entry for entry in files.entries}
    renames = _renames({name: named[name] for name in sorted(names) if name in named})
    pairs = {name: " → ".join(pair) for pair in renames.items() for name in pair}
    return list(dict.fromkeys(pairs.get(name, name) for name in names))


def without_implied_folders(named: dict[str, Entry]) -> Iterator[tuple[str, Entry]]:
    """A folder that came or went with something in it needs no line of its own."""
    parents = set(map(os.path.dirname, named))
    for name, entry in named.items():
        if not (name in parents and _is_folder(entry) and not (entry.before and entry.after)):
            yield name, entry


def quoted(name: str) -> str:
    """A name on one line, so that it cannot pass for more of the result."""
    return name if name.isprintable() else repr(name)


def _is_folder(entry: Entry) -> bool:
    return {kind_of(entry.before), kind_of(entry.after)} <= {0, stat.S_IFDIR}


def _renames(named: dict[str, Entry]) -> dict[str, str]:
    gone: dict[str, Held] = {}
    come: dict[str, Held] = {}
    for name, entry in named.items():
        version = entry.before or entry.after
        if version and not (entry.before and entry.after) and not _is_folder(entry):
            (gone if entry.before else come)[name] = kind_of(version), version.content
    return pair_renames(gone, come)


def _moved_folder(old: str, new: str, named: dict[str, Entry]) -> tuple[str, str] | None:
    """The highest folder that is gone and whose move explains this rename, and where it went."""
    found = None
    source, target = PurePosixPath(old), PurePosixPath(new)
    while source.name == target.name and source.name:
        source, target = source.parent, target.parent
        went, came = named.get(str(source)), named.get(str(target))
        if went and came and not went.after and not came.before:
            found = str(source), str(target)
    return found


def _described(name: str, entry: Entry) -> FileChange:
    before, after = entry.before, entry.after
    kind = "deleted" if not after else "changed" if before else "created"
    if _is_folder(entry):
        return FileChange(kind, f"{quoted(name)}/", mode_change(before, after) or "folder")
    sides = [version for version in (before, after) if version]
    remark = mode_change(before, after)
    if any(kind_of(version) != stat.S_IFREG for version in sides):
        remark = " becomes ".join(map(_what, sides))
    old, new = (v.content if v and kind_of(v) == stat.S_IFREG else b"" for v in (before, after))
    return FileChange(kind, quoted(name), remark, old, new)


def _what(version: Version) -> str:
    if kind_of(version) == stat.S_IFLNK:
        return f"link to {quoted(os.fsdecode(version.content))}"
    return "folder" if kind_of(version) == stat.S_IFDIR else "file"


def mode_change(before: Version | None, after: Version | None) -> str:
    if before and after and before.mode and after.mode and before.mode != after.mode:
        return f"mode {stat.S_IMODE(before.mode):o} becomes {stat.S_IMODE(after.mode):o}"
    return ""
