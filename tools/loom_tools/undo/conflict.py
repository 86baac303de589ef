"""A refusal that a rewind gets past."""

from collections.abc import Sequence

from loom_tools.errors import ToolError
from loom_tools.text.diff import difference

_LINES, _WIDTH = 10, 100


class Conflict(ToolError):
    """A file is not as the changes to be reversed left it. The tool adds what to do about that."""

    def __init__(self, name: str, what: str, first: str, lines: Sequence[str] = ()) -> None:
        """`first` is the earliest of those changes, and `lines` show the difference."""
        self.problem = f"{name} has {what}, so nothing was written."
        self.name, self.first, self.lines = name, first, lines
        super().__init__(self.problem, "stale")


def first_differences(name: str, expected: bytes, found: bytes) -> list[str]:
    lines = [line[:_WIDTH] for line in difference(name, expected, found).splitlines()[2:]]
    return [*lines[:_LINES], "…"] if len(lines) > _LINES else lines
