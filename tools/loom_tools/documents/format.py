"""What a document format provides. The operations, and the check of their result, are shared."""

from collections.abc import Sequence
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


class Document(Protocol):
    """Made from text with no BOM. Making one raises `parse_error` or `too_large`."""

    data: Any
    """Dicts, lists and scalars. It is never changed in place."""

    def __init__(self, text: str, name: str) -> None: ...

    def following(self, edits: Sequence[Edit]) -> list[Edit]:
        """What else changes in the data, by its paths after `edits`, where values are shared."""
        return []

    def edited(self, edits: Sequence[Edit]) -> str:
        """The text with these edits spliced in, and every other byte as it was.

        Paths refer to `data`, and none lies inside another. Several may share a parent.
        """
