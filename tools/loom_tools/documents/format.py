"""Edits, what they do to data, and what a format provides to make them in its text."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

SIZE_LIMIT = 8 << 20
DEPTH_LIMIT = 200

Path = tuple[Any, ...]
"""Mapping keys as the data holds them, and list indexes from 0."""


class Put(NamedTuple):
    """Replace the value at `path`, or add its last key to the mapping that exists above it."""

    path: Path
    value: Any


class Insert(NamedTuple):
    """Add an item to the list at `path`, before `position`, which may be the list's length."""

    path: Path
    position: int
    value: Any


class Remove(NamedTuple):
    """Take the key or the item at `path` out of its collection."""

    path: Path


Edit = Put | Insert | Remove
KEEP: Any = object()


class Change:
    """What happens to one value: it is replaced or removed, or things happen inside it."""

    def __init__(self, value: Any = KEEP, removed: bool = False) -> None:
        self.value = value
        self.removed = removed
        self.children: dict[Any, Change] = {}
        self.inserts: dict[int, list[Any]] = {}


UNCHANGED = Change()


class Remark(NamedTuple):
    """Something that the text says of a place and the data does not, such as "is written 0755"."""

    path: Path
    says: str


class Document(Protocol):
    """Made from text with no BOM. Making one raises `parse_error` or `too_large`."""

    data: Any
    """Dicts, lists and scalars. It is never changed in place."""

    def __init__(self, text: str, name: str) -> None: ...

    def remarks(self) -> Iterator[Remark]:
        """The places where the data alone would mislead. An empty path means the whole file."""

    def tags(self) -> dict[Path, str]:
        """The tags, such as `!Ref`, which give values a meaning that the data lacks."""
        return {}

    def following(self, edits: Sequence[Edit]) -> list[Edit]:
        """What else changes in the data, by its paths after `edits`, where values are shared."""
        return []

    def edited(self, edits: Sequence[Edit]) -> str:
        """The text with these edits spliced in, and every other byte as it was.

        Paths refer to `data`, and none lies inside another. Several may share a parent.
        """


def gathered(edits: Sequence[Edit]) -> Change:
    root = Change()
    for edit in edits:
        change = root
        for step in edit.path:
            change = change.children.setdefault(step, Change())
        if isinstance(edit, Put):
            change.value = edit.value
        elif isinstance(edit, Insert):
            change.inserts.setdefault(edit.position, []).append(edit.value)
        else:
            change.removed = True
    return root


def intended(data: Any, change: Change) -> Any:
    if change.value is not KEEP:
        return change.value
    if not change.children and not change.inserts:
        return data
    if isinstance(data, dict):
        mapping = dict(data)
        for key, child in change.children.items():
            if child.removed:
                del mapping[key]
            else:
                mapping[key] = intended(data.get(key), child)
        return mapping
    return changed_items(data, change, intended)


def changed_items(old: list[Any], change: Change, after: Callable[[Any, Change], Any]) -> list[Any]:
    """A list after a change. `after` gives the value of an item that stays."""
    items = []
    for index, item in enumerate(old):
        items += change.inserts.get(index, [])
        child = change.children.get(index, UNCHANGED)
        if not child.removed:
            items.append(after(item, child))
    return items + change.inserts.get(len(old), [])
