"""Which of a server's projects a call is about, going by the paths in its arguments."""

import os
from collections.abc import Iterator
from typing import Any

from loom.dispatch.call import Call
from loom.project.reach.reach import Reach, holder

_Slot = tuple[Any, Any]
"""A mapping or list in the arguments, and the key of a path in it."""


def place_of(call: Call, reach: Reach) -> str | None:
    """The allowed folder that holds the call's `cwd`, or else all its paths. None is the project.

    Those paths are made absolute, since the folder is the root where the call will run.
    """
    is_declared = call.options.paths and call.origin.startswith("loom_tools.")
    if not is_declared or call.scope or not (places := reach.writable(call.once)):
        return None
    root, cwd = str(reach.root), call.arguments.get("cwd")
    cwd = cwd if cwd != "." else None
    fields = ["cwd"] if cwd else call.options.paths
    fields = fields(call.arguments) if callable(fields) else fields
    slots = [slot for field in fields for slot in _slots(call.arguments, field.split("."))]
    spelled = [_absolute(root, within[key]) for within, key in slots]
    # The project's own folders stay its own. Only a worktree inside it is another project.
    if inner := {place for place in places if holder(place, [root])}:
        places = list(set(places) - inner.difference(reach.worktrees.roots()))
    try:
        owners = {holder(_real(path, bool(cwd)), [root, *places]) for path in spelled}
    except ValueError:  # No file has such a name, and the workspace will say so.
        return None
    if len(owners) != 1 or (place := owners.pop()) in (None, root):
        return None
    for (within, key), path in zip(slots, spelled, strict=True):
        within[key] = path
    return place


def _slots(within: Any, keys: list[str]) -> Iterator[_Slot]:
    value = within[int(keys[0])] if isinstance(within, list) else within.get(keys[0])
    if keys[1:]:
        yield from _slots(value or {}, keys[1:])
    elif isinstance(value, list):
        yield from ((value, n) for n, each in enumerate(value) if each and isinstance(each, str))
    elif value and isinstance(value, str):
        yield within, keys[0]


def _absolute(root: str, typed: str) -> str:
    return os.path.join(root, os.path.expanduser(typed) if typed.startswith("~/") else typed)


def _real(path: str, is_folder: bool) -> str:
    """A link at the end belongs where it lies, since a call may be about the link itself."""
    if os.path.islink(path) and not is_folder:
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return os.path.realpath(path)
