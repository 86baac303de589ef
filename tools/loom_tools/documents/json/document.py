"""Edits to a JSON text. Only the collections on the way to an edit are located.

New members take the indentation, spacing, trailing comma and escaping around them. Of a repeated
key, the last is read and set, and all are deleted.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from loom_tools.documents.brackets import Brackets, Member
from loom_tools.documents.format import Document, Edit, Insert, Path, Put, Remark, Remove
from loom_tools.documents.json import reading
from loom_tools.documents.json.writing import Style
from loom_tools.documents.splicing import indent_at, spliced, starts_line
from loom_tools.text.diff import Splice

NO_VALUE = Remark((), "holds no value, which is read as an empty mapping")

Members = Callable[[str, str, int], tuple[list[Member], int]]


class JsonDocument(Document):
    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self.data, self._strict = reading.read(text, name)

    def remarks(self) -> Iterator[Remark]:
        if self._strict.strip():
            yield from reading.repeated_keys(self._strict, ())
        else:
            yield NO_VALUE

    def edited(self, edits: Sequence[Edit]) -> str:
        text, strict = self._text, self._strict
        if not strict.strip():
            return JsonDocument(seeded(text), "").edited(edits)
        return Editor(text, strict, Style(strict), reading.members).edited(edits)


def seeded(text: str) -> str:
    """A text with no value in it, with an empty mapping added."""
    root = "{}\n" if text.endswith("\n") or not text else "\n{}\n"
    return spliced(text, [Splice(len(text), len(text), root)])


class Editor:
    """One batch of edits. `strict` is the text with spaces over its comments."""

    def __init__(
        self, text: str, strict: str, style: Style, members: Members, *, one_line: bool = False
    ) -> None:
        self._text = text
        self._strict = strict
        self._style = style
        self._members = members
        self._one_line = one_line
        start, end = reading.skip(strict, 0), len(strict.rstrip())
        self._root = Member(None, start, start, start, end, None)
        self._located: dict[Path, tuple[Brackets, dict[Any, list[int]]]] = {}

    def edited(self, edits: Sequence[Edit]) -> str:
        splices = []
        for edit in edits:
            if isinstance(edit, Insert):
                self._add(edit.path, edit.position, None, edit.value)
            elif isinstance(edit, Remove):
                brackets, positions = self._collection(edit.path[:-1])
                brackets.removed.update(positions[edit.path[-1]])
            elif edit.path and edit.path[-1] not in self._collection(edit.path[:-1])[1]:
                end = len(self._collection(edit.path[:-1])[0].members)
                self._add(edit.path[:-1], end, edit.path[-1], edit.value)
            else:
                splices.append(self._replacement(edit))
        for path, (brackets, _) in self._located.items():
            unit = self._style.unit if self._has_own_line(self._member(path)) else None
            splices += brackets.splices(self._style.gap, unit)
        return spliced(self._text, splices)

    def _collection(self, path: Path) -> tuple[Brackets, dict[Any, list[int]]]:
        """The collection, and where each key is in it. JSON lets a key repeat."""
        if path not in self._located:
            opening = self._member(path).value
            members, closing = self._members(self._text, self._strict, opening)
            positions: dict[Any, list[int]] = {}
            for position, member in enumerate(members):
                positions.setdefault(member.key, []).append(position)
            self._located[path] = Brackets(self._text, opening, closing, members), positions
        return self._located[path]

    def _member(self, path: Path) -> Member:
        if not path:
            return self._root
        brackets, positions = self._collection(path[:-1])
        return brackets.members[positions[path[-1]][-1]]

    def _replacement(self, edit: Put) -> Splice:
        member = self._member(edit.path)
        old = self._text[member.value : member.end][:20]
        new = self._style.written(edit.value, self._expands(edit.value, member), old)
        if "\n" in new:
            new = new.replace("\n", "\n" + indent_at(self._text, member.value))
        return Splice(member.value, member.end, new)

    def _add(self, path: Path, position: int, key: str | None, value: Any) -> None:
        brackets, _ = self._collection(path)
        model = brackets.neighbour(position) or self._member(path)
        expanded = self._has_own_line(model) and self._expands(value, model)
        if key is None:
            brackets.add(position, self._style.written(value, expanded))
        else:
            brackets.add(position, self._style.pair(key, value, expanded))

    def _expands(self, value: Any, model: Member) -> bool:
        """A collection follows one of its kind, else has lines of its own if `model` does."""
        if not isinstance(value, dict | list):
            return False
        old = self._strict[model.value : model.end]
        if old[0] == ("{" if isinstance(value, dict) else "[") and old[1:-1].strip():
            return "\n" in old
        return self._has_own_line(model)

    def _has_own_line(self, member: Member) -> bool:
        return not self._one_line and starts_line(self._text, member.start)
