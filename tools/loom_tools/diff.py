"""Short unified diffs. For known replacements, the cost follows the edit, not the file."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from loom_tools.text import printable

CONTEXT = 2
MAX_LINES = 120
MAX_WIDTH = 240
_MAX_PAIRS = 4_000_000
"""difflib is quadratic at worst. Past this many pairs of lines, they are not lined up."""


class Splice(NamedTuple):
    """`text[start:end]` becomes `new`."""

    start: int
    end: int
    new: str


class Stretch(NamedTuple):
    """`old[old_start:old_stop]` stands where `new[start:stop]` does."""

    equal: bool
    old_start: int
    old_stop: int
    start: int
    stop: int


def apply(text: str, splices: Sequence[Splice], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with the splices made. They are in order and do not overlap."""
    pieces = []
    for splice in splices:
        pieces += [text[start : splice.start], splice.new]
        start = splice.end
    return "".join([*pieces, text[start:end]])


def unified(name: str, text: str, splices: Sequence[Splice]) -> tuple[str, bool]:
    """The diff that the splices make to `text`, and whether it is complete."""
    lines = list(islice(hunks(text, splices), MAX_LINES + 1))
    shown = "\n".join([f"--- a/{name}", f"+++ b/{name}", *lines[:MAX_LINES], ""])
    return printable(shown), len(lines) <= MAX_LINES


def between(old: str, new: str) -> list[Splice]:
    """Splices of whole lines that turn one text into another, however far apart they differ."""
    before, after = split_lines(old), split_lines(new)
    offsets = [0, *accumulate(map(len, before))]
    return [
        Splice(offsets[old_start], offsets[old_stop], "".join(after[start:stop]))
        for equal, old_start, old_stop, start, stop in _anchored(before, after)
        if not equal and (old_start, start) != (old_stop, stop)
    ]


def align(old: list[str], new: list[str]) -> Iterator[Stretch]:
    """Line up two lists of lines, from first to last."""
    head = shared(old, new)
    tail = shared(old[head:][::-1], new[head:][::-1])
    old_stop, stop = len(old) - tail, len(new) - tail
    yield Stretch(True, 0, head, 0, head)
    if 1 < (old_stop - head) * (stop - head) <= _MAX_PAIRS:
        from difflib import SequenceMatcher

        for tag, *edges in SequenceMatcher(None, old[head:old_stop], new[head:stop]).get_opcodes():
            yield Stretch(tag == "equal", *(head + edge for edge in edges))
    else:
        yield Stretch(False, head, old_stop, head, stop)
    yield Stretch(True, old_stop, len(old), stop, len(new))


def clip(line: str, focus: int = 0) -> str:
    """At most MAX_WIDTH characters of a line, including the one at `focus`."""
    start = max(0, min(focus - MAX_WIDTH // 3, len(line) - MAX_WIDTH))
    end = start + MAX_WIDTH
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))


def shared(old: Sequence[str], new: Sequence[str]) -> int:
    """How many leading lines, or characters, the two have in common."""
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _anchored(old: list[str], new: list[str]) -> Iterator[Stretch]:
    """`align`, on the gaps between lines that both lists have just once. Only those are given."""
    old_at = at = 0
    for old_stop, stop in [*_anchors(old, new), (len(old), len(new))]:
        removed, added = old[old_at:old_stop], new[at:stop]
        if removed != added:
            gap = align(removed, added)
            if len(removed) == len(added) and len(added) ** 2 > _MAX_PAIRS:
                pairs = enumerate(zip(removed, added, strict=True))
                gap = (Stretch(False, n, n + 1, n, n + 1) for n, (a, b) in pairs if a != b)
            for equal, a, b, c, d in gap:
                yield Stretch(equal, old_at + a, old_at + b, at + c, at + d)
        old_at, at = old_stop + 1, stop + 1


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


def hunks(text: str, splices: Sequence[Splice]) -> Iterator[str]:
    """The lines of a diff, below the file's names. Each is worked out when it is asked for."""
    line, counted, shift = 1, 0, 0
    for start, end, group in _windows(text, splices):
        line += text.count("\n", counted, start)
        counted = start
        old, new = split_lines(text[start:end]), split_lines(apply(text, group, start, end))
        yield f"@@ -{_range(line, len(old))} +{_range(line + shift, len(new))} @@"
        shift += len(new) - len(old)
        for stretch in align(old, new):
            removed = old[stretch.old_start : stretch.old_stop]
            added = new[stretch.start : stretch.stop]
            if stretch.equal:
                yield from _marked(" ", removed, 0)
            else:
                yield from _changed(removed, added)


def _changed(removed: list[str], added: list[str]) -> Iterator[str]:
    """A long run takes turns, so that a diff that is cut still shows both sides."""
    turn = MAX_LINES // 3
    for at in range(0, max(len(removed), len(added)), turn):
        old, new = removed[at : at + turn], added[at : at + turn]
        focus = shared(old[0], new[0]) if old and new else 0
        yield from _marked("-", old, focus)
        yield from _marked("+", new, focus)


def _windows(text: str, splices: Sequence[Splice]) -> Iterator[tuple[int, int, list[Splice]]]:
    """Runs of whole lines around the splices, joined where they touch."""
    group: list[Splice] = []
    start = end = line_end = 0
    for splice in splices:
        if splice.end >= line_end:  # else it shares a line, perhaps a huge one, with the last
            first = _lines_back(text, splice.start, CONTEXT + 1)
            if group and first > end:
                yield start, end, group
                group = []
            start = start if group else first
            line_end = _lines_on(text, splice.end, 1)
            end = _lines_on(text, line_end, CONTEXT)
        group.append(splice)
    if group:
        yield start, end, group


def _lines_back(text: str, position: int, count: int) -> int:
    for _ in range(count):
        position = text.rfind("\n", 0, position)
        if position < 0:
            break
    return position + 1


def _lines_on(text: str, position: int, count: int) -> int:
    for _ in range(count):
        position = text.find("\n", position) + 1 or len(text)
    return position


def split_lines(text: str) -> list[str]:
    """The lines with their ends. Unlike `str.splitlines`, it cuts only at a line feed."""
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + [last] * bool(last)


def _range(first: int, count: int) -> str:
    return f"{first if count else first - 1},{count}"


def _marked(mark: str, lines: list[str], focus: int) -> Iterator[str]:
    for line in lines:
        yield mark + clip(line.removesuffix("\n").removesuffix("\r"), focus)
        focus = 0
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"
