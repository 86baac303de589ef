"""A file of any size as a stream of bounded blocks of UTF-8 lines."""

import codecs
import os
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from loom_tools.finding.vetting import File
from loom_tools.text.encoding import MARKS, Encoding

CHUNK = 1 << 20
LONGEST_LINE = 4 << 20
"""A longer line comes in pieces."""
MARGIN = 64 << 10
"""How much of its neighbours a piece carries on each side."""

_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
"""These keep a file that became a link or a FIFO since it was vetted from doing harm."""
_CR = ord("\r")
_SNIFF = 8000
_ANY_BOM = tuple(MARKS.values())


class Binary(Exception):
    """The file has a NUL near its start, which is how git tells a binary file."""


class OutOfTime(Exception):
    """The deadline passed before the end of the file."""


class Block(NamedTuple):
    """Whole lines, each ending in a line feed, or one piece of a very long line."""

    data: bytes
    line: int
    """The number of the line that `data` starts in."""
    start: int
    stop: int
    """`data[start:stop]` is this block's own. The rest is margin, for a match to run into."""


def read_blocks(file: File, deadline: float, *, keep_cr: bool = False) -> Iterator[Block]:
    """Stream a file until a monotonic `deadline`. Raises Binary, OutOfTime or OSError."""
    line, start, held, passed = 1, 0, b"", b""
    for chunk in as_utf8(_chunks(file, deadline)):
        data = held + chunk
        cut = data.rfind(b"\n") + 1
        if not cut and len(data) <= LONGEST_LINE:
            held = data
            continue
        # Counted only now, because most files end with their first block.
        line += passed.count(b"\n")
        if cut:
            passed, held = data[:cut], data[cut:]
            if not keep_cr and b"\r" in passed:
                passed = passed.replace(b"\r\n", b"\n")
            yield Block(passed, line, start, len(passed))
            start = 0
        else:
            yield Block(data, line, start, len(data) - MARGIN)
            passed, held, start = b"", data[-2 * MARGIN :], MARGIN
    if held:
        yield Block(held + b"\n", line + passed.count(b"\n"), start, len(held) + 1)


def read_plain(file: File, deadline: float, keep_cr: bool) -> bytes | None:
    """A small file's text in one read, or None if it takes `read_blocks`. Raises as that does."""
    size = file.status.st_size
    if size >= CHUNK:
        return None
    if time.monotonic() > deadline:
        raise OutOfTime
    descriptor = os.open(file.real, _FLAGS)
    try:
        data = os.read(descriptor, size + 1)
    finally:
        os.close(descriptor)
    if len(data) != size or data.startswith(_ANY_BOM):
        return None
    if data.find(0, 0, _SNIFF) >= 0:
        raise Binary
    return data.replace(b"\r\n", b"\n") if _CR in data and not keep_cr else data


def _chunks(file: File, deadline: float) -> Iterator[bytes]:
    descriptor = os.open(file.real, _FLAGS)
    try:
        size = min(file.status.st_size + _SNIFF, CHUNK)
        while chunk := os.read(descriptor, size):
            if time.monotonic() > deadline:
                raise OutOfTime
            yield chunk
    finally:
        os.close(descriptor)


def as_utf8(chunks: Iterator[bytes]) -> Iterable[bytes]:
    """The text in the chunks of a file, as the matcher sees it. Raises Binary."""
    first = next(chunks, b"")
    if first.startswith(_ANY_BOM):
        codec, bom = Encoding.of(first)
        unmarked = chain((first[len(bom) :],), chunks)
        return map(str.encode, codecs.iterdecode(unmarked, codec, "replace"))
    if first.find(b"\0", 0, _SNIFF) >= 0:
        raise Binary
    return chain((first,), chunks)
