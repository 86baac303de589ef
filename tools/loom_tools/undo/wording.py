"""What the `undo` tool says: rows, summaries of what it wrote, pages of a diff, and notes.

A summary has diffs for a few files, and mostly names for many. A page of a diff is made by going
through the change's names and all the pages before it, which takes seconds at 100,000 files.
"""

import json
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from loom_tools import Context, ToolError
from loom_tools.history.effects import head_note, listed
from loom_tools.history.reading import Event, Files
from loom_tools.system.git_layout import head_of
from loom_tools.text.diff import MAX_LINES
from loom_tools.text.wording import counted
from loom_tools.undo.choice import passed_over
from loom_tools.undo.file_changes import file_changes, quoted
from loom_tools.undo.report import Change
from loom_tools.undo.timeline import Standing
from loom_tools.workspace.changeset.record import Entry

_NAMED = 3
_LABEL_WIDTH = 80
_FEW_FILES, _FEW_BUDGET = 5, 12_000
_MANY_LINES, _MANY_BUDGET = 8, 3_000
_MOST_HEADINGS = 60
_LINE_WIDTH = 4_000


class Wording:
    """One call's words. A user is told commands to type, and a model calls to make."""

    def __init__(self, ctx: Context, by_user: bool) -> None:
        self._ctx = ctx
        self._workspace = ctx.workspace
        self._size = ctx.budget.size
        self._page = ctx.budget.text // 2
        self.by_user = by_user

    def call(self, action: str, **arguments: Any) -> str:
        """A call of the tool, spelled so that it can be copied."""
        if not self.by_user:
            return f"undo {json.dumps({'action': action, **arguments}, ensure_ascii=False)}"
        words = ["loom", *([] if action in ("undo", "rewind") else ["undo"]), action]
        for key, value in arguments.items():
            if key == "paths":  # The command takes them as relative to the working folder.
                words += ["--paths", *(str(self._workspace.root / name) for name in value)]
            else:
                words += [value] if key in ("change", "to") else [f"--{key}", str(value)]
        return f"`{shlex.join(words)}`"

    def row(self, change: Change) -> str:
        """One line of a listing."""
        names = list(map(quoted, change.files[:_NAMED]))
        if more := len(change.files) - len(names) + change.more:
            names.append(f"{more:,} more")
        if change.hidden:
            names.append(f"{change.hidden:,} denied")
        tags = ["undone"] if change.undone else []
        if change.server == self._workspace.scratch.name:
            tags.append("this server")
        line = f"{change.id} {origin(change)} {', '.join(names)}".rstrip()
        return f"{line} ({', '.join(tags)})" if tags else line

    def written(
        self, lead: str, entries: Sequence[Entry], step: str | None, *, diffs: bool = True
    ) -> str:
        """What an undo or a rewind wrote, or would. The more files, the less of each diff."""
        files = file_changes(self._workspace, entries)
        many = len(files.shown) > _FEW_FILES
        if many or files.total > _FEW_FILES or not diffs:
            lead += f": {counted(files.total, files.noun)}"
        if many and diffs:
            lead += f": {listed([file.name for file in files.shown])}"
        most, budget = (_MANY_LINES, _MANY_BUDGET) if many else (MAX_LINES, _FEW_BUDGET)
        budget = min(budget, self._page - self._size(lead))
        lines, room, named, cut = [f"{lead}."], self._page, 0, 0
        for file in files.shown[:_MOST_HEADINGS]:
            if (room := room - self._size(heading := file.heading())) < 0:
                break
            lines.append(heading)
            named += 1
            for number, line in enumerate(file.lines(clipped=True) if diffs else []):
                if number == most or (budget := budget - self._size(f"{line}\n")) < 0:
                    cut += 1
                    break
                lines.append(line)
        left_out = [f"the diff is cut or left out for {counted(cut, 'file')}"] if cut else []
        if unnamed := len(files.shown) - named:
            left_out.append(f"{unnamed:,} more not shown")
        if left_out and step:
            left_out.append(f"{self.call('list', change=step)} has it all")
        if left_out:
            self._ctx.note("; ".join(left_out))
        if files.hidden:
            lines.append(f"and {counted(files.hidden, 'denied file')}")
        return "\n".join([*lines, ""])

    def page(self, event: Event, files: Files, offset: int) -> str:
        """A change's whole diff from line `offset` on, as far as one page holds it."""
        lines: list[str] = []
        room, has_more = self._page, False
        for line in islice(self._whole_diff(event, files), offset - 1, None):
            if has_more := (room := room - self._size(f"{line}\n")) < 0:
                break
            lines.append(line)
        if not lines:
            total = sum(1 for _ in self._whole_diff(event, files))
            raise ToolError(f"That diff has {counted(total, 'line')}. Give a lower offset.")
        last = offset + len(lines) - 1
        if has_more:
            following = self.call("list", change=event.id, offset=last + 1)
            self._ctx.note(f"lines {offset}-{last}; for the next: {following}")
        elif offset > 1:
            self._ctx.note(f"lines {offset}-{last}, the last")
        return "\n".join([*lines, ""])

    def note_left(self, left: Mapping[str, Sequence[str]]) -> None:
        """Name the real paths that were not restored, by reason."""
        for reason, paths in left.items():
            names = list(map(self._workspace.relative, paths))
            if shown := list(filter(self._workspace.admits, names)):
                self._ctx.note(f"not restored, because {reason}: {listed(shown)}")
            if hidden := len(names) - len(shown):
                self._ctx.note(f"not restored: {counted(hidden, 'denied file')}")

    def note_head(self, event: Event) -> None:
        if moved := head_note(event.head, head_of(self._workspace.root)):
            self._ctx.note(moved)

    def note_commands(self, timeline: Sequence[Event], chosen: Sequence[Standing]) -> None:
        """Name the commands' changes that an undo of the file tools' writes passes over."""
        if passed := passed_over(timeline, chosen):
            more = f" and {len(passed) - 1:,} more" if len(passed) > 1 else ""
            self._ctx.note(
                f"this passes over change {passed[0].id} by `{_label(passed[0].label)}`{more}; "
                f"{self.call('rewind', to=passed[-1].id)} goes back to before that"
            )

    def _whole_diff(self, event: Event, files: Files) -> Iterator[str]:
        """A long line goes on in the next, after `…`, so that any line fits a page."""
        width = min(_LINE_WIDTH, (self._page - 50) // 4)  # A character takes up to four bytes.
        for line in self._diff_lines(event, files):
            yield line[:width]
            for start in range(width, len(line), width):
                yield f"…{line[start : start + width]}"

    def _diff_lines(self, event: Event, files: Files) -> Iterator[str]:
        changes = file_changes(self._workspace, files.entries)
        uncovered = list(map(self._workspace.relative, files.uncovered))
        named = list(filter(self._workspace.admits, uncovered))
        counts = [counted(changes.total, changes.noun)] if changes.total or not uncovered else []
        if uncovered:
            counts.append(f"{len(uncovered):,} not covered")
        yield f"{origin(event)}: {', '.join(counts)}"
        yield from (f"not covered {quoted(name)}" for name in named)
        if hidden := changes.hidden + len(uncovered) - len(named):
            yield f"not shown: {counted(hidden, 'denied file')}"
        for keyed in changes.shown:
            old, new = files.read(keyed.old), files.read(keyed.new)
            if old is None or new is None:
                yield f"not covered {keyed.name} (its stored content is damaged)"
                continue
            file = keyed._replace(old=old, new=new)
            yield file.heading()
            yield from file.lines(clipped=False)


def origin(change: Change | Event) -> str:
    """When a change was made, and by whom."""
    who = f"{change.tool} `{_label(change.label)}`" if change.label else change.tool
    return f"{moment(change.time)} {who}"


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def _label(text: str) -> str:
    return quoted(text if len(text) <= _LABEL_WIDTH else f"{text[:_LABEL_WIDTH]}…")
