"""A project's changes, and which of them are undone.

An undo or a redo is a record like any other, called a step here. It names the changes that it
reverses, so the latest step that names a change decides that change's state.
"""

from collections.abc import Sequence
from typing import NamedTuple

from loom_tools.errors import ToolError
from loom_tools.history.reading import Event, Files, reading
from loom_tools.workspace.paths import PathRules


class Standing(NamedTuple):
    """How one change stands."""

    id: str
    step: Event
    """What last made or reversed it: the change itself, an undo or a redo."""

    @property
    def undone(self) -> bool:
        return is_undo(self.step)


def is_undo(event: Event) -> bool:
    return bool(event.reverts) and event.tool == "undo"


def events(workspace: PathRules) -> list[Event]:
    """Every change, step and checkpoint, oldest first."""
    with reading(workspace) as history:
        return history.events()


def standings(timeline: Sequence[Event]) -> list[Standing]:
    """Each change once, in the order in which they last reached the disk."""
    steps: dict[str, Event] = {}
    for event in timeline:
        if event.kind != "checkpoint":
            for change in event.reverts or [event.id]:
                steps.pop(change, None)
                steps[change] = event
    return [Standing(*pair) for pair in steps.items()]


def load(workspace: PathRules, change: str) -> Files:
    """A change or step with its content. `change` may be any text."""
    for _ in range(2):  # Its record may move into the database while it is being looked for.
        with reading(workspace) as history:
            if (files := history.files(change)) is not None:
                return files
    raise missing(change)


def missing(change: str) -> ToolError:
    return ToolError(
        f"This project's history has no usable change {change[:40]!r}: the ID is wrong, or its "
        'record has expired or is damaged. The action "list" shows what there is.',
        "not_found",
    )
