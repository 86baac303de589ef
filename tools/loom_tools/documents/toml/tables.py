"""Edits to a TOML text's statements: its pairs and its sections."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from loom_tools import ToolError
from loom_tools.documents.format import Edit, Insert, Path, Put, Remove
from loom_tools.documents.places import label
from loom_tools.documents.splicing import past, spliced
from loom_tools.documents.toml import inline, writing
from loom_tools.documents.toml.layout import Layout, Pair, Section
from loom_tools.documents.values import MISSING, holds, kind, value_at
from loom_tools.text.diff import Splice

_BLANK_LINES = re.compile(r"(?:[ \t]*+\r?\n)*+")
_CLOSING_COMMENTS = re.compile(r"(?:[ \t]*+#.*+\n)++(?![ \t]*+\[)")
"""Comments that touch a table's last line, and no header, belong to that table."""


class Editor:
    """One batch of edits to a text that is empty or ends with a line end."""

    def __init__(self, text: str, data: dict[str, Any]) -> None:
        self._text = text
        self._data = data
        self._layout = Layout(text)
        self._first = next(iter(self._layout.pairs.values()), None)
        self._inside: dict[Path, list[Edit]] = {}
        self._added: dict[Path, dict[str, Any]] = {}
        self._grown: set[Path] = set()
        self._shrunk: dict[Path, None] = {}
        self._dropped: set[int] = set()
        self._splices: list[Splice] = []
        self._sections: list[tuple[Path, Splice]] = []

    def edited(self, edits: Sequence[Edit]) -> str:
        for edit in edits:
            self._take(edit)
        for path in sorted(self._shrunk, key=len, reverse=True):
            self._keep(path)
        for path, values in self._added.items():
            self._add(path, values)
        for path, group in self._inside.items():
            member = self._layout.pairs[path].member
            self._splices += inline.splices(self._text, member, group, len(path))
        # At one position, what continues a table must come before the header that ends it.
        self._sections.sort(key=lambda entry: -len(entry[0]))
        edited = spliced(self._text, [*self._splices, *(splice for _, splice in self._sections)])
        return edited if self._text[:1].isspace() else edited.lstrip("\r\n")

    def _take(self, edit: Edit) -> None:
        path = edit.path
        depth = len(path) - isinstance(edit, Remove)
        for length in range(1, depth + 1):
            if path[:length] in self._layout.pairs:
                self._inside.setdefault(path[:length], []).append(edit)
                return
        if isinstance(edit, Remove):
            self._drop(path)
        elif isinstance(edit, Insert):
            self._insert(edit)
        else:
            self._put(path, edit.value)

    def _put(self, path: Path, new: Any) -> None:
        """Over a table, only what differs is written, so that its comments stay."""
        old = value_at(self._data, path)
        if isinstance(old, dict) and isinstance(new, dict):
            edits = _differences(path, old, new)
        elif isinstance(old, list) and writing.is_tables(new):
            edits = _differences(path, dict(enumerate(old)), dict(enumerate(new)))
        elif not path or isinstance(path[-1], int):
            raise _not_a_table(path, new)
        else:
            if old is not MISSING:
                self._drop(path)
            self._grow(path[:-1])
            self._added.setdefault(path[:-1], {})[path[-1]] = new
            return
        for edit in edits:
            self._take(edit)

    def _statements(self, path: Path) -> list[Pair | Section]:
        """All that makes the value at `path`."""
        layout = self._layout
        if path in layout.pairs:
            return [layout.pairs[path]]
        return [*layout.dotted.get(path, ()), *layout.within.get(path, ())]

    def _grow(self, path: Path) -> None:
        self._grown.update(path[:length] for length in range(len(path) + 1))

    def _drop(self, path: Path) -> None:
        self._shrunk[path[:-1]] = None
        for statement in self._statements(path):
            self._dropped.add(statement.start)
            start, end = statement.start, statement.end
            if isinstance(statement, Section):
                start = self._above(start, comments=False)
                end = end if start else past(_BLANK_LINES, self._text, end)
            self._splices.append(Splice(start, end, ""))

    def _keep(self, path: Path) -> None:
        """A table with no header, or an array of tables, would go with its last member."""
        if path in self._layout.sections or path in self._grown:
            return
        statements = self._statements(path)
        if any(each.start not in self._dropped for each in statements):
            return
        self._grow(path)
        first = statements[0]
        if isinstance(first, Pair):
            line = self._line(path[len(first.table) :], {}, first)
            self._splices.append(Splice(first.start, first.start, line))
        elif isinstance(value_at(self._data, path), list):
            self._added.setdefault(path[:-1], {})[path[-1]] = []
        else:
            self._place(path, self._above(first.start, comments=False), self._written(path, {}))

    def _insert(self, edit: Insert) -> None:
        path = (*edit.path, edit.position)
        if not isinstance(edit.value, dict):
            raise _not_a_table(path, edit.value)
        self._grow(edit.path)
        if path in self._layout.sections:
            self._place_before(
                edit.path, self._layout.sections[path], self._written(path, edit.value)
            )
        else:
            self._place_last(edit.path, self._written(path, edit.value))

    def _add(self, path: Path, values: dict[str, Any]) -> None:
        layout = self._layout
        section = layout.sections.get(path)
        pairs = section.pairs if section else layout.dotted.get(path, [])
        last = pairs[-1] if pairs else None
        prefix = path[len(last.table) :] if last else ()
        has_inline = any(self._text[pair.member.value] == "{" for pair in pairs)
        lines = ""
        for key, value in values.items():
            if (isinstance(value, dict) or writing.is_tables(value)) and not (prefix or has_inline):
                self._place_last(path, self._written((*path, key), value))
            else:
                lines += self._line((*prefix, key), value, last or self._first)
        if not lines:
            return
        if last:
            position = last.end
        elif section and path:
            position = section.end
        elif path:
            self._place_before(path, layout.within[path][0], f"[{writing.key(path)}]\n{lines}")
            return
        else:
            position, lines = self._top(lines)
        self._splices.append(Splice(position, position, lines))

    def _top(self, lines: str) -> tuple[int, str]:
        """The first pairs of a file go above its first header, and that header's comments."""
        sections = self._layout.within[()]
        if len(sections) == 1:
            return len(self._text), lines
        position = self._above(sections[1].start, comments=True)
        touches = past(_BLANK_LINES, self._text, position) == position
        gap = "\n" if touches and sections[1].start not in self._dropped else ""
        return position, lines + gap

    def _line(self, key: Path, value: Any, model: Pair | None) -> str:
        indent = self._text[model.start : model.member.start] if model else ""
        equals, old = self._habits(model)
        alike = isinstance(value, dict | list)
        new = writing.inline(value, old if alike else writing.quote_of(old))
        return f"{indent}{writing.key(key)}{equals}{new}\n"

    def _habits(self, model: Pair | None) -> tuple[str, str]:
        """How a pair spaces its `=`, leaving out alignment, and its value's text."""
        if not model:
            return " = ", ""
        _, _, key_end, value, end, _ = model.member
        return "=" if value == key_end + 1 else " = ", self._text[value:end]

    def _written(self, path: Path, value: Any) -> str:
        equals, old = self._habits(self._first)
        return "\n".join(writing.sections(path, value, equals, writing.quote_of(old)))

    def _place_last(self, parent: Path, new: str) -> None:
        position = self._layout.within[parent][-1].end if parent else len(self._text)
        self._place(parent, past(_CLOSING_COMMENTS, self._text, position), new)

    def _place_before(self, parent: Path, section: Section, new: str) -> None:
        position = self._above(section.start, comments=True)
        self._place(parent, position, new if position else new + "\n")

    def _place(self, parent: Path, position: int, new: str) -> None:
        self._sections.append((parent, Splice(position, position, "\n" + new)))

    def _above(self, position: int, *, comments: bool) -> int:
        """The start of the blank lines above a header, perhaps past the comments that touch it."""
        text = self._text
        while position:
            start = text.rfind("\n", 0, position - 1) + 1
            line = text[start:position].strip()
            if line and not (comments and line[0] == "#" and position not in self._layout.ends):
                break
            comments = comments and bool(line)
            position = start
        return position


def _differences(path: Path, old: dict[Any, Any], new: dict[Any, Any]) -> Iterator[Edit]:
    yield from (Remove((*path, key)) for key in old if key not in new)
    for key, value in new.items():
        if isinstance(key, int) and key not in old:
            yield Insert(path, len(old), value)
        elif not holds(old.get(key, MISSING), value):
            yield Put((*path, key), value)


def _not_a_table(path: Path, value: Any) -> ToolError:
    return ToolError(
        f"In TOML, {label(path)} is a table, so it cannot be {kind(value)}. "
        "Pass a mapping as value_json."
    )
