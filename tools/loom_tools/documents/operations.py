"""The `doc.*` operations, for every format.

Each becomes a list of edits. The format splices them into the text, and they are also made on the
data. The new text is accepted only if it parses to that data.

Missing parents are made, also in place of a null, and a new key goes last in its mapping.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from loom_tools import ToolError
from loom_tools.documents import remarks
from loom_tools.documents.dates import with_dates_kept
from loom_tools.documents.format import (
    Edit,
    Insert,
    Path,
    Put,
    Remove,
    gathered,
    intended,
)
from loom_tools.documents.loading import load
from loom_tools.documents.places import Keys, Place, find, label
from loom_tools.documents.selectors import Every, Step, parse
from loom_tools.documents.values import MISSING, given, holds, kind, require_depth, same, value_at

__all__ = ["MISSING", "OPERATIONS", "apply", "get"]

OPERATIONS = ("set", "ensure", "append", "prepend", "merge", "delete", "move")
_FOLLOWERS_SHOWN = 10


def get(text: str, name: str, selector: str, *, note: Callable[[str], None] | None = None) -> Any:
    """The value selected. `[*]`, or a filter that matches several, gives a list of them.

    `note` is told what the text says of it that the value does not show.
    """
    steps = parse(selector)
    document = load(text, name)
    places: list[Place] = []
    try:
        places = find(document.data, steps, name)
    finally:  # A remark on the whole file may explain a miss.
        if note and (said := remarks.on_read(document, [each.path for each in places], name)):
            note(said)
    values = [place.value for place in places]
    return values if len(values) > 1 or Every() in steps else values[0]


def apply(
    text: str,
    name: str,
    op: str,
    selector: str,
    *,
    value: Any = MISSING,
    value_json: str | None = None,
    to: str | None = None,
    note: Callable[[str], None] = lambda _: None,
) -> str:
    """The text after one operation. `name` picks the format, and `text` has no BOM.

    `note` is told of places that change although the operation does not name them, and of what
    became of tags and dates.
    """
    if op not in OPERATIONS:
        raise ToolError(f"{op!r} is not a document operation. Use one of: {', '.join(OPERATIONS)}.")
    steps = parse(selector)
    document = load(text, name)
    edits: list[Edit]
    places: list[Place] = []
    if op == "delete":
        edits = [_removal(place, name) for place in find(document.data, steps, name)]
    elif op == "move":
        edits = _move(document.data, steps, to, name)
    else:
        value = given(value, value_json)
        places = find(document.data, steps, name, create=True)
        edits = [edit for place in places for edit in _writes(op, place, value, name)]
    edited = text
    if edits:
        meant = intended(document.data, gathered(edits))
        if following := document.following(edits):
            meant = intended(meant, gathered(following))
            if op == "merge":
                _require_merged(meant, places, value, name)
        require_depth(meant, f"The new content of {name}")
        edited = document.edited(edits)
        require_intended(edited, name, meant)
        if following:
            note(_followers(following))
    for said in remarks.on_retyped(document.data, edits):
        note(said)
    if op not in ("delete", "move") and document.tags():
        written = [edit.path for edit in edits if isinstance(edit, Put)]
        if op == "set":  # A tagged value that seems to be right already means something else.
            written += [place.path for place in places]
        for said in remarks.on_write(document, load(edited, name), written):
            note(said)
    return edited


def _followers(following: Sequence[Edit]) -> str:
    shown = ", ".join(label(edit.path) for edit in following[:_FOLLOWERS_SHOWN])
    more = len(following) - _FOLLOWERS_SHOWN
    return f"also changes, through an anchor: {shown}{f', and {more:,} more' * (more > 0)}"


def _writes(op: str, place: Place, value: Any, name: str) -> Iterator[Edit]:
    path, old, _ = place
    if op == "merge" and not isinstance(value, dict):
        raise ToolError(
            f"merge takes a mapping, not {kind(value)}. Pass one as value_json, such as "
            '{"debug": true}, or use set.'
        )
    absent = old is MISSING or old is None
    if op in ("set", "merge"):
        value = with_dates_kept(old, value)
    if op in ("append", "prepend"):
        if absent:
            yield Put(path, place.holding([value]))
        else:
            _require(list, place, op, name)
            yield Insert(path, len(old) if op == "append" else 0, with_dates_kept(old, [value])[0])
    elif old is MISSING:
        yield Put(path, place.holding(value))
    elif op == "merge":
        if not absent:
            _require(dict, place, op, name)
        yield from _merged(place, value, name)
    elif op == "set" and not holds(old, value):
        yield Put(path, value)


def _require(wanted: type, place: Place, op: str, name: str) -> None:
    if not isinstance(place.value, wanted):
        raise ToolError(
            f"In {name}, {label(place.path)} is {kind(place.value)}, and {op} needs "
            f"{kind(wanted())}. Select one, or use set to replace it."
        )


def _merged(place: Place, value: Any, name: str) -> Iterator[Edit]:
    if isinstance(place.value, dict) and isinstance(value, dict):
        keys = Keys()
        for key, each in value.items():
            [child] = find(place.value, [key], name, create=True, keys=keys)
            yield from _merged(Place(place.path + child.path, child.value), each, name)
    elif not holds(place.value, value):
        yield Put(place.path, value)


def _require_merged(data: Any, places: Sequence[Place], value: Any, name: str) -> None:
    """A merge makes no edit where a value is already right, so an anchor could carry it off."""
    for path, _, below in places:
        now = value_at(data, (*path, *below))
        for edit in _merged(Place((*path, *below), now), value, name):
            raise ToolError(
                f"In {name}, {label(edit.path)} follows an anchor that this merge changes, so it "
                "would not hold the value given. Change the anchored value first, then merge."
            )


def _removal(place: Place, name: str) -> Remove:
    if not place.path:
        raise ToolError(f"The selector is the whole of {name}. Name a key or an item in it.")
    return Remove(place.path)


def _move(data: Any, steps: Sequence[Step], to: str | None, name: str) -> list[Edit]:
    if not to or not (target_steps := parse(to)):
        raise ToolError('move needs to, the selector of the new place, such as "server.port".')
    source = _only(find(data, steps, name), "selector")
    removal = _removal(source, name)
    arrival = _into_list(data, source, target_steps, name)
    if arrival is None:
        target = _only(find(data, target_steps, name, create=True), "to")
        if target.value is not MISSING:
            raise ToolError(
                f"In {name}, {label(target.path)} already exists. Delete it first, or move "
                "to another key.",
                "already_exists",
            )
        arrival = Put(target.path, target.holding(source.value))
    if arrival.path[: len(source.path)] == source.path:
        raise ToolError(f"{label(source.path)} cannot move into itself. Choose a place outside it.")
    return [removal, arrival]


def _into_list(data: Any, source: Place, steps: Sequence[Step], name: str) -> Put | Insert | None:
    """If the steps end in an index of a list, the insertion that leaves the value at it."""
    index = steps[-1]
    if not isinstance(index, int):
        return None
    path, items, _ = _only(find(data, steps[:-1], name), "to")
    if not isinstance(items, list):
        return None
    within = source.path[:-1] == path
    length = len(items) + (not within)
    if not -length <= index < length:
        raise ToolError(
            f"In {name}, {label(path)} would have no [{index}]. Use [0] to [{length - 1}].",
            "no_match",
        )
    index %= length
    return Insert(path, index + (within and index > source.path[-1]), source.value)


def _only(places: list[Place], argument: str) -> Place:
    if len(places) > 1:
        raise ToolError(
            f"{argument} matches {len(places):,} places, and move needs one. "
            f"Name it, such as {label(places[0].path)}.",
            "ambiguous",
        )
    return places[0]


def require_intended(edited: str, name: str, meant: Any) -> None:
    try:
        found = load(edited, name).data
    except ToolError as error:
        if error.kind == "too_large":
            raise ToolError(
                f"After this edit, {error.problem}", error.kind, advice=error.advice
            ) from error
        problem = "the result would not parse"
    else:
        if same(found, meant):
            return
        problem = f"{label(_difference(found, meant))} would not hold what was meant"
    raise ToolError(
        f"This edit cannot be made safely in {name}: {problem}. Nothing was changed.",
        advice="Use file_edit.",
    )


def _difference(a: Any, b: Any) -> Path:
    """The path of the first place where two values differ."""
    if isinstance(a, list) and isinstance(b, list):
        a, b = dict(enumerate(a)), dict(enumerate(b))
    if isinstance(a, dict) and isinstance(b, dict):
        for key in a | b:
            if not same(a.get(key, MISSING), b.get(key, MISSING)):
                return (key, *_difference(a.get(key), b.get(key)))
    return ()
