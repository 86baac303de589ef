"""What a reader of the timeline asks for, and what it gets."""

from typing import Any, NamedTuple

from loom.services.activity.changes import Change
from loom.services.activity.entry import Kind, State

FAILED = ("failed", "refused")


class Row(NamedTuple):
    id: str
    """A number, or for a row that only the history has, its change's ID."""
    time: float
    """When it began, in seconds since the epoch."""
    kind: Kind
    state: State
    tool: str = ""
    subject: str = ""
    """What it was for: the path, the pattern, the command, the prompt."""
    client: str = ""
    server: str = ""
    """Its server's pid, a hyphen and a random part. It is empty if there was no server."""
    seconds: float | None = None
    error: str = ""
    """The kind of a call's error, such as `command_failed`."""
    reason: str = ""
    """How it ended, in one line: an exit code, or why it was refused."""
    last_lines: str = ""
    """The end of its output, if it failed."""
    has_output: bool = False
    change: Change | None = None
    """What it changed, or a prompt's checkpoint, while the history has that."""
    decision: str = ""
    """The ID of the decision that it logged or updated."""
    parent: str = ""
    """The ID of the call that made this one."""
    folder: str = ""
    """The `cwd` that it was given."""
    place: str = ""
    """The allowed worktree that it ran in. Its change is in that project's timeline."""

    def data(self) -> dict[str, Any]:
        return self._asdict() | {"change": self.change and self.change._asdict()}


class Filter(NamedTuple):
    text: str = ""
    """Words that must all occur, in any case, in a row, its output or its change's files."""
    kind: str = ""
    """`change` also takes each row of another kind that changed files."""
    failed: bool = False
    server: str = ""
    """A server's pid, or a row's `server`."""
    since: float = 0


class Page(NamedTuple):
    rows: list[Row]
    """Newest first."""
    next: str | None
    """The cursor of the page after this one, if there is any."""
    version: str
    """What to give to `Timeline.changed`."""
    notices: list[str]
    """Sentences on what the timeline lacks, such as rows that were dropped."""

    def data(self) -> dict[str, Any]:
        return self._asdict() | {"rows": [row.data() for row in self.rows]}


class Update(NamedTuple):
    rows: list[Row]
    """Those that are new or have changed, newest first. Each replaces any with its ID."""
    gone: list[str]
    """The IDs of rows that no longer match, or that have become part of another."""
    version: str
    notices: list[str]
    reset: bool = False
    """Whether too much has changed to tell, so that the first page must be read again."""

    def data(self) -> dict[str, Any]:
        return self._asdict() | {"rows": [row.data() for row in self.rows]}


class Detail(NamedTuple):
    row: Row
    output: str
    """The end of a command's or a job's output, or a decision's description."""

    def data(self) -> dict[str, Any]:
        return self.row.data() | {"output": self.output}
