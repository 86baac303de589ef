"""A Bloom filter of each file's trigrams. It may say yes wrongly, but never no."""

import sys
from bisect import bisect_left
from functools import cache
from itertools import compress, islice
from math import isqrt

from loom_tools.finding.trigrams import UNDECODABLE, Query, fold
from loom_tools.finding.unread import is_undecodable

_BITS_A_TRIGRAM = 5
_SIZES = [int(24 * 1.25**step) for step in range(41)]
"""In bytes. A file with too many trigrams for the last gets no filter.

A file that is not UTF-8 gets one byte more, so that its filter's length tells it apart.
"""
_CHUNK = 1 << 18


def make_filter(data: bytes) -> bytes:
    """The filter for a file's bytes. It is empty if the file must always be searched."""
    text = fold(data)
    if text is None:
        return b""
    lines = b"\n".join(dict.fromkeys(text.encode().split(b"\n")))  # No match spans lines.
    trigrams: set[int] = set()
    for start in range(0, len(lines), _CHUNK):
        trigrams.update(_trigrams(lines[start : start + _CHUNK + 2]))
        if len(trigrams) * _BITS_A_TRIGRAM > _SIZES[-1] * 8:
            return b""
    size = _SIZES[bisect_left(_SIZES, len(trigrams) * _BITS_A_TRIGRAM / 8)]
    if text and is_undecodable([data]):
        size += 1
    first, second = _primes(size)
    digits, one = bytearray(b"0" * (size * 8)), ord("1")
    for trigram in trigrams:
        digits[trigram % first] = digits[trigram % second] = one
    return int(digits[::-1], 2).to_bytes(size, "little")


def _trigrams(data: bytes) -> memoryview:
    """Each run of three bytes as a little-endian number, with no loop in Python."""
    count = max(0, len(data) - 2)
    words = bytearray(4 * count)
    for place in range(3):
        words[place if sys.byteorder == "little" else 3 - place :: 4] = data[place : place + count]
    return memoryview(words).cast("I")


@cache
def _primes(size: int) -> tuple[int, ...]:
    """A trigram sets two bits: its remainders by the two largest primes that fit."""
    odd = range(size * 8 - 1, 2, -2)
    return tuple(islice((n for n in odd if all(n % d for d in range(3, isqrt(n) + 1, 2))), 2))


class Filters:
    """The filters of many files, to be tested all at once."""

    def __init__(self) -> None:
        self.size = 0
        """In bytes."""
        self._shelves: dict[int, _Shelf] = {}

    def add(self, name: str, bits: bytes) -> None:
        """`name` must not be here already."""
        if len(bits) not in self._shelves:
            self._shelves[len(bits)] = _Shelf(len(bits))
        self._shelves[len(bits)].add(name, bits)
        self.size += len(bits)

    def discard(self, name: str) -> None:
        for width, shelf in self._shelves.items():
            if name in shelf.places:
                shelf.remove(name)
                self.size -= width

    def matching(self, query: Query) -> list[str]:
        """The files that may satisfy `query`, in no order."""
        return [name for shelf in self._shelves.values() for name in shelf.matching(query)]


class _Shelf:
    """Filters of one size, end to end, so that a slice with a step reads a byte of each."""

    def __init__(self, width: int) -> None:
        self.places: dict[str, int] = {}
        self._names: list[str] = []
        self._width = width
        self._bits = bytearray()

    def add(self, name: str, bits: bytes) -> None:
        self.places[name] = len(self._names)
        self._names.append(name)
        self._bits += bits

    def remove(self, name: str) -> None:
        """The last filter fills the hole."""
        place, last, width = self.places[name], self._names[-1], self._width
        self._bits[place * width : (place + 1) * width] = self._bits[-width:]
        self._names[place], self.places[last] = last, place
        del self._bits[-width:], self._names[-1], self.places[name]

    def matching(self, query: Query) -> list[str]:
        count = len(self._names)
        found = self._narrow(int.from_bytes(b"\1" * count, "little"), query)
        return list(compress(self._names, found.to_bytes(count, "little"))) if found else []

    def _narrow(self, files: int, query: Query) -> int:
        """Those of `files` that may satisfy `query`. A set of files is a byte, 0 or 1, for each."""
        if not files:
            return 0
        if query == UNDECODABLE:
            return 0 if self._width in _SIZES else files
        if isinstance(query, str):
            data = b"" if "\n" in query else query.encode(errors="surrogatepass")
            for at in range(len(data) - 2):
                for prime in _primes(self._width):
                    byte, bit = divmod(int.from_bytes(data[at : at + 3], "little") % prime, 8)
                    files &= int.from_bytes(self._bits[byte :: self._width], "little") >> bit
            return files
        if query[0] == "and":
            for part in query[1:]:
                files = self._narrow(files, part)
            return files
        found = 0
        for part in query[1:]:
            found |= self._narrow(files, part)
        return found
