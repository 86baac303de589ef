"""Finding what two texts, or two lists of lines, have in common. Every diff rests on this.

It can mark more lines than it must where text moved, or where more than `_EXACT_EDITS` repeated
lines were added or removed.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

_EXACT_EDITS = 500
"""Up to this many moved or repeated lines added and removed, the alignment is the shortest."""
_STEPS = 2_000_000
"""About how many steps a search for any longer alignment may take."""
_LEAST_EDITS = 4
_LONGEST_SLICE = 1 << 16
_BLOCKS = (2048, 256)
"""How many characters two texts must share for a comparison to be divided there, best first."""
_SMALL = 32 << 10
"""A stretch with fewer characters is not worth dividing."""


class Stretch(NamedTuple):
    """`old[old_start:old_stop]` stands where `new[start:stop]` does."""

    equal: bool
    old_start: int
    old_stop: int
    start: int
    stop: int


def common_length(
    old: Sequence[object], new: Sequence[object], old_at: int = 0, at: int = 0
) -> int:
    """How many lines, or characters, the two have in common from these positions on."""
    return _run(old, new, old_at, at, min(len(old) - old_at, len(new) - at))


def differing(old: str, new: str) -> Iterator[Stretch]:
    """Stretches of whole lines, as offsets and in order, outside which two texts are equal.

    Neither text is split into lines, so a few edits in a large text cost little.
    """
    waiting = [Stretch(False, 0, len(old), 0, len(new))]
    while waiting:
        stretch = _trimmed(old, new, waiting.pop())
        if halves := _halves(old, new, stretch):
            waiting += reversed(halves)
        elif stretch.old_start < stretch.old_stop or stretch.start < stretch.stop:
            yield stretch


def align(old: list[str], new: list[str]) -> Iterator[Stretch]:
    """Line up two lists of lines, from first to last. Equal and unequal stretches take turns."""
    head = common_length(old, new)
    tail = _run(old, new, len(old), len(new), min(len(old), len(new)) - head, backwards=True)
    old_stop, stop = len(old) - tail, len(new) - tail
    # A line that only one side has can match nothing, so the search need not see it.
    common = set(old[head:old_stop]).intersection(new[head:stop])
    old_places = [at for at in range(head, old_stop) if old[at] in common]
    places = [at for at in range(head, stop) if new[at] in common]

    matches = _matches([old[n] for n in old_places], [new[n] for n in places])
    kept = ((old_places[old_index], places[index]) for old_index, index in matches)

    old_first = first = 0
    old_at = at = head
    for old_next, next_ in chain(kept, [(old_stop, stop)]):  # The equal tail is the last match.
        if (old_next, next_) != (old_at, at):
            if at > first:
                yield Stretch(True, old_first, old_at, first, at)
            yield Stretch(False, old_at, old_next, at, next_)
            old_first, first = old_next, next_
        old_at, at = old_next + 1, next_ + 1
    if first < len(new):
        yield Stretch(True, old_first, len(old), first, len(new))


def _run(
    old: Sequence[object],
    new: Sequence[object],
    old_at: int,
    at: int,
    most: int,
    *,
    backwards: bool = False,
) -> int:
    """How many items are equal from these positions. Whole slices are compared, for speed."""
    count, size = 0, 1
    while size := min(size, most - count):
        offset = -count - size if backwards else count
        if old[old_at + offset : old_at + offset + size] == new[at + offset : at + offset + size]:
            count, size = count + size, min(2 * size, _LONGEST_SLICE)
        else:
            most, size = count + size - 1, (size + 1) // 2
    return count


def _trimmed(old: str, new: str, stretch: Stretch) -> Stretch:
    """The stretch without the whole lines that open it, or close it, in both texts."""
    _, old_start, old_stop, start, stop = stretch
    most = min(old_stop - old_start, stop - start)
    head = _run(old, new, old_start, start, most)
    head = max(0, new.rfind("\n", start, start + head) + 1 - start)
    old_start, start = old_start + head, start + head
    tail = _run(old, new, old_stop, stop, most - head, backwards=True)
    if not (_starts_line(old, old_stop - tail) and _starts_line(new, stop - tail)):
        tail = stop - (new.find("\n", stop - tail, stop) + 1 or stop)
    return Stretch(False, old_start, old_stop - tail, start, stop - tail)


def _starts_line(text: str, at: int) -> bool:
    return not at or text[at - 1] == "\n"


def _halves(old: str, new: str, stretch: Stretch) -> list[Stretch]:
    """A large stretch, cut in two at a block that each text has once and that has hardly moved."""
    _, old_start, old_stop, start, stop = stretch
    if old_stop - old_start < _SMALL:
        return []
    for size, eighths in product(_BLOCKS, (4, 3, 5)):
        cut = old.find("\n", old_start + (old_stop - old_start) * eighths // 8, old_stop)
        if not 0 <= cut <= old_stop - size:
            continue
        block = old[cut : cut + size]
        found, lines = new.find(block, start, stop), block.count("\n")
        if (
            found >= 0
            and new.find(block, found + 1, stop) < 0
            and old.find(block, old_start, old_stop) == cut
            and old.find(block, cut + 1, old_stop) < 0
            and (
                abs(old.count("\n", old_start, cut) - new.count("\n", start, found)) <= lines
                or abs(old.count("\n", cut, old_stop) - new.count("\n", found, stop)) <= lines
            )
        ):
            return [
                Stretch(False, old_start, cut + 1, start, found + 1),
                Stretch(False, cut + 1, old_stop, found + 1, stop),
            ]
    return []


def _matches(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    """The indexes of the lines that are kept, in order."""
    path = _search(old, new, 0, 0, _EXACT_EDITS)
    if (path.old_at, path.at) == (len(old), len(new)):
        yield from _pairs(path, 0, 0)
        return
    edits = max(_LEAST_EDITS, min(_EXACT_EDITS, _STEPS // (len(old) + len(new))))
    old_start = start = 0
    for old_stop, stop in [*_anchors(old, new), (len(old), len(new))]:
        removed, added = old[old_start:old_stop], new[start:stop]
        old_at = at = 0
        while old_at < len(removed) and at < len(added):
            path = _search(removed, added, old_at, at, edits)
            yield from _pairs(path, old_start, start)
            old_at, at = path.old_at, path.at
        if stop < len(new):
            yield old_stop, stop
        old_start, start = old_stop + 1, stop + 1


class _Path(NamedTuple):
    """A way through both lists, which ends with `length` equal lines before these positions."""

    old_at: int
    at: int
    length: int
    before: "_Path | None"


def _search(old: list[str], new: list[str], old_at: int, at: int, edits: int) -> _Path:
    """Myers's search: the path that gets furthest with so many edits."""

    def extended(old_at: int, at: int, before: _Path | None) -> _Path:
        equal = old_at < len(old) and at < len(new) and old[old_at] == new[at]
        length = common_length(old, new, old_at, at) if equal else 0
        kept = before if before is None or before.length else before.before
        return _Path(old_at + length, at + length, length, kept)

    best = extended(old_at, at, None)
    paths = [best]  # One for each diagonal, from most added to most removed.
    for _ in range(edits):
        if (best.old_at, best.at) == (len(old), len(new)):
            break
        starts: dict[int, tuple[int, int, _Path]] = {}
        for path in paths:
            for x, y in (path.old_at, path.at + 1), (path.old_at + 1, path.at):
                fits = x <= len(old) and y <= len(new)
                if fits and (x - y not in starts or x >= starts[x - y][0]):
                    starts[x - y] = x, y, path
        paths = [extended(*start) for start in starts.values()]
        best = max(paths, key=lambda path: path.old_at + path.at)
    return best


def _pairs(last: _Path, old_offset: int, offset: int) -> Iterator[tuple[int, int]]:
    steps = [last]
    while before := steps[-1].before:
        steps.append(before)
    for old_at, at, length, _ in reversed(steps):
        old_at, at = old_at + old_offset, at + offset
        yield from zip(range(old_at - length, old_at), range(at - length, at), strict=True)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The longest run of unique lines that the two have in the same order, as in patience diff."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(old) if in_old[line] == 1 == in_new[line]}
    unique = {places[line]: at for at, line in enumerate(new) if line in places}
    tops: list[int] = []
    previous: dict[int, int] = {}
    for place in unique:
        pile = bisect_left(tops, place)
        previous[place] = tops[pile - 1] if pile else -1
        tops[pile : pile + 1] = [place]
    run, place = [], tops[-1] if tops else -1
    while place >= 0:
        run.append((place, unique[place]))
        place = previous[place]
    return run[::-1]
