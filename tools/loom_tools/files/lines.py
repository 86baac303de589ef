"""Finding lines in a file of any size, a block at a time, without decoding it."""

import os

from loom_tools.text.encoding import Encoding

BLOCK = 1 << 18


class Lines:
    """Line positions in an open file. They are byte offsets, and `start` is just past the BOM."""

    def __init__(self, descriptor: int, size: int, encoding: Encoding) -> None:
        self._descriptor = descriptor
        self._newline = "\n".encode(encoding.codec)
        self._width = len(self._newline)
        self.start = min(len(encoding.bom), size)
        self.size = size

    def count(self) -> int:
        """How many lines there are, counting a last one that has no end."""
        blocks = range(self.start, self.size, BLOCK)
        ends = sum(self._marks(position, BLOCK).count(b"\n") for position in blocks)
        return ends + (self._last_end() == self.size > self.start)

    def forward(self, count: int) -> int:
        """Where the line after the first `count` starts, or `size` if there is none."""
        if count == 0:
            return self.start
        for position in range(self.start, self.size, BLOCK):
            marks = self._marks(position, BLOCK)
            found = marks.count(b"\n")
            if found >= count:
                rest = marks.split(b"\n", count)[-1]
                return position + (len(marks) - len(rest)) * self._width
            count -= found
        return self.size

    def backward(self, count: int) -> int:
        """Where the last `count` lines start, or `start` if there are no more than that."""
        end = self._last_end()
        end -= (end - self.start) % self._width
        while end > self.start:
            position = max(self.start, end - BLOCK)
            marks = self._marks(position, end - position)
            found = marks.count(b"\n") if b"\n" in marks else 0
            if found >= count:
                return position + (len(marks.rsplit(b"\n", count)[0]) + 1) * self._width
            count -= found
            end = position
        return self.start

    def _last_end(self) -> int:
        """Where the text of the last line ends."""
        last = self.size - self._width
        aligned = last >= self.start and (last - self.start) % self._width == 0
        return last if aligned and self._marks(last, self._width) == b"\n" else self.size

    def _marks(self, position: int, length: int) -> bytes:
        """A byte for each code unit of a block, which is LF just where the unit is a newline."""
        block = os.pread(self._descriptor, min(length, self.size - position), position)
        if self._newline == b"\n":
            return block
        # A search could match across two units, so compare each byte of the units on its own.
        units = len(block) // self._width
        marks = -1
        for index, wanted in enumerate(self._newline):
            table = bytes(wanted) + b"\n" + bytes(255 - wanted)
            marks &= int.from_bytes(block[index :: self._width][:units].translate(table))
        return marks.to_bytes(units)
