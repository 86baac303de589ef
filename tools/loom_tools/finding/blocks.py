"""A file of any size as a stream of bounded blocks of UTF-8 lines."""

import codecs
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from loom_tools.finding.vetting import File
from loom_tools.system.stamp import stamp
from loom_tools.text.encoding import MARKS, Encoding

CHUNK = 1 << 20
LONGEST_LINE = 4 << 20
"""A longer line comes in pieces."""
MARGIN = 64 << 10
"""How much of its neighbours a piece carries on each side."""
LARGEST_WHOLE = 64 << 20
"""The most bytes of a file that is held in memory at once."""

_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
"""These keep a file that became a link or a FIFO since it was vetted from doing harm."""
_CR = ord("\r")
_SNIFF = 8000
_ANY_BOM = tuple(MARKS.values())


class Binary(Exception):
    """The file has a NUL near its start, which is how git tells a binary file."""

    @property
    def head(self) -> bytes:
        """The file's start, which the exception is raised with."""
        start: bytes = self.args[0]
        return start[:_SNIFF]


class TooLarge(Exception):
    """The file is needed whole, and has more than LARGEST_WHOLE bytes."""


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


class Span(NamedTuple):
    """Whole lines of a file in UTF-8, by their offsets in it."""

    start: int
    stop: int
    line: int
    """The number of the first."""


def is_plain(data: bytes) -> bool:
    """Whether a text file is searched as its bytes stand, with no mark to say otherwise."""
    return not data.startswith(_ANY_BOM)


def read_spans(
    path: str, spans: Sequence[int], deadline: float, keep_cr: bool
) -> list[Block] | None:
    """The lines that `File.spans` names, or None if the file has changed since it was indexed."""
    if time.monotonic() > deadline:
        raise OutOfTime
    blocks, numbers = [], iter(spans)
    indexed = next(numbers)
    descriptor = os.open(path, _FLAGS)
    try:
        for start, stop, line in zip(numbers, numbers, numbers, strict=True):
            data = os.pread(descriptor, stop - start, start)
            if len(data) != stop - start:
                return None
            if not keep_cr and _CR in data:
                data = data.replace(b"\r\n", b"\n")
            if not data.endswith(b"\n"):
                data += b"\n"
            blocks.append(Block(data, line, 0, len(data)))
        # Asked last, and of the open file, so that the answer covers what was read.
        return blocks if stamp(os.fstat(descriptor)) == indexed else None
    finally:
        os.close(descriptor)


def whole_block(chunks: Iterable[bytes], *, keep_cr: bool = False) -> Block:
    """All the text from `as_utf8` at once. Unlike in `split_blocks`, no line feed is added."""
    data = b"".join(chunks)
    if not keep_cr and _CR in data:
        data = data.replace(b"\r\n", b"\n")
    return Block(data, 1, 0, len(data))


def split_blocks(chunks: Iterable[bytes], *, keep_cr: bool = False) -> Iterator[Block]:
    """The text from `as_utf8`, a block at a time."""
    line, start, held, passed = 1, 0, b"", b""
    for chunk in chunks:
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


def read_plain(file: File, deadline: float) -> bytes | None:
    """A small file's bytes in one read, or None if it must be streamed. Raises Binary too."""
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
    if len(data) != size or not is_plain(data):
        return None
    if data.find(0, 0, _SNIFF) >= 0:
        raise Binary(data)
    return data


def read_chunks(file: File, deadline: float) -> Iterator[bytes]:
    """A file's bytes, until a monotonic `deadline`. Raises OutOfTime or OSError."""
    descriptor = os.open(file.real, _FLAGS)
    try:
        size = min(file.status.st_size + _SNIFF, CHUNK)
        while chunk := os.read(descriptor, size):
            if time.monotonic() > deadline:
                raise OutOfTime
            yield chunk
    finally:
        os.close(descriptor)


def as_utf8(
    chunks: Iterator[bytes],
    encoding: str | None = None,
    *,
    mend: bool = False,
    nuls_too: bool = False,
) -> Iterable[bytes]:
    """The text in the chunks of a file, as the matcher sees it. Raises Binary, unless `nuls_too`.

    A byte order mark outranks `encoding`. What does not decode becomes U+FFFD, though in UTF-8
    with no mark only if `mend` asks for that work.
    """
    first = next(chunks, b"")
    if first.startswith(_ANY_BOM):
        codec, bom = Encoding.of(first)
        first = first[len(bom) :]
    elif encoding:
        codec = (named := Encoding.of(first, encoding)).codec
        if not nuls_too and named.is_binary(first):
            raise Binary(first)
    elif first.find(b"\0", 0, _SNIFF) >= 0:
        raise Binary(first)
    elif mend:
        codec = "utf-8"
    else:
        return chain((first,), chunks)
    return map(str.encode, codecs.iterdecode(chain((first,), chunks), codec, "replace"))
