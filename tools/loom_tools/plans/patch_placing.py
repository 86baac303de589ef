"""Finding the one place in a file where a hunk belongs.

- A bare `@@` allows any place in the file.
- `@@ def b():` allows those under a line that is that text, or else has those words. A second `@@`
  line is looked for under the first. Under a line that opens no block, the next line wins, then any
  later.
- Numbers name a line, or one as far from it as the hunk before was from its own. If the text is at
  neither, any place is allowed.
- With both, the numbers come first. Then come the places under the hint or where git would print
  it, or any place if the file has no such line. A hunk never goes above the hint's first
  occurrence.
"""

import re
from collections.abc import Callable
from functools import cached_property

from loom_tools import ToolError
from loom_tools.plans.patch_anchors import GIT_DEFINITION, Scopes, hinted, is_hint, scopes_of
from loom_tools.plans.patch_reader import CUT_SHORT, Hunk, Patch


class Placer:
    """Places the hunks of one file, in the order in which the patch gives them."""

    def __init__(self, text: str, patch: Patch, name: str, note: Callable[[str], None]) -> None:
        self._lines = text.replace("\r\n", "\n").split("\n")
        if not self._lines[-1]:
            self._lines.pop()
        self._patch = patch
        self._name = name
        self._note = note
        self._shift = 0
        """How far the last numbered hunk was from the line that it named."""
        self._earliest = 0
        """The first line at which the order of the hunks lets the next one start."""
        self._hint_above = "", 0
        """The last hint found, and a line below it. Every hunk of a long function repeats it."""

    def place(self, number: int, hunk: Hunk) -> tuple[int, int]:
        """The range of lines that a hunk replaces."""
        old = [bare(line[1:]) for line in hunk.lines if line[0] != "+"]
        subject = f"Hunk {number} ({hunk.header}) of {self._name}"
        at = self._at_its_number(hunk, old)
        if at is None:
            at = self._only_fit(hunk, old, subject)
        stop = at + len(old)
        if hunk.start is not None and hunk.anchors:
            self._check_hint(hunk, at, stop, subject)
        marks = "".join(line[0] for line in hunk.lines)
        if hunk.missing and _may_be_cut(marks, hunk.missing, len(self._lines) - stop):
            raise ToolError(f"{subject} {CUT_SHORT}.", "parse_error")
        if hunk.miscounted:
            self._note(f"wrong counts, but all lines were applied: hunk {number} of {self._name}")
        if hunk.start is not None:
            self._shift = at - hunk.start
        # A hunk that changes nothing is there to say where the next one is.
        ordered = self._patch.enveloped or not marks.strip()
        self._earliest = at + len(marks.rstrip().replace("+", "")) if ordered else 0
        return at, stop

    def _at_its_number(self, hunk: Hunk, old: list[str]) -> int | None:
        """Where the header says, or as far off as the last hunk was, if the text is there."""
        if hunk.start is None or hunk.at_end:
            return None
        places = (hunk.start + self._shift, hunk.start)
        return next((at for at in places if self._fits(old, at)), None)

    def _check_hint(self, hunk: Hunk, at: int, stop: int, subject: str) -> None:
        """Refuse a numbered hunk whose text after `@@` stands only below it."""
        hint = hunk.anchors[-1]
        above = (is_hint(hint, self._lines[index]) for index in reversed(range(stop)))
        if (hint == self._hint_above[0] and stop >= self._hint_above[1]) or any(above):
            self._hint_above = hint, stop
            return
        scopes = self._scopes(hunk.anchors).all
        if not scopes and at != hunk.start:
            self._note(f"{subject} went to line {at + 1}, and the file has no `{hint[:200]}`")
        if not scopes and " " in (name := hint.partition("(")[0].strip()):
            scopes = self._scopes((name,)).all  # the definition may have other parameters now
        if scopes and scopes[0].anchor >= max(stop, 1):  # nothing stands above the first line
            _require([], [at], subject, _under(hunk, scopes[0].anchor))

    def _only_fit(self, hunk: Hunk, old: list[str], subject: str) -> int:
        """The one place that has the hunk's text and agrees with all else that the patch says."""
        if old:
            fits = self._all_fits(old)
        elif hunk.at_end or not self._lines:
            fits = [len(self._lines)]
        else:
            advice = ", or `*** End of File` after it to append" if self._patch.enveloped else ""
            raise ToolError(
                f"{subject} has no context to place it by. Add a line or two{advice}.", "no_match"
            )
        if not fits:
            from loom_tools.files.nearest import explain_miss

            miss = explain_miss("\n".join(self._lines), "\n".join(old), "the hunk")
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
        scopes, hint = self._scopes(hunk.anchors), hunk.anchors[-1]
        if hunk.start is not None:
            scopes = Scopes(sorted(scopes.all + hinted(self._lines, hint, GIT_DEFINITION)))
            if not scopes.all:  # git's hint may name a line that has changed since
                return fits
        if not scopes.all:
            raise ToolError(
                f"{subject} names `{' > '.join(hunk.anchors)[:200]}`, which the file does not "
                "have. After @@, copy a line that stands above the change, or write nothing.",
                "no_match",
            )
        first = scopes.all[0]
        held = [at for at in fits if scopes.hold(at, at + size)]
        if not held and hunk.start is not None and len(fits) == 1:
            # Told the language, git names the nearest line of a kind, such as `def`, at any depth.
            kind = re.compile(rf"\s*{re.escape(hint.split()[0])}")
            if Scopes(hinted(self._lines, hint, kind)).hold(fits[0], fits[0]):
                self._note(f"{subject} went to line {fits[0] + 1}, past the end of `{hint}`")
                return fits
        held = _require(held, fits, subject, _under(hunk, first.anchor))
        if len(scopes.all) == 1 and not first.is_block:
            return [at for at in held if at <= first.anchor + 1] or held
        return held

    def _scopes(self, anchors: tuple[str, ...]) -> Scopes:
        markdown = self._name.lower().endswith((".md", ".mdx", ".markdown"))
        return scopes_of(self._lines, anchors, markdown=markdown)

    def _all_fits(self, old: list[str]) -> list[int]:
        """Every place that has these lines, found by the one that is rarest in the file."""
        places = [self._places[line] for line in old]
        rarest = min(range(len(old)), key=lambda index: len(places[index]))
        return [at - rarest for at in places[rarest] if self._fits(old, at - rarest)]

    def _fits(self, old: list[str], at: int) -> bool:
        return 0 <= at <= len(self._lines) and self._lines[at : at + len(old)] == old

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """Where each line of the patch stands in the file."""
        wanted = (bare(line[1:]) for hunk in self._patch.hunks for line in hunk.lines)
        places: dict[str, list[int]] = {line: [] for line in wanted}
        for at, line in enumerate(self._lines):
            if line in places:
                places[line].append(at)
        return places


def _may_be_cut(marks: str, missing: int, lines_below: int) -> bool:
    """Whether the lines that a diff's last hunk counts, but lacks, could hold a change.

    A lost change would bring as much context as the hunk opens with, unless it ends the file.
    """
    if missing >= lines_below:
        return missing == lines_below
    leading, trailing = len(marks) - len(marks.lstrip()), len(marks) - len(marks.rstrip())
    closed = leading < len(marks) and (trailing >= 3 or trailing >= leading > 0)
    return not closed or missing > max(leading, 1)


def _under(hunk: Hunk, anchor: int) -> str:
    named = " > ".join(hunk.anchors)[:200]
    return f"under `{named}` (line {anchor + 1}). Check its text and its header"


def _require(allowed: list[int], fits: list[int], subject: str, where: str) -> list[int]:
    if not allowed:
        raise ToolError(f"{subject} fits at line {fits[0] + 1}, but not {where}.", "no_match")
    return allowed


def bare(line: str) -> str:
    """A line without its end."""
    return line[:-2] if line.endswith("\r\n") else line.removesuffix("\n")
