"""The lines of one file that match, and the lines around them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loom_tools.finding.blocks import read_blocks
from loom_tools.finding.pattern import Pattern
from loom_tools.finding.vetting import File

WIDTH = 400
"""The most characters shown of one line."""
_LEAD = 120
"""How many of them come before the match, in a line that is cut."""


class Line(NamedTuple):
    number: int
    text: str


def scan(file: File, pattern: Pattern, deadline: float) -> Iterator[Line]:
    """Each matching line once, reading only as far as is asked. Raises as `read_blocks` does."""
    last = 0
    for data, number, position, stop in read_blocks(file, deadline, keep_cr=pattern.wants_cr):
        counted = 0
        while position < stop and (match := pattern.search(data, position, len(data) - 1)):
            at = match.start()
            if at >= stop:
                break
            number += data.count(b"\n", counted, at)
            counted = at
            if number > last:  # Several pieces of a long line may match.
                last = number
                yield Line(number, _excerpt(data, at))
            position = data.find(b"\n", at) + 1 or stop


def lines_at(file: File, numbers: Iterable[int], deadline: float) -> Iterator[Line]:
    """Those of the numbered lines that the file has, in order."""
    wanted = sorted(numbers, reverse=True)
    for data, number, _, _ in read_blocks(file, deadline):
        last, position = number + data.count(b"\n", 0, -1), 0
        while wanted and wanted[-1] <= last:
            for _ in range(wanted[-1] - number):
                position = data.index(b"\n", position) + 1
            number = wanted.pop()
            yield Line(number, _excerpt(data, position))
        if not wanted:
            return


def _excerpt(data: bytes, at: int) -> str:
    """The line that holds offset `at`, or a window on it if it is long."""
    reach = 4 * (WIDTH + 2)  # More than WIDTH characters, so one that is split is never shown.
    before = data[max(0, at - reach) : at].rpartition(b"\n")[2].decode(errors="replace")
    after = data[at : at + reach].partition(b"\n")[0].decode(errors="replace")
    if len(before) + len(after) > WIDTH:
        lead = max(_LEAD, WIDTH - len(after))
        if len(before) > lead:
            before = "…" + before[-lead:]
        if len(after) > WIDTH - _LEAD and len(before) + len(after) > WIDTH:
            after = after[: WIDTH - len(before)] + "…"
    return (before + after).removesuffix("\r")
