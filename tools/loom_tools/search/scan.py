"""The lines of one file that match, and the lines around them."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from loom_tools.finding.blocks import (
    LARGEST_WHOLE,
    Block,
    OutOfTime,
    TooLarge,
    as_utf8,
    read_chunks,
    read_spans,
    split_blocks,
    whole_block,
)
from loom_tools.finding.pattern import Pattern
from loom_tools.finding.vetting import File
from loom_tools.search.notebooks import blank_base64, label_blanks
from loom_tools.text.notebook import is_notebook

WIDTH = 400
"""The most characters shown of one line."""
_LEAD = 120
"""How many of them come before the match, in a line that is cut."""


class Line(NamedTuple):
    number: int
    text: str


def scan(
    file: File,
    pattern: Pattern,
    deadline: float,
    encoding: str | None = None,
    *,
    nuls_too: bool = False,
) -> Iterator[Line]:
    """Each line that a match touches, once, reading only as far as is asked.

    Raises Binary, TooLarge, OutOfTime or OSError.
    """
    if (
        file.spans
        and spans_suffice(file.name, pattern)
        and (some := read_spans(file.real, file.spans, deadline, pattern.wants_cr))
    ):
        return _matching_lines(some, pattern, False)
    blocks = _blocks(file, deadline, encoding, pattern, nuls_too)
    if pattern.multiline:
        text = b"".join(block.data for block in blocks)
        return _spanned_lines(text, pattern, deadline, is_notebook(file.name))
    return _matching_lines(blocks, pattern, is_notebook(file.name))


def spans_suffice(name: str, pattern: Pattern) -> bool:
    """Whether a line of this file can be matched without reading from the file's start."""
    return pattern.by_line and not is_notebook(name)


def _blocks(
    file: File,
    deadline: float,
    encoding: str | None,
    pattern: Pattern | None,
    nuls_too: bool = False,
) -> Iterator[Block]:
    notebook, fits = is_notebook(file.name), file.status.st_size <= LARGEST_WHOLE
    mend = notebook or bool(pattern and not pattern.exact)
    keep_cr = bool(pattern and pattern.wants_cr)
    text = as_utf8(read_chunks(file, deadline), encoding, mend=mend, nuls_too=nuls_too)
    blocks: Iterator[Block]
    if pattern and pattern.multiline:
        if not fits:
            raise TooLarge
        blocks = iter([whole_block(text, keep_cr=keep_cr)])
    else:
        # A notebook comes as one chunk, so that no payload is parted from its key.
        blocks = split_blocks([b"".join(text)] if notebook and fits else text, keep_cr=keep_cr)
    return _without_base64(blocks, pattern) if notebook else blocks


def _without_base64(blocks: Iterable[Block], pattern: Pattern | None) -> Iterator[Block]:
    """Blanking costs more than matching, so a block with no match at all is dropped first."""
    for block in blocks:
        if not pattern or pattern.search(block.data, 0, len(block.data)):
            yield block._replace(data=blank_base64(block.data))


def _matching_lines(blocks: Iterable[Block], pattern: Pattern, blanked: bool) -> Iterator[Line]:
    last = 0
    for data, number, position, stop in blocks:
        counted = 0
        while position < stop and (match := pattern.search(data, position, len(data) - 1)):
            at = match.start()
            if at >= stop:
                break
            number += data.count(b"\n", counted, at)
            counted = at
            if number > last:  # Several pieces of a long line may match.
                last = number
                yield Line(number, _excerpt(data, at, blanked))
            position = data.find(b"\n", at) + 1 or stop


def _spanned_lines(data: bytes, pattern: Pattern, deadline: float, blanked: bool) -> Iterator[Line]:
    """A match may start in the line where the one before it ended, so none is skipped."""
    number, counted, last, position = 1, 0, 0, 0
    while position <= len(data) and (match := pattern.search(data, position, len(data))):
        if time.monotonic() > deadline:
            raise OutOfTime
        at, end = match.start(), match.end()
        position = max(end, at + 1)
        if at == len(data) and data[-1:] in (b"", b"\n"):  # No line starts there.
            return
        while True:
            number += data.count(b"\n", counted, at)
            counted = at
            if number > last:
                last = number
                yield Line(number, _excerpt(data, at, blanked))
            if not (at := data.find(b"\n", at, max(at, end - 1)) + 1):
                break


def lines_at(
    file: File, numbers: Iterable[int], deadline: float, encoding: str | None = None
) -> Iterator[Line]:
    """Those of the numbered lines that the file has, in order."""
    wanted = sorted(numbers, reverse=True)
    for data, number, _, _ in _blocks(file, deadline, encoding, None):
        last, position = number + data.count(b"\n", 0, -1), 0
        while wanted and wanted[-1] <= last:
            for _ in range(wanted[-1] - number):
                position = data.index(b"\n", position) + 1
            number = wanted.pop()
            yield Line(number, _excerpt(data, position, is_notebook(file.name)))
        if not wanted:
            return


def _excerpt(data: bytes, at: int, blanked: bool) -> str:
    """The line that holds offset `at`, or a window on it if it is long."""
    reach = 4 * (WIDTH + 2)  # More than WIDTH characters, so one that is split is never shown.
    sides = (
        data[max(0, at - reach) : at].rpartition(b"\n")[2],
        data[at : at + reach].partition(b"\n")[0],
    )
    before, after = ((label_blanks(s) if blanked else s).decode(errors="replace") for s in sides)
    if len(before) + len(after) > WIDTH:
        lead = max(_LEAD, WIDTH - len(after))
        if len(before) > lead:
            before = "…" + before[-lead:]
        if len(after) > WIDTH - _LEAD and len(before) + len(after) > WIDTH:
            after = after[: WIDTH - len(before)] + "…"
    return (before + after).removesuffix("\r")
