"""Counts and lists as messages spell them."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def abridged(items: Sequence[str], most: int) -> str:
    """The first `most` items with commas between them, and a count of the rest."""
    shown = ", ".join(items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown
