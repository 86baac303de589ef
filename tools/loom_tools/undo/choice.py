"""Which changes a request to undo or redo means."""

from collections.abc import Sequence
from typing import NamedTuple

from loom_tools import ToolError
from loom_tools.undo.timeline import Standing, is_undo, missing, standings
from loom_tools.workspace.changeset.record import Summary
from loom_tools.workspace.changeset.settling import REPAIR


class UndoRequest(NamedTuple):
    redo: bool
    change: str | None
    since: str | None
    server: str


def choose(timeline: Sequence[Summary], request: UndoRequest) -> list[Standing]:
    """The changes to reverse, in the order to do it. They are all undone, or none is."""
    redo, change, since, server = request
    everything = standings(timeline)[::-1]
    named = change if change is not None else since
    step = next((each for each in timeline if each.id == named and each.reverts), None)
    if named is not None and not step and all(each.id != named for each in everything):
        raise missing(named)
    if step and change and is_undo(step):
        redo = True  # to undo an undo is to redo
    candidates = [each for each in everything if each.undone == redo]
    if change is None:  # A repair is no one's edit, so it is undone only by name.
        candidates = [each for each in candidates if each.step.tool != REPAIR]

    if change is not None:
        wanted = set(step.reverts if step else [change])
        chosen = [each for each in candidates if each.id in wanted]
        reason = f"Change {change} is already {'in effect' if redo else 'undone'}."
        if step:
            reason = f"What {change} {'undid' if is_undo(step) else 'redid'} is already "
            reason += "in effect." if redo else "undone."
    elif since is not None:
        chosen = [each for each in candidates if (each.step.id if step else each.id) >= since]
        reason = f"Every change from {since} on is already {'in effect' if redo else 'undone'}."
    else:
        pool = [each for each in candidates if each.step.server == server] or candidates
        chosen = [each for each in pool if each.step.id == pool[0].step.id]
        reason = "No change is undone." if redo else "No change is left; shell is not recorded."
    if not chosen:
        raise ToolError(
            f"There is nothing to {'redo' if redo else 'undo'}. {reason} "
            'The action "list" shows the history.',
            "not_found",
        )
    return chosen
