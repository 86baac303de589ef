"""Which changes a request to undo or redo means.

With no ID, an undo means this server's latest write or redo, or else the project's. Another undo
means the one before, and never the undo itself. A redo means the latest undo in the same way,
whatever has happened to other files since.

`since` covers the file tools' writes of every server, but only those in effect, so a plain redo
then brings back just those. `change` may name an undo or a redo, and reverses that step.
"""

from collections.abc import Sequence
from typing import NamedTuple

from loom_tools.errors import ToolError
from loom_tools.history.reading import Event
from loom_tools.memory.place import SHARING
from loom_tools.undo.timeline import Standing, is_undo, missing, standings
from loom_tools.workspace.changeset.settling import REPAIR


class Request(NamedTuple):
    redo: bool
    change: str | None
    since: str | None
    server: str


class NothingToDo(ToolError):
    def __init__(self, redo: bool, reason: str) -> None:
        verb = "redo" if redo else "undo"
        said = f'There is nothing to {verb}. {reason} The action "list" shows the history.'
        super().__init__(said, "not_found")


def choose(timeline: Sequence[Event], request: Request) -> list[Standing]:
    """The changes to reverse, in the order to do it. They are all undone, or none is.

    Only `change` reaches what a command, another program or a repair did.
    """
    redo, change, since, server = request
    everything = standings(timeline)[::-1]
    position = {event.id: index for index, event in enumerate(timeline)}
    named = change if change is not None else since
    event = timeline[position[named]] if named in position else None
    step = event if event and event.reverts else None
    if named is not None and not event and all(each.id != named for each in everything):
        raise missing(named)
    if change and event and event.kind == "checkpoint":
        raise ToolError(f"{change} is a checkpoint, not a change. Rewind to it.")
    if step and change and is_undo(step):
        redo = True  # to undo an undo is to redo
    candidates = [each for each in everything if each.undone == redo]
    if change is None:
        candidates = [each for each in candidates if is_edit(each.step)]

    if change is not None:
        wanted = set(step.reverts if step else [change])
        chosen = [each for each in candidates if each.id in wanted]
        reason = f"Change {change} is already {'in effect' if redo else 'undone'}."
        if step:
            reason = f"What {change} {'undid' if is_undo(step) else 'redid'} is already "
            reason += "in effect." if redo else "undone."
    elif since is not None:
        first = position.get(since, -1)  # One that has expired came before all that are left.
        chosen = [c for c in candidates if position.get(c.step.id if step else c.id, -1) >= first]
        reason = f"Every change from {since} on is already {'in effect' if redo else 'undone'}."
    else:
        pool = [each for each in candidates if each.step.server == server] or candidates
        chosen = [each for each in pool if each.step.id == pool[0].step.id]
        reason = "No change is undone." if redo else "No write by a file tool is left."
    if not chosen:
        raise NothingToDo(redo, reason)
    return chosen


def is_edit(event: Event) -> bool:
    """Whether a file tool made it on request."""
    return event.kind == "write" and event.tool not in (REPAIR, SHARING)


def passed_over(timeline: Sequence[Event], chosen: Sequence[Standing]) -> list[Event]:
    """The commands' changes in effect that came after any of those chosen, newest first."""
    steps, passed = {each.step.id for each in chosen}, []
    in_effect = {each.id for each in standings(timeline) if not each.undone}
    for event in reversed(timeline):
        steps.discard(event.id)
        if chosen and not steps:
            break
        if event.kind == "command" and event.id in in_effect:
            passed.append(event)
    return passed
