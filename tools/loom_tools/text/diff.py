"""Short unified diffs: `difference` of two whole files, and `unified` of known replacements.

The cost of `unified` follows the edit, not the file. `alignment` pairs the lines for both.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from loom_tools.text.alignment import Stretch, align, common_length, differing
from loom_tools.text.encoding import printable, text_of

CONTEXT = 2
MAX_LINES = 120
MAX_WIDTH = 240
_EXCERPT_LINES = 10
_MOST_COMPARED = 8 << 20
"""The most characters that are compared line by line. Long equal parts do not count."""


class Splice(NamedTuple):
    """`text[start:end]` becomes `new`."""

    start: int
    end: int
    new: str


def apply(text: str, splices: Sequence[Splice], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with the splices made. They are in order, and cuts may overlap."""
    pieces = []
    for first, last, new in splices:
        pieces += [text[start:first], new]
        start = last if last > start else start
    return "".join([*pieces, text[start:end]])


def difference(name: str, old: bytes, new: bytes) -> str:
    """A bounded unified diff, or one line where that would not help. Empty if they are equal."""
    if old == new:
        return ""
    texts = comparable(name, old, new)
    if isinstance(texts, str):
        return f"{texts}\n"
    shown, complete = unified(name, texts[0], between(*texts))
    return shown if complete else f"{shown}… cut after {MAX_LINES} lines\n"


def excerpt(name: str, old: bytes, new: bytes) -> str:
    """The first few lines of a diff, without the equal ones, for a refusal."""
    texts = comparable(name, old, new)
    if isinstance(texts, str):
        return texts
    unequal = (line for line in hunks(texts[0], between(*texts)) if not line.startswith(" "))
    lines = list(islice(unequal, _EXCERPT_LINES + 1))
    return printable("\n".join(lines[:_EXCERPT_LINES] + ["…"] * len(lines[_EXCERPT_LINES:])))


def comparable(name: str, old: bytes, new: bytes) -> tuple[str, str] | str:
    """Two contents as texts, or a line that says why a diff of them would not help."""
    sizes = f"{len(old):,} bytes before, {len(new):,} after"
    before, after = text_of(old), text_of(new)
    if before is None or after is None:
        return f"{name} is binary: {sizes}"
    if before.replace("\r\n", "\n") == after.replace("\r\n", "\n"):
        return f"{name} differs only in line ends, encoding or BOM: {sizes}"
    if max(len(before), len(after)) > _MOST_COMPARED and any(
        max(part.old_stop - part.old_start, part.stop - part.start) > _MOST_COMPARED
        for part in differing(before, after)
    ):
        return f"{name} has changes too large to compare: {sizes}"
    return before, after


def unified(name: str, text: str, splices: Iterable[Splice]) -> tuple[str, bool]:
    """The diff that the splices make to `text`, and whether it is complete."""
    lines = list(islice(hunks(text, splices), MAX_LINES + 1))
    shown = "\n".join([f"--- a/{name}", f"+++ b/{name}", *lines[:MAX_LINES], ""])
    return printable(shown), len(lines) <= MAX_LINES


def between(old: str, new: str) -> Iterator[Splice]:
    """Splices of whole lines that turn one text into another, however far apart they differ."""
    if bool(old) != bool(new):
        yield Splice(0, len(old), new)
        return
    for part in differing(old, new):
        before = split_lines(old[part.old_start : part.old_stop])
        after = split_lines(new[part.start : part.stop])
        position = part.old_start
        for equal, old_start, old_stop, start, stop in align(before, after):
            end = position + sum(map(len, before[old_start:old_stop]))
            if not equal:
                yield Splice(position, end, "".join(after[start:stop]))
            position = end


def clip(line: str, focus: int = 0) -> str:
    """At most MAX_WIDTH characters of a line, including the one at `focus`."""
    start = max(0, min(focus - MAX_WIDTH // 3, len(line) - MAX_WIDTH))
    end = start + MAX_WIDTH
    return ("…" if start > 0 else "") + line[start:end] + ("…" if end < len(line) else "")


def hunks(text: str, splices: Iterable[Splice], *, clipped: bool = True) -> Iterator[str]:
    """The lines of a diff, below the file's names. Each is worked out when it is asked for."""
    line, counted, shift = 1, 0, 0
    for start, end, group in _windows(text, splices):
        line += text.count("\n", counted, start)
        counted = start
        before, after = text[start:end], apply(text, group, start, end)
        if bool(before) != bool(after):
            yield from _whole("-" if before else "+", before or after, clipped)
            continue
        old, new = split_lines(before), split_lines(after)
        for hunk in _grouped(align(old, new)):
            first, last = hunk[0], hunk[-1]
            old_range = _range(line + first.old_start, last.old_stop - first.old_start)
            new_range = _range(line + shift + first.start, last.stop - first.start)
            yield f"@@ -{old_range} +{new_range} @@"
            for stretch in hunk:
                removed = old[stretch.old_start : stretch.old_stop]
                if stretch.equal:
                    yield from _marked(" ", removed, 0, clipped)
                else:
                    yield from _changed(removed, new[stretch.start : stretch.stop], clipped)
        shift += len(new) - len(old)


def _whole(mark: str, text: str, clipped: bool) -> Iterator[str]:
    """The hunk that fills or empties a file. Only the lines that are asked for are cut out."""
    lines = _range(1, text.count("\n") + (not text.endswith("\n")))
    yield f"@@ -{lines} +0,0 @@" if mark == "-" else f"@@ -0,0 +{lines} @@"
    yield from _marked(mark, (line[0] for line in re.finditer(r".*\n|.+", text)), 0, clipped)


def _grouped(stretches: Iterable[Stretch]) -> Iterator[list[Stretch]]:
    """The stretches of each hunk. Equal lines that are far from any change are left out."""
    hunk: list[Stretch] = []
    for stretch in stretches:
        equal, old_start, old_stop, start, stop = stretch
        if equal and stop - start > CONTEXT * (2 if hunk else 1):
            if hunk:
                yield [*hunk, Stretch(True, old_start, old_start + CONTEXT, start, start + CONTEXT)]
            hunk = [Stretch(True, old_stop - CONTEXT, old_stop, stop - CONTEXT, stop)]
        else:
            hunk.append(stretch)
    if not all(stretch.equal for stretch in hunk):
        yield hunk


def _changed(removed: list[str], added: list[str], clipped: bool) -> Iterator[str]:
    """A long run takes turns, so that a diff that is cut still shows both sides."""
    turn = MAX_LINES // 3
    for at in range(0, max(len(removed), len(added)), turn):
        old, new = removed[at : at + turn], added[at : at + turn]
        focus = common_length(old[0], new[0]) if old and new else 0
        yield from _marked("-", old, focus, clipped)
        yield from _marked("+", new, focus, clipped)


def _windows(text: str, splices: Iterable[Splice]) -> Iterator[tuple[int, int, list[Splice]]]:
    """Runs of whole lines around the splices, joined where they touch."""
    group: list[Splice] = []
    start = end = line_end = 0
    for splice in splices:
        if splice.end >= line_end:  # else it shares a line, perhaps a huge one, with the last
            first = before_lines(text, splice.start, CONTEXT + 1)
            if group and first > end:
                yield start, end, group
                group = []
            start = start if group else first
            line_end = after_lines(text, splice.end, 1)
            end = after_lines(text, line_end, CONTEXT)
        group.append(splice)
    if group:
        yield start, end, group


def before_lines(text: str, position: int, count: int) -> int:
    for _ in range(count):
        position = text.rfind("\n", 0, position)
        if position < 0:
            break
    return position + 1


def after_lines(text: str, position: int, count: int) -> int:
    for _ in range(count):
        position = text.find("\n", position) + 1 or len(text)
    return position


def split_lines(text: str) -> list[str]:
    """The lines with their ends. Unlike `str.splitlines`, it cuts only at a line feed."""
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + ([last] if last else [])


def _range(first: int, count: int) -> str:
    return f"{first if count else first - 1},{count}"


def _marked(mark: str, lines: Iterable[str], focus: int, clipped: bool) -> Iterator[str]:
    for line in lines:
        bare = line.removesuffix("\n").removesuffix("\r")
        yield mark + (clip(bare, focus) if clipped else bare)
        focus = 0
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"
