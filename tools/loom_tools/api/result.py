"""What a call gives back, and how that becomes one bounded block of text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from loom_tools.api.budget import RESULT_LIMIT as RESULT_LIMIT
from loom_tools.api.budget import TEXT_BUDGET as TEXT_BUDGET
from loom_tools.errors import ErrorKind, ToolError

_NOTES_LIMIT = RESULT_LIMIT - TEXT_BUDGET - 200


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

    def render(self) -> str:
        """The text that a client sees: valid Unicode, within RESULT_LIMIT, notes last."""
        text = f"error[{self.error}]: {self.text}" if self.error else self.text
        notes = "\n".join(f"[loom] {' '.join(note.splitlines())}" for note in self.notes)
        notes = notes[:_NOTES_LIMIT]
        if len(text) + len(notes) + bool(notes) > RESULT_LIMIT:
            cut = f"[loom] cut after {TEXT_BUDGET:,} of {len(text):,} characters; ask for less"
            text = f"{text[:TEXT_BUDGET]}\n{cut}"
        if notes and text and not text.endswith("\n"):
            text += "\n"
        return (text + notes).encode(errors="replace").decode()

    def unwrap(self) -> Any:
        """The result for a Python caller: data or text, itself if it has blocks, or a raise."""
        if self.error:
            raise ToolError(self._replace(error=None).render(), self.error, facts=self.facts)
        if self.blocks:
            return self
        return self.render() if self.data is None else self.data
