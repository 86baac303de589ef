"""A list of lines in files, which names as many of them as fit."""

from collections.abc import Sequence
from itertools import groupby

from loom_tools import Budget

_IN_FULL = 20


def listed(places: Sequence[tuple[str, int, str]], budget: Budget, room: int) -> list[str]:
    """Each is a file, a line and what to print. After the first few come only the line numbers."""
    lines, done = [], 0
    for _, _, text in places[:_IN_FULL]:
        if (size := budget.size(text) + 10) > room // 2:
            break
        lines.append(f"  {text}")
        room, done = room - size, done + 1
    for name, group in groupby(places[done:], key=lambda place: place[0]):
        numbers = [str(number) for _, number, _ in group]
        line = f"  {name}:{','.join(dict.fromkeys(numbers))}"
        if (room := room - budget.size(line) - 10) < 0:
            return [*lines, f"  and {len(places) - done:,} more, from {name} on, which do not fit"]
        lines.append(line)
        done += len(numbers)
    return lines
