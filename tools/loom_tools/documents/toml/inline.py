"""Edits inside the value of one TOML pair: its arrays and inline tables."""

from collections.abc import Iterator, Sequence
from typing import Any

from loom_tools.documents.brackets import Brackets, Member
from loom_tools.documents.format import Edit, Insert, Path, Put
from loom_tools.documents.toml import layout, writing
from loom_tools.text.diff import Splice


def splices(text: str, member: Member, edits: Sequence[Edit], depth: int) -> Iterator[Splice]:
    """The splices for edits at or below `member`, which lies `depth` keys along their paths."""
    first = edits[0]
    if isinstance(first, Put) and len(first.path) == depth:
        new = writing.inline(first.value, text[member.value : member.end])
        yield Splice(member.value, member.end, new)
        return
    members, closing = layout.members(text, member.value)
    brackets = Brackets(text, member.value, closing, members)
    positions: dict[Path, list[int]] = {}
    for position, each in enumerate(members):
        for length in range(1, len(each.key) + 1):
            positions.setdefault(each.key[:length], []).append(position)
    whole = {each.key: each for each in members}

    below: dict[Path, list[Edit]] = {}
    written: dict[Path, Any] = {}
    emptied: list[Path] = []
    for edit in edits:
        rest = edit.path[depth:]
        through = next((rest[:n] for n in range(1, len(rest) + 1) if rest[:n] in whole), None)
        if through and (through != rest or isinstance(edit, Put | Insert)):
            below.setdefault(through, []).append(edit)
        elif isinstance(edit, Insert):
            brackets.add(edit.position, _like(brackets, edit.position, edit.value))
        else:
            brackets.removed.update(positions.get(rest, ()))
            if isinstance(edit, Put):
                written[rest] = edit.value
            elif len(rest) > 1:
                emptied.append(rest[:-1])
    # A table that only dotted keys make would go with the last of them.
    for table in emptied:
        if brackets.removed.issuperset(positions[table]) and not any(
            key[: len(table)] == table for key in written
        ):
            written[table] = {}
    model = members[-1] if members else member
    for key, value in written.items():
        equals = text[model.key_end : model.value] or " = "
        brackets.add(len(members), writing.key(key) + equals + _like(brackets, len(members), value))

    for key, group in below.items():
        yield from splices(text, whole[key], group, depth + len(key))
    yield from brackets.splices(" ", None)


def _like(brackets: Brackets, position: int, value: Any) -> str:
    model = brackets.neighbour(position)
    old = brackets.text[model.value : model.end] if model else ""
    return writing.inline(value, old if isinstance(value, dict) else writing.quote_of(old))
