"""What a call gives back, and how that becomes one bounded block of text."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from loom_tools.api.budget import DEFAULT, Budget
from loom_tools.api.budget import RESULT_LIMIT as RESULT_LIMIT
from loom_tools.api.budget import TEXT_BUDGET as TEXT_BUDGET
from loom_tools.errors import ErrorKind, ToolError

_CUT_LINE = 200
"""Room for the line that says where the text was cut."""
_SHORTEST_NOTE = 100


class Result(NamedTuple):
    """The outcome of a call. Every field is JSON data, so it crosses a process boundary as is."""

    text: str = ""
    blocks: Sequence[dict[str, Any]] = ()
    """Content that follows the text, such as `Image.block()`."""
    data: Any = None
    """The value behind `text`, when the tool returned a model or JSON data."""
    error: ErrorKind | None = None
    notes: Sequence[str] = ()
    """What Loom adds: each becomes a trailing `[loom]` line."""
    structured: bool = False
    """Whether `data` also goes to the client as `structuredContent`."""
    facts: Mapping[str, Any] = {}
    """The IDs of what the call made (`change`, `claim`, `job`), for code. No client sees them."""

    @classmethod
    def failure(cls, error: ToolError) -> "Result":
        return cls(error.message, error=error.kind, facts=error.facts)

    def render(self, budget: Budget = DEFAULT) -> str:
        """The text that a client sees: valid Unicode, within the budget, notes last.

        Text within `budget.text` is never cut, so what a note says of it stays true.
        """
        text, notes = self.render_apart(budget)
        return f"{text}\n{notes}" if notes and text and not text.endswith("\n") else text + notes

    def render_apart(self, budget: Budget = DEFAULT) -> tuple[str, str]:
        """What `render` joins: the text, and the `[loom]` lines."""
        label = f"error[{self.error}]: " if self.error else ""
        text = label + self.text
        size = budget.size(text)
        notes = _notes(self.notes, budget, size) if self.notes else ""
        if size + (budget.size(f"\n{notes}") if notes else 0) > budget.limit:
            text = label + cut(self.text, budget, budget.text - len(label))
        return text.encode(errors="replace").decode(), notes.encode(errors="replace").decode()

    def unwrap(self) -> Any:
        """The result for a Python caller: data or text, itself if it has blocks, or a raise."""
        if self.error:
            raise ToolError(self._replace(error=None).render(), self.error, facts=self.facts)
        if self.blocks:
            return self
        return self.render() if self.data is None and not self.structured else self.data


def cut(text: str, budget: Budget, room: int) -> str:
    """The start of a text that is larger than `room`, and what is missing. JSON stays JSON.

    Other text gains a last line, which `room` does not count.
    """
    from loom_tools.api.short_json import shortened_json

    start = re.search(r"(?m)^[ \t]*[\[{]", budget.head(text, room // 2))  # It may follow a heading.
    heading = text[: start.start()] if start else ""
    if shortened := shortened_json(text[len(heading) :], budget, room - budget.size(heading)):
        return heading + shortened
    kept = budget.head(text, room)
    return f"{kept}\n[loom] cut after {len(kept):,} of {len(text):,} characters; ask for less"


def _notes(notes: Sequence[str], budget: Budget, text_size: int) -> str:
    """The `[loom]` lines. Long ones are shortened, and any that are left out are counted."""
    lines = [f"[loom] {' '.join(note.splitlines())}" for note in notes]
    room = budget.limit - budget.text - _CUT_LINE
    room = max(room, budget.limit - text_size - budget.size("\n"))
    most = room // _SHORTEST_NOTE
    if len(lines) > most and budget.size("\n".join(lines)) > room:
        half = (most - 1) // 2
        gap = f"[loom] {len(lines) - 2 * half:,} more notes did not fit"
        lines = [*lines[:half], gap, *lines[-half:]]
    return "\n".join(budget.shortened(lines, room))
