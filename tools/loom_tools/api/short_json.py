"""Shortening JSON text so that it is still JSON, and says at each gap what is missing.

What is kept is a slice of the source, so no number or escape is spelled anew.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loom_tools.api.budget import Budget

_DECODER = json.JSONDecoder(parse_int=str)
"""Python refuses to convert a very long integer, and only the end of each value is wanted."""
_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_SPACE = re.compile(r"[ \t\r\n]*")
_WHOLE_CHARACTERS = re.compile(
    r'(?:[^\\"]+|\\[^u]|\\u[dD][89abAB]..\\u....|\\u(?![dD][89abAB])....)*'
)
_MARK_ROOM = 90
"""Room for one mark, with its separator and two brackets."""
_ADVICE = "; ask for less"
_DEEPEST = 20
_MOST_SHARES = 10


class _Member(NamedTuple):
    key: str
    """With its colon. It is empty in a list."""
    value: str


def shortened_json(text: str, budget: Budget, room: int) -> str | None:
    """`text` within `room`, or None unless it is a JSON list or object, or a series of those."""
    values: list[_Member] = []
    at = _skip(_SPACE, text, 0)
    while at < len(text):
        if text[at] not in "[{":
            return None
        try:
            end = _DECODER.raw_decode(text, at)[1]
        except (ValueError, RecursionError):
            return None
        values.append(_Member("", text[at:end]))
        at = _skip(_SPACE, text, end)
    if len(values) == 1:
        return _fitted(values[0].value, budget, room)
    return "\n".join(_first(values, "values", budget, room, 0)) if values else None


def shortened_string(value: str, budget: Budget, room: int, advice: str = "") -> str:
    """The start of a JSON string, which ends by saying how much of it is there."""
    start = budget.head(value, room - _MARK_ROOM)
    kept = start[: _skip(_WHOLE_CHARACTERS, start, 1)]
    mark = _mark(len(json.loads(f'{kept}"')), len(json.loads(value)), "characters")
    return f'{kept} [loom] {mark}{advice}"'


def _fitted(value: str, budget: Budget, room: int, depth: int = 0) -> str:
    if budget.size(value) <= room:
        return value
    if room < 2 * _MARK_ROOM or depth > _DEEPEST or value[0] not in '[{"':
        return f'"[loom] {len(value):,} characters of JSON are left out{_ADVICE}"'
    if value[0] == '"':
        return shortened_string(value, budget, room, _ADVICE)
    members = list(_members(value))
    if value[0] == "[":
        return f"[{', '.join(_first(members, 'items', budget, room, depth))}]"
    entries = _shared(members, budget, room, depth) or _first(members, "keys", budget, room, depth)
    return f"{{{', '.join(entries)}}}"


def _first(
    members: Sequence[_Member], unit: str, budget: Budget, room: int, depth: int
) -> list[str]:
    """The first members, whole, and then a mark. Only one that cannot fit alone is shortened."""
    kept: list[str] = []
    room -= _MARK_ROOM
    separator = max(budget.size(", "), budget.size("\n"))
    for key, value in members:
        if (size := budget.size(key + value) + separator) > room:
            left = room - budget.size(key) - separator
            if not kept and left >= 2 * _MARK_ROOM:
                kept.append(key + _fitted(value, budget, left, depth + 1))
            break
        kept.append(key + value)
        room -= size
    if len(kept) == len(members):
        return kept
    mark = _mark(len(kept), len(members), unit) + _ADVICE
    return [*kept, f'"[loom]": "{mark}"' if unit == "keys" else f'"[loom] {mark}"']


def _shared(members: Sequence[_Member], budget: Budget, room: int, depth: int) -> list[str]:
    """Every key, if the bulk is in a few values, which then share the room. Otherwise nothing.

    So a total or a cursor that follows a long list is kept.
    """
    sizes = [budget.size(value) for _, value in members]
    large = [at for at, size in enumerate(sizes) if size > room // _MOST_SHARES]
    small = sum(sizes) - sum(sizes[at] for at in large)
    left = room - small - sum(budget.size(f"{key}, ") for key, _ in members)
    if not 0 < len(large) <= _MOST_SHARES or left < len(large) * 2 * _MARK_ROOM:
        return []
    values = [value for _, value in members]
    for done, at in enumerate(sorted(large, key=sizes.__getitem__)):
        values[at] = _fitted(values[at], budget, left // (len(large) - done), depth + 1)
        left -= budget.size(values[at])
    return [member.key + value for member, value in zip(members, values, strict=True)]


def _members(container: str) -> Iterator[_Member]:
    parts = _parts(container)
    for part in parts:
        yield _Member(f"{part}: ", next(parts)) if container[0] == "{" else _Member("", part)


def _parts(container: str) -> Iterator[str]:
    """The source of each key and each value in a list or an object that is known to be valid."""
    end = 1
    while (start := _skip(_BETWEEN, container, end)) < len(container) - 1:
        end = _DECODER.raw_decode(container, start)[1]
        yield container[start:end]


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at


def _mark(kept: int, total: int, unit: str) -> str:
    return f"cut after {kept:,} of {total:,} {unit}"
