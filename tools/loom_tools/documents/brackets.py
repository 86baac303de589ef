"""Adding to and taking from a comma-separated collection, as JSON and TOML both write them."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from loom_tools.documents.splicing import after_spaces, before_spaces, indent_at, past, starts_line
from loom_tools.text.diff import Splice

_REST_OF_LINE = re.compile(r"(?:[ \t]++|/\*(?:(?!\*/).)*+\*/)*+(?:(?://|#)[^\n]*+)?\r?\n")


class Member(NamedTuple):
    """An item, or a key and its value."""

    key: Any
    start: int
    key_end: int
    value: int
    end: int
    comma: int | None

    @property
    def stop(self) -> int:
        return self.end if self.comma is None else self.comma + 1


class Brackets:
    """One collection in the text, and the changes asked of its membership."""

    def __init__(self, text: str, opening: int, closing: int, members: list[Member]) -> None:
        self.text = text
        self.opening = opening
        self.closing = closing
        self.members = members
        self.removed: set[int] = set()
        self.added: dict[int, list[str]] = {}

    def add(self, position: int, member: str) -> None:
        """Put a member's text before the one at `position`. Its later lines are not indented."""
        self.added.setdefault(position, []).append(member)

    def neighbour(self, position: int) -> Member | None:
        """The member whose style a new one at `position` takes."""
        return self.members[min(position, len(self.members) - 1)] if self.members else None

    def splices(self, gap: str, unit: str | None) -> Iterator[Splice]:
        """`gap` follows a comma within a line, unless the members show otherwise.

        An empty collection is filled on lines indented by `unit`, or with None, on its own line.
        """
        if not self.members:
            if self.added:
                yield self._filled(gap, unit)
        elif self.added or self.removed:
            yield from self._changed(self._gap(gap))

    def _gap(self, default: str) -> str:
        if len(self.members) < 2:
            return default
        between = self.text[self.members[-2].stop : self.members[-1].start]
        return default if between.strip(" \t") else between

    def _filled(self, gap: str, unit: str | None) -> Splice:
        inside = self.text[self.opening + 1 : self.closing]
        comments = inside.rstrip()
        start = self.opening + 1 + len(comments)
        if unit is None and "\n" not in inside:
            return Splice(start, self.closing, f",{gap}".join(self.added[0]))
        line = "\n" + indent_at(self.text, self.opening)
        lines = ("\n" + ",\n".join(self.added[0])).replace("\n", line + (unit or "  "))
        return Splice(start, self.closing, lines + line)

    def _changed(self, gap: str) -> Iterator[Splice]:
        count = len(self.members)
        last_kept = max((at for at in range(count) if at not in self.removed), default=-1)
        last_added = max(self.added, default=-1)
        if last_kept < 0 and not self.added and not self._has_comments():
            yield Splice(self.opening + 1, self.closing, "")
            return
        trailing = self.members[-1].comma is not None
        for at in range(count + 1):
            if at in self.added:
                comma = trailing or at <= last_kept or at < last_added
                first = last_kept < 0 and at == min(self.added)
                yield self._insertion(at, gap, "," if comma else "", first)
            if at in self.removed:
                yield from self._cuts(self.members[at], at > max(last_kept, 0))
            elif at == last_kept:
                member = self.members[at]
                wanted = trailing or at < last_added
                if member.comma is None and wanted:
                    yield Splice(member.end, member.end, ",")
                elif member.comma is not None and not wanted:
                    yield Splice(member.comma, member.comma + 1, "")

    def _has_comments(self) -> bool:
        starts = [self.opening + 1, *(member.end for member in self.members)]
        ends = [*(member.start for member in self.members), self.closing]
        return any(self.text[a:b].strip(", \t\r\n") for a, b in zip(starts, ends, strict=True))

    def _insertion(self, at: int, gap: str, comma: str, first: bool) -> Splice:
        text, model = self.text, self.members[min(at, len(self.members) - 1)]
        previous = self.members[at - 1].stop if at else self.opening + 1
        own_line = starts_line(text, model.start)
        indent = indent_at(text, model.start) if own_line else ""
        gap = "\n" if own_line else gap
        new = (f",{gap}".join(self.added[at]) + comma).replace("\n", "\n" + indent)
        gap += indent
        next_line = past(_REST_OF_LINE, text, previous)
        if own_line and next_line > previous:
            return Splice(next_line, next_line, f"{indent}{new}\n")
        if at < len(self.members):
            return Splice(model.start, model.start, new + gap)
        return Splice(previous, previous, new if first else gap + new)

    def _cuts(self, member: Member, at_end: bool) -> Iterator[Splice]:
        """A member on lines of its own goes with them, and so with the comment that ends them."""
        text, start, end = self.text, member.start, member.end
        if member.comma == after_spaces(text, end):
            end = member.stop
        elif member.comma is not None:
            yield Splice(member.comma, member.stop, "")
        next_line = past(_REST_OF_LINE, text, end)
        if next_line > end and starts_line(text, start):
            yield Splice(before_spaces(text, start), next_line, "")
        elif at_end or next_line > end:
            yield Splice(before_spaces(text, start), end, "")
        else:
            yield Splice(start, end if member.comma is None else after_spaces(text, end), "")
