"""What is recorded of one prompt, call, command, job or decision."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Kind = Literal["prompt", "call", "command", "job", "change", "decision", "checkpoint", "gap"]
"""A `gap` stands where rows were lost."""

State = Literal["running", "ok", "failed", "refused", "stopped", "interrupted", "unknown"]
"""`stopped` is on purpose, `interrupted` by the end of its server, and `unknown` was never told."""

SUBJECT_LIMIT = 2000
REASON_LIMIT = 500
OUTPUT_LIMIT = 8000
MARGIN = 8000
"""How much more of a text is held until it is masked, so that no cut splits a secret."""


class Entry(NamedTuple):
    key: str
    """What the entry for its end shares with that for its start."""
    kind: Kind
    started: float
    tool: str = ""
    subject: str = ""
    client: str = ""
    server: str = ""
    """The name of its server's scratch folder, which is locked while that server lives."""
    parent: str = ""
    """The key of the call that made it."""
    paths: Sequence[str] = ()
    """The files that its arguments name, as they stand in `subject`."""
    folder: str = ""
    """Where a command ran, if not in the root."""
    expires: float | None = None
    """When to stop supposing that an editor's own tool is still running."""
    state: State = "running"
    ended: float | None = None
    error: str = ""
    reason: str = ""
    output: str = ""
    change: str = ""
    decision: str = ""
    place: str = ""
    """The allowed worktree that it ran in, whose history has its change."""


class TurnEnded(NamedTuple):
    """An editor's turn is over, so no end will come for its calls that are still open."""

    key_prefix: str
