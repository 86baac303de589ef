"""The lines that `loom log` prints. `say` makes their control characters harmless."""

import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from loom.services.activity.changes import Change
from loom.services.activity.rows import Detail, Row
from loom_tools.text.wording import counted
from loom_tools.undo.file_changes import file_changes
from loom_tools.undo.timeline import load
from loom_tools.workspace.paths import PathRules

_INDENT = " " * 10
_SUBJECT_LIMIT = 160
_FILES_NAMED = 3


class Listing:
    """It gives a heading wherever the day or the client changes."""

    def __init__(self) -> None:
        self._day = ""
        self._who = ""

    def lines(self, row: Row) -> Iterator[str]:
        moment = time.localtime(row.time)
        if (day := time.strftime("%A %Y-%m-%d", moment)) != self._day:
            yield from ["", day] if self._day else [day]
            self._day, self._who = day, ""
        if row.client and row.client != self._who:
            self._who = row.client
            yield f"-- {row.client}"
        name = f"{'↳ ' if row.parent else ''}{row.tool or row.kind}"
        parts = [time.strftime("%H:%M:%S", moment), name, _one_line(_subject(row))]
        yield f"{'  '.join(filter(None, parts))}  [{row.id}]"
        if ending := _ending(row):
            yield f"{_INDENT}{ending}"
        for line in row.last_lines.split("\n") if row.last_lines else ():
            yield f"{_INDENT}│ {line}"
        if row.change and (changed := _changed(row, row.change)):
            yield f"{_INDENT}{changed}"


def detail_lines(detail: Detail, root: Path) -> Iterator[str]:
    row, change = detail.row, detail.row.change
    server = f"server {row.server.partition('-')[0]}" if row.server else ""
    fields = {
        "row": row.id,
        "time": time.strftime("%A %Y-%m-%d %H:%M:%S", time.localtime(row.time)),
        "by": ", ".join(filter(None, [row.client, server])),
        "within": row.parent and f"row {row.parent}",
        "tool": row.tool,
        "prompt" if row.kind == "prompt" else "for": row.subject,
        "in": row.place or row.folder,
        "state": ": ".join(filter(None, [row.state, row.reason])),
        "took": _duration(row.seconds) if row.seconds else "",
        "decision": row.decision,
        "change": f"{change.id}{' (undone)' if change.undone else ''}" if change else "",
        "back": _way_back(change, root) if change and not change.undone else "",
        "changes": row.place and f"loom log --project {shlex.quote(row.place)}",
    }
    for name, value in fields.items():
        for number, line in enumerate(value.split("\n") if value else ()):
            yield f"{'' if number else name:<{len(_INDENT)}}{line}"
    if detail.output:
        yield ""
        yield from detail.output.removesuffix("\n").split("\n")


def diff_lines(rules: PathRules, row: Row) -> Iterator[str]:
    if not row.change or row.change.kind == "checkpoint":
        return
    entries, uncovered, _ = load(rules, row.change.id)
    changes = file_changes(rules, entries)
    for file in changes.shown:
        yield file.heading()
        yield from file.lines(clipped=False)
    if changes.hidden:
        yield f"not shown: {counted(changes.hidden, 'denied file')}"
    if uncovered:
        yield f"not shown: {counted(len(uncovered), 'file')} that the history does not cover"


def _way_back(change: Change, root: Path) -> str:
    is_a_moment = change.kind == "checkpoint" or change.reverts
    command = "rewind" if is_a_moment else "undo"
    return f"loom {command} {change.id} --project {shlex.quote(str(root))}"


def _subject(row: Row) -> str:
    return "" if row.subject == row.tool else row.subject


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _SUBJECT_LIMIT else f"{line[:_SUBJECT_LIMIT]}…"


def _ending(row: Row) -> str:
    """Nothing, for what went well and quickly."""
    took = f"after {_duration(row.seconds)}" if row.seconds and row.seconds >= 2 else ""
    if row.state == "ok":
        return f"ok {took}" if took else ""
    if row.kind == "gap":
        return ""
    state = " ".join(filter(None, [row.state, took]))
    return f"{state}: {row.reason}" if row.reason else state


def _changed(row: Row, change: Change) -> str:
    """Nothing, if the row has already named its one file."""
    named = change.files[:_FILES_NAMED]
    if not change.file_count or ([row.subject] == change.files and change.file_count == 1):
        return "undone" if change.undone else ""
    files = ", ".join(named) or counted(change.file_count, "denied file")
    if named and (more := change.file_count - len(named)):
        files += f" and {more:,} more"
    return f"changed {files}{' (undone)' if change.undone else ''}"


def _duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
