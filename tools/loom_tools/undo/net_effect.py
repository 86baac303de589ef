"""What reversing a series of changes comes to, file by file.

It is `stale` if something else edited a file between two of them. So it is if one file was written
under two hard-linked names: those changes must be undone one at a time.
"""

import stat
from collections.abc import Iterator, Sequence
from itertools import groupby

from loom_tools.errors import ToolError
from loom_tools.history.reading import Event, Files
from loom_tools.undo.conflict import Conflict
from loom_tools.undo.timeline import Standing, is_undo, load
from loom_tools.workspace.changeset.record import Entry, Version
from loom_tools.workspace.paths import PathRules


def net_effect(workspace: PathRules, chosen: Sequence[Standing]) -> Files:
    """For each path, what must be there now and what replaces it.

    A file's `after` without a mode leaves the mode alone, so a later `chmod` survives.
    """
    net: dict[str, Entry] = {}
    uncovered = []
    for change, files, forwards in _sources(workspace, chosen):
        uncovered += files.uncovered
        for path, old, new, _ in files.entries:
            before, after = (old, new) if forwards else (new, old)
            earlier = net.get(path)
            if earlier and not agree(earlier.after, before):
                what = f"also been changed by something else, between {change} and the others"
                raise Conflict(workspace.relative(path), what, chosen[-1].step.id)
            if before and after and before.mode == after.mode and kind_of(after) == stat.S_IFREG:
                mode = earlier.after.mode if earlier and earlier.after else None
                after = Version(after.content, mode)
            net[path] = Entry(path, earlier.before if earlier else before, after)
    return Files(sorted(net.values()), uncovered)


def kind_of(version: Version | None) -> int:
    """The file type of its mode, or 0 for nothing."""
    return stat.S_IFMT(version.mode or stat.S_IFREG) if version else 0


def content_of(version: Version | None) -> bytes | None:
    return version.content if version else None


def agree(one: Version | None, other: Version | None) -> bool:
    """Whether they are the same, apart from modes and from whether a folder is there."""
    kinds = {kind_of(one), kind_of(other)}
    return kinds <= {0, stat.S_IFDIR} or (len(kinds) == 1 and content_of(one) == content_of(other))


def _sources(workspace: PathRules, chosen: Sequence[Standing]) -> Iterator[tuple[str, Files, bool]]:
    """The records to apply, each with its ID and whether it goes forwards.

    A whole step is reversed from its own record, which is exact and outlives those that it names.
    """
    for step, group in groupby(chosen, lambda each: each.step):
        members = list(group)
        if len(members) >= len(step.reverts):
            files = load(workspace, step.id)
            files.entries.extend(_found_done(workspace, step, files))
            yield step.id, files, False
        else:
            yield from ((each.id, load(workspace, each.id), each.undone) for each in members)


def _found_done(workspace: PathRules, step: Event, files: Files) -> list[Entry]:
    """The entries that an undo or a redo lacks, because it found those files as it wanted them."""
    written = {entry.path for entry in files.entries}
    meant: dict[str, Entry] = {}
    try:
        for change in step.reverts:
            for path, old, new, _ in load(workspace, change).entries:
                if path not in written:
                    before, after = (new, old) if is_undo(step) else (old, new)
                    meant[path] = Entry(
                        path, meant[path].before if path in meant else before, after
                    )
    except ToolError:  # One of those changes has expired.
        return []
    return [entry for entry in meant.values() if entry.before != entry.after]
