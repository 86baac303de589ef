"""One file of the store: the filters of some of a project's files. It is never changed.

Rows are read as a query needs them, so servers share them in the page cache and hold none. They are
read, not mapped: a map would count as each server's memory, and kill it if the file were cut short.

The file holds the shelves, a table in JSON, and `_TRAILER`. The table's `files` is four lists:
names, stamps, weights, and whether each file has filters. Its `shelves` has each height, with every
column's file number, start, stop and first line. A line of 0 means that the file is read whole.
"""

import json
import os
import struct
import time
import weakref
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress
from pathlib import Path
from sys import intern
from typing import NamedTuple

from loom_tools.finding.trigrams import Query
from loom_tools.index.filters import FoldedBlock, Shelves, narrow
from loom_tools.system.atomic_write import save

_TRAILER = struct.Struct("<QI")
"""Where the table starts, and the CRC-32 of everything before the trailer."""
_CHUNK = 1 << 18

Candidate = tuple[str, int, int, int]
"""A file's name, and the span of a block in it that may match."""


class Indexed(NamedTuple):
    """What a segment is told of one file."""

    name: str
    stamp: int
    weight: int
    """What it costs to index, in bytes of text."""
    blocks: list[FoldedBlock] | None
    """None if the file must always be searched."""


class _Shelf(NamedTuple):
    height: int
    offset: int
    files: "array[int]"
    spans: "array[int]"


def write_segment(path: Path, files: Iterable[Indexed]) -> None:
    """Store these files, which come in path order. Nothing is written if there are none."""
    shelves, listed = Shelves(), []
    for number, (name, stamp, weight, blocks) in enumerate(files):
        listed.append((name, stamp, weight, blocks is not None))
        for block in blocks or ():
            shelves.add(number, block)
    if not listed:
        return
    rows = list(shelves.rows())
    table = {"files": list(zip(*listed, strict=True)), "shelves": list(shelves.columns.items())}
    parts = [*rows, json.dumps(table, separators=(",", ":")).encode()]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    save(path, *parts, _TRAILER.pack(sum(map(len, rows)), checksum))
    earlier = time.time() - 10
    os.utime(path, (earlier, earlier))  # So that even a write in this clock tick shows.


class Segment:
    def __init__(self, path: Path) -> None:
        """Raises OSError, or ValueError if the file is damaged."""
        self._descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        weakref.finalize(self, os.close, self._descriptor)
        self.size, self._mtime = self._size_and_mtime()
        self._unreadable = False
        table = json.loads(self._checked_table())
        names, stamps, weights, filtered = table["files"]
        self.names: list[str] = list(map(intern, names))
        self.stamps, self.weights = array("q", stamps), array("I", weights)
        self.filtered = bytes(filtered)
        self._shelves, offset = [], 0
        for height, columns in table["shelves"]:
            files = array("I", columns[::4])
            del columns[::4]
            self._shelves.append(_Shelf(height, offset, files, array("I", columns)))
            offset += height * _width(files)

    def is_intact(self) -> bool:
        """Whether all that has been read from it was covered by its checksum."""
        return not self._unreadable and self._size_and_mtime() == (self.size, self._mtime)

    def number(self, name: str) -> int:
        """The place in `names` of the first that is not before `name`."""
        return bisect_left(self.names, name)

    def matching(
        self, query: Query, first: str, end: str | None, homes: Mapping[str, "Segment"]
    ) -> list[Iterator[Candidate]]:
        """Runs of blocks, each in path order, of the files from `first` to before `end`.

        A file whose home is another segment is left out.
        """
        bounds = self.number(first), self.number(end) if end else len(self.names)
        runs = []
        for shelf in self._shelves:
            low, high = (bisect_left(shelf.files, bound) for bound in bounds)
            if low < high and (found := self._narrow(shelf, (1 << high) - (1 << low), query)):
                runs.append(self._candidates(shelf, found, homes))
        return runs

    def files(self, query: Query) -> Iterator[str]:
        """The files with a block that may satisfy `query`, in no order."""
        numbers: set[int] = set()
        for shelf in self._shelves:
            if found := self._narrow(shelf, (1 << len(shelf.files)) - 1, query):
                numbers.update(
                    compress(shelf.files, f"{found:b}"[::-1].encode().replace(b"0", b"\0"))
                )
        return map(self.names.__getitem__, numbers)

    def _narrow(self, shelf: _Shelf, blocks: int, query: Query) -> int:
        descriptor, offset, width = self._descriptor, shelf.offset, _width(shelf.files)

        def row(number: int) -> int:
            return int.from_bytes(os.pread(descriptor, width, offset + number * width), "little")

        try:
            return narrow(blocks, query, shelf.height, row)
        except OSError:
            self._unreadable = True
            return blocks

    def _candidates(
        self, shelf: _Shelf, blocks: int, homes: Mapping[str, "Segment"]
    ) -> Iterator[Candidate]:
        names, files, spans = self.names, shelf.files, shelf.spans
        digits, column = f"{blocks:b}"[::-1], -1
        while (column := digits.find("1", column + 1)) >= 0:
            if homes[name := names[files[column]]] is self:
                yield name, spans[3 * column], spans[3 * column + 1], spans[3 * column + 2]

    def _size_and_mtime(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def _checked_table(self) -> bytes:
        end = max(0, self.size - _TRAILER.size)
        trailer, checksum = os.pread(self._descriptor, _TRAILER.size, end), 0
        for at in range(0, end, _CHUNK):
            checksum = zlib.crc32(os.pread(self._descriptor, min(_CHUNK, end - at), at), checksum)
        start, expected = _TRAILER.unpack(trailer.ljust(_TRAILER.size))
        if checksum != expected or start >= end:
            raise ValueError("The segment does not fit its checksum.")
        return os.pread(self._descriptor, end - start, start)


def _width(files: "array[int]") -> int:
    """The bytes in a row."""
    return (len(files) + 7) // 8
