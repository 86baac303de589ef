"""A bounded run of lines from a text file, with notes on what was left out.

A single line that does not fit is cut. Past `COUNT_LIMIT`, lines are not counted just to give the
total, so those that are read from the end keep their negative numbers.
"""

import os
from typing import NamedTuple

from loom_tools import Budget, ToolError
from loom_tools.files.lines import Lines
from loom_tools.text.encoding import UNDECODED, Encoding, carried_bytes, has_undecoded, printable
from loom_tools.text.mixing import is_iso_2022

COUNT_LIMIT = 16 << 20
"""The largest file whose lines are counted just to report the total."""


class ReadRequest(NamedTuple):
    offset: int
    limit: int | None
    line_numbers: bool
    encoding: str | None
    cells: bool = False


def excerpt(
    descriptor: int,
    size: int,
    name: str,
    encoding: Encoding,
    request: ReadRequest,
    budget: Budget,
    room: int,
) -> tuple[str, list[str]]:
    """As much of the requested lines as fits in `room`, and the notes that go with them."""
    lines = Lines(descriptor, size, encoding)
    if lines.start == size:
        return "", ["the file is empty"]
    position, first = _locate(lines, request.offset, name)
    # No character takes more than four bytes, so this overflows the budget unless the file ends.
    length = min(4 * (room + 2), size - position)
    at_end = position + length == size
    available = encoding.decode(os.pread(descriptor, length, position), final=at_end)

    shown, used, count = _fit(available, first, request, budget, room, at_end)
    notes = _undecoded(available[:used], first, encoding)
    finished = at_end and used == len(available)
    cut = not finished and available[used - 1 : used] != "\n"
    if cut:
        notes.append(
            f"line {first} is cut after {used:,} characters; "
            "find text in it with content_search, or slice it with shell"
        )
    if first != 1 or not finished:
        last = first + count - 1
        if first < 0:
            note = f"lines {first} to {last}, counted from the end"
            more = last < -1
        else:
            total = last if finished else lines.count() if size <= COUNT_LIMIT else None
            note = f"lines {first}-{last}" + (f" of {total}" if total else "")
            more = last != total
        if more and count != request.limit:
            note += f"; go on with offset={last + 1}"
        notes.append(note)
    return printable(shown), notes


def _locate(lines: Lines, offset: int, name: str) -> tuple[int, int]:
    """Where a line starts, and its number, which stays negative if counting is not cheap."""
    if offset < 0:
        position = lines.backward(-offset)
        if position == lines.start:
            return position, 1
        return position, lines.count() + offset + 1 if lines.size <= COUNT_LIMIT else offset
    position = lines.forward(offset - 1)
    if position == lines.size:
        total = lines.count()
        raise ToolError(
            f"offset {offset} is past the end of {name}, whose last line is {total}. "
            "Use a smaller offset, or a negative one to count from the end."
        )
    return position, offset


def _fit(
    text: str, first: int, request: ReadRequest, budget: Budget, room: int, at_end: bool
) -> tuple[str, int, int]:
    """The whole lines that fit, or the start of the first if none does.

    Returns them as shown, how much of `text` they use, and how many they are.
    """
    plain = request.limit is None and not request.line_numbers
    if at_end and plain and budget.size(text) <= room:
        return text, len(text), text.count("\n") + (not text.endswith("\n"))
    shown: list[str] = []
    used = 0
    while used < len(text) and len(shown) != request.limit:
        end = text.find("\n", used) + 1 or len(text)
        number = f"{first + len(shown)}\t" if request.line_numbers else ""
        line = number + text[used:end]
        if (size := budget.size(line)) > room:
            if not shown:
                start = budget.head(line, room)
                return start, len(start) - len(number), 1
            break
        shown.append(line)
        room -= size
        used = end
    return "".join(shown), used, len(shown)


def _undecoded(text: str, first: int, encoding: Encoding) -> list[str]:
    if encoding.codec == "utf-8" and is_iso_2022(text):
        return ['this has the escapes of ISO-2022-JP; encoding="iso2022_jp" reads its Japanese']
    if not has_undecoded(text):
        return []
    runs = list(UNDECODED.finditer(text))
    places = []
    for run in runs[:3]:
        spelled = "".join(f"\\x{byte:02x}" for byte in carried_bytes(run[0][:4]))
        line = first + text.count("\n", 0, run.start())
        places.append(f"{spelled} on line {line}")
    more = " and more" if len(runs) > 3 else ""
    return [
        f"bytes that are not valid {encoding.codec} are shown as \ufffd: {', '.join(places)}"
        f"{more}; pass encoding, such as latin-1, to read them"
    ]
