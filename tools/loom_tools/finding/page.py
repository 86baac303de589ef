"""One bounded page of results, and the notes that say what is not on it."""

import time
from collections.abc import Iterable

from loom_tools.api.budget import Budget
from loom_tools.api.context import Context

_GAPS_SHOWN = 3


class Page:
    """Entries, each of one or more lines, that together fit in a result."""

    def __init__(self, budget: Budget, entries: Iterable[str] = ()) -> None:
        self.entries: list[str] = []
        self._budget, self._room = budget, budget.text
        all(map(self.add, entries))  # It stops at the first that does not fit.

    def add(self, entry: str) -> bool:
        """Add an entry if it fits. The first always does, so that paging makes progress."""
        self._room -= self._budget.size(f"{entry}\n")
        if self._room < 0 and self.entries:
            return False
        self.entries.append(entry)
        return True

    def text(self) -> str:
        return "\n".join(self.entries)


def one_line(name: str) -> str:
    """A file's name as results show it."""
    return name.replace("\n", r"\n").replace("\r", r"\r")


def stop_time(ctx: Context) -> float:
    """When, on the monotonic clock, to stop searching so that the answer still gets out."""
    return time.monotonic() + 0.9 * ctx.time_left()


def note_gaps(ctx: Context, gaps: list[str]) -> None:
    distinct = list(dict.fromkeys(gaps))
    for gap in distinct[:_GAPS_SHOWN]:
        ctx.note(gap[:400])
    if len(distinct) > _GAPS_SHOWN:
        ctx.note(f"skipped {len(distinct) - _GAPS_SHOWN:,} more")


def note_denied(ctx: Context, glob: str) -> None:
    """For a glob that found nothing. Only its spelling counts, so the note gives nothing away."""
    if ctx.workspace.denies(glob.removeprefix("./").removeprefix("**/")):
        ctx.note("a deny rule covers such names, so they are never listed or searched")


def nothing(what: str, offset: int, ignored_too: bool) -> str:
    """The answer when a page is empty."""
    if offset:
        return f"No {what} after the first {offset:,}."
    return f"No {what}." if ignored_too else f"No {what}. include_ignored=true adds ignored files."
