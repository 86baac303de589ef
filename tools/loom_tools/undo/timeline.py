"""A project's changes, and which of them are undone.

An undo or a redo is a record like any other, called a step here. It names the changes that it
reverses, so the latest step that names a change decides that change's state.
"""

from collections.abc import Sequence
from typing import NamedTuple

from loom_tools import ToolError, Workspace, os_errors
from loom_tools.workspace.changeset.history import History
from loom_tools.workspace.changeset.record import Record, Summary
from loom_tools.workspace.changeset.store import Store

SUBJECT = "Loom's history"


class Standing(NamedTuple):
    """How one change stands."""

    id: str
    step: Summary
    """What last made or reversed it: the change itself, an undo or a redo."""

    @property
    def undone(self) -> bool:
        return is_undo(self.step)


def is_undo(summary: Summary) -> bool:
    return bool(summary.reverts) and summary.tool == "undo"


def history_of(workspace: Workspace) -> History:
    return Store(workspace.state).history(str(workspace.root))


def summaries(workspace: Workspace, known: Sequence[Summary] = ()) -> list[Summary]:
    """Every change and step, oldest first, without content. Those `known` are not read again."""
    history, cached = history_of(workspace), {summary.id: summary for summary in known}
    with os_errors(SUBJECT):
        found = [cached.get(change) or history.summary(change) for change in history.changes()]
    root = str(workspace.root)
    return [summary for summary in found if summary and summary.root == root]


def standings(timeline: Sequence[Summary]) -> list[Standing]:
    """Each change once, in the order in which they last reached the disk."""
    steps: dict[str, Summary] = {}
    for summary in timeline:
        for change in summary.reverts or [summary.id]:
            steps.pop(change, None)
            steps[change] = summary
    return [Standing(*pair) for pair in steps.items()]


def load(workspace: Workspace, change: str) -> Record:
    """A change or step with its content. `change` may be any text."""
    with os_errors(SUBJECT):
        record = history_of(workspace).read(change) if _is_id(change) else None
    if record is None or record.root != str(workspace.root):
        raise missing(change)
    return record


def missing(change: str) -> ToolError:
    return ToolError(
        f"This project's history has no usable change {change[:40]!r}: the ID is wrong, or its "
        'record has expired or is damaged. The action "list" shows what there is.',
        "not_found",
    )


def _is_id(text: str) -> bool:
    return len(text) == 17 and set(text) <= set("0123456789abcdef")
