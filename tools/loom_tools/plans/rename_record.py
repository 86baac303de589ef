"""What a plan's renames did and left, kept until the whole plan is staged."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Left(NamedTuple):
    """The lines of one file that may still use an old name."""

    origin: str
    """The file's path before the plan."""
    text: str
    """What it held when the lines were counted."""
    lines: set[int]
    """From 0."""
    word: str


@dataclass
class RenameRecord:
    kins: set[tuple[str, ...]] = field(default_factory=set)
    """The languages in which something was renamed."""
    words: set[str] = field(default_factory=set)
    """The old and new names, of files too."""
    symbols: dict[str, str] = field(default_factory=dict)
    """New names by old."""
    python_moves: list[tuple[Path, Path]] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    """Unlike the stage's own notes, these are not clipped."""

    def warn(self, text: str) -> None:
        self.notes[text] = None
