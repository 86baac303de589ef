"""Annotations by which a tool accepts more than its schema publishes."""

from typing import NamedTuple


class Holds(NamedTuple):
    """Marks an unpublished object argument, inside which another argument may arrive."""

    argument: str


class Open:
    """Marks a TypedDict whose unknown keys reach the tool, which can say more about them."""
