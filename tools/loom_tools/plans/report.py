"""The diff of a whole plan, within the size of one result."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from loom_tools import Budget, Workspace
from loom_tools.text import diff
from loom_tools.text.encoding import printable, text_of
from loom_tools.workspace.changeset.record import Entry, is_folder, is_link

_LEAST_SHARE = 200
_CUT = "… (cut)\n"


def report(
    workspace: Workspace,
    entries: Sequence[Entry],
    origins: Mapping[str, str],
    budget: Budget,
    room: int,
    encodings: Mapping[Path, str],
) -> tuple[str, list[str]]:
    """The text, and a note if it is cut. Short diffs come whole, and long ones share the rest."""
    gone = {entry.path: entry for entry in entries if entry.after is None}
    renamed = {
        entry.path: gone.pop(origins[entry.path])
        for entry in entries
        if entry.before is None and origins.get(entry.path) in gone
    }
    pairs = [
        (renamed.get(entry.path, entry), entry)
        for entry in entries
        if (entry.after or entry.path in gone) and not _only_came_along(entry, renamed)
    ]
    each_file = (_lines(workspace, old, new, encodings.get(Path(new.path))) for old, new in pairs)
    diffs = ["".join(_within(lines, budget, room + 500)) for lines in each_file]
    if sum(map(budget.size, diffs)) <= room:
        return "".join(diffs), []
    if len(pairs) * _LEAST_SHARE > room:
        listed = list(_within((_summary(workspace, *pair) for pair in pairs), budget, room))
        note = f"too many files for a diff: {len(listed):,} of {len(pairs):,} are listed"
        return "".join(listed), [note]
    left, cut = room, 0
    sizes = [budget.size(each) for each in diffs]
    for done, index in enumerate(sorted(range(len(diffs)), key=sizes.__getitem__)):
        share = left // (len(diffs) - done)
        if sizes[index] > share:
            kept = _within(diff.split_lines(diffs[index]), budget, share - budget.size(_CUT))
            diffs[index], cut = "".join(kept) + _CUT, cut + 1
        left -= budget.size(diffs[index])
    return "".join(diffs), [f"the diff is cut for {cut} of {len(diffs)} files"]


def _only_came_along(entry: Entry, renamed: Mapping[str, Entry]) -> bool:
    """Whether the line about a renamed folder says all that happened to this entry of it."""
    folder, name = os.path.split(entry.path)
    old, above = renamed.get(entry.path), renamed.get(folder)
    return bool(old and above and old.path == f"{above.path}/{name}" and old.before == entry.after)


def _within(lines: Iterable[str], budget: Budget, room: int) -> Iterator[str]:
    for line in lines:
        if (room := room - budget.size(line)) < 0:
            return
        yield line


def _summary(workspace: Workspace, old: Entry, new: Entry) -> str:
    source, target = workspace.relative(old.path), workspace.relative(new.path)
    if is_folder(new.after or old.before):
        source, target = f"{source}/", f"{target}/"
    if source != target:
        return f"renamed {source} to {target}\n"
    return f"{'deleted' if not new.after else 'changed' if old.before else 'created'} {target}\n"


def _lines(workspace: Workspace, old: Entry, new: Entry, encoding: str | None) -> Iterator[str]:
    """One file's diff, in git's form. `old` has the file before, and `new` has it after."""
    source, target = workspace.relative(old.path), workspace.relative(new.path)
    before, after = (None if is_folder(each) else each for each in (old.before, new.after))
    if not (before or after):
        yield _summary(workspace, old, new)
        return
    if is_folder(old.before) or is_folder(new.after):
        yield f"deleted {source}/\n" if after else f"created {target}/\n"
    was, now = (text_of(each.content if each else b"", encoding) for each in (before, after))
    extended = [f"rename from {source}\n", f"rename to {target}\n"] if source != target else []
    if before and after and after.mode not in (None, before.mode):
        extended += [f"old mode {before.mode or 0:o}\n", f"new mode {after.mode:o}\n"]
    version = before or after
    if version and not (before and after) and (was == now or is_link(version)):
        extended += [f"{'deleted' if before else 'new'} file mode {version.mode or 0o100644:o}\n"]
    if extended or was == now:
        yield from [f"diff --git a/{source} b/{target}\n", *extended]
    names = f"a/{source}" if before else "/dev/null", f"b/{target}" if after else "/dev/null"
    if was is None or now is None:
        if not (before and after and before.content == after.content):
            yield f"Binary files {names[0]} and {names[1]} differ\n"
    elif was != now:
        yield from [f"--- {names[0]}\n", f"+++ {names[1]}\n"]
        yield from (printable(line) + "\n" for line in diff.hunks(was, diff.between(was, now)))
