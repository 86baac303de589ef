"""Finding the one place in a file where a hunk belongs."""

from collections.abc import Callable
from functools import cached_property

from loom_tools import ToolError
from loom_tools.plans.patch_anchors import Scopes, scopes_of
from loom_tools.plans.patch_reader import CUT_SHORT, Hunk


class Placer:
    """Places the hunks of one file, in the order in which the patch gives them."""

    def __init__(
        self, lines: list[str], name: str, note: Callable[[str], None], *, in_order: bool
    ) -> None:
        self._lines = list(map(bare, lines))
        self._name = name
        self._note = note
        self._in_order = in_order
        self._shift = 0
        """How far the last numbered hunk was from the line that it named."""
        self._earliest = 0
        """The first line at which the order of the hunks lets the next one start."""
        self._hint_above: tuple[str, ...] = ()
        """The last hint that stood above its hunk. Every hunk of a long function repeats it."""

    def place(self, number: int, hunk: Hunk) -> tuple[int, int]:
        """The range of lines that a hunk replaces."""
        old = [bare(line[1:]) for line in hunk.lines if line[0] != "+"]
        subject = f"Hunk {number} ({hunk.header}) of {self._name}"
        at = self._at_its_number(hunk, old)
        if at is None:
            at = self._only_fit(hunk, old, subject)
        elif self._fits_where_anchored_instead(hunk, old, at):
            self._note(f"hunk {number} went to line {at + 1} by its numbers, not its @@ text")
        stop = at + len(old)
        if hunk.missing and stop + hunk.missing <= len(self._lines):
            raise ToolError(f"{subject} {CUT_SHORT}.", "parse_error")
        if hunk.miscounted:
            self._note(f"wrong counts, but all lines were applied: hunk {number} of {self._name}")
        if hunk.start is not None:
            self._shift = at - hunk.start
        marks = "".join(line[0] for line in hunk.lines)
        # A hunk that changes nothing is there to say where the next one is.
        ordered = self._in_order or not marks.strip()
        self._earliest = at + len(marks.rstrip().replace("+", "")) if ordered else 0
        return at, stop

    def _at_its_number(self, hunk: Hunk, old: list[str]) -> int | None:
        """Where the header says, or as far off as the last hunk was, if the text is there."""
        if hunk.start is None or hunk.at_end:
            return None
        places = (hunk.start + self._shift, hunk.start)
        return next((at for at in places if self._fits(old, at)), None)

    def _fits_where_anchored_instead(self, hunk: Hunk, old: list[str], at: int) -> bool:
        """Git names a line above the hunk, so only a text that stands below it is in conflict."""
        if not old or not hunk.anchors or hunk.anchors == self._hint_above:
            return False
        if any(hunk.anchors[-1] in self._lines[index] for index in reversed(range(at + len(old)))):
            self._hint_above = hunk.anchors
            return False
        scopes = self._scopes(hunk)
        return any(scopes.hold(other, other + len(old)) for other in self._all_fits(old))

    def _only_fit(self, hunk: Hunk, old: list[str], subject: str) -> int:
        """The one place that has the hunk's text and agrees with all else that the patch says."""
        if old:
            fits = self._all_fits(old)
        elif hunk.at_end or not self._lines:
            fits = [len(self._lines)]
        else:
            advice = ", or `*** End of File` after it to append" if self._in_order else ""
            raise ToolError(
                f"{subject} has no context to place it by. Add a line or two{advice}.", "no_match"
            )
        if not fits:
            from loom_tools.files.nearest import explain_miss

            miss = explain_miss("\n".join(self._lines), "\n".join(old))
            miss = miss.replace("old_string", "the hunk")
            raise ToolError(f"{subject} does not match. {miss}", "no_match")
        if hunk.at_end:
            last = [at for at in fits if at + len(old) == len(self._lines)]
            fits = _require(last, fits, subject, "at the end of the file. Check its context")
        later = [at for at in fits if at >= self._earliest]
        fits = _require(later, fits, subject, "after the hunk before it. Put the hunks in order")
        if hunk.anchors:
            fits = self._anchored(hunk, len(old), fits, subject)
        if len(fits) > 1:
            raise ToolError(
                f"{subject} fits at line {fits[0] + 1} and at line {fits[1] + 1}. Give more "
                "context, or in its header the right line or the definition that it is in.",
                "ambiguous",
            )
        return fits[0]

    def _anchored(self, hunk: Hunk, size: int, fits: list[int], subject: str) -> list[int]:
        """The places among `fits` that the text after `@@` allows."""
        scopes, named = self._scopes(hunk), " > ".join(hunk.anchors)[:200]
        if not scopes.all:
            if hunk.start is not None:  # git's hint may name a line that has changed since
                return fits
            raise ToolError(
                f"{subject} names `{named}`, which the file does not have. After @@, copy a line "
                "that stands above the change, or write nothing.",
                "no_match",
            )
        first = scopes.all[0]
        held = [at for at in fits if scopes.hold(at, at + size)]
        where = f"under `{named}` (line {first.anchor + 1}). Check its text and its header"
        held = _require(held, fits, subject, where)
        if len(scopes.all) == 1 and not first.is_block:
            return [at for at in held if at <= first.anchor + 1] or held
        return held

    def _scopes(self, hunk: Hunk) -> Scopes:
        markdown = self._name.lower().endswith((".md", ".mdx", ".markdown"))
        return scopes_of(self._lines, hunk.anchors, markdown=markdown)

    def _all_fits(self, old: list[str]) -> list[int]:
        """Every place that has these lines, found by the one that is rarest in the file."""
        places = [self._places.get(line, []) for line in old]
        rarest = min(range(len(old)), key=lambda index: len(places[index]))
        return [at - rarest for at in places[rarest] if self._fits(old, at - rarest)]

    def _fits(self, old: list[str], at: int) -> bool:
        return 0 <= at <= len(self._lines) and self._lines[at : at + len(old)] == old

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for at, line in enumerate(self._lines):
            places.setdefault(line, []).append(at)
        return places


def _require(allowed: list[int], fits: list[int], subject: str, where: str) -> list[int]:
    if not allowed:
        raise ToolError(f"{subject} fits at line {fits[0] + 1}, but not {where}.", "no_match")
    return allowed


def bare(line: str) -> str:
    """A line without its end."""
    return line[:-2] if line.endswith("\r\n") else line.removesuffix("\n")
