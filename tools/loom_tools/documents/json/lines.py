"""JSON Lines: a list whose items are the lines that are not blank.

A record always stays on one line. One line that is not strict JSON makes the file a `parse_error`.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from loom_tools import ToolError
from loom_tools.documents.format import Document, Edit, Insert, Put, Remark, Remove
from loom_tools.documents.json import reading
from loom_tools.documents.json.document import Editor
from loom_tools.documents.json.writing import Style
from loom_tools.documents.splicing import before_spaces, past, spliced
from loom_tools.documents.values import holds, kind, require_depth
from loom_tools.text.diff import Splice
from loom_tools.text.line_ends import end_near

_RECORD = re.compile(r"[^ \t\r\n](?:[ \t]*+[^ \t\r\n]++)*+")
_LINE_END = re.compile(r"[ \t]*+(?:\r\n?|\n)")


class JsonLinesDocument(Document):
    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self._name = name
        self._spans = [match.span() for match in _RECORD.finditer(text)]
        self.data = [reading.read_line(text, start, end, name) for start, end in self._spans]
        require_depth(self.data, name)

    def remarks(self) -> Iterator[Remark]:
        for index, (start, end) in enumerate(self._spans):
            yield from reading.repeated_keys(self._text[start:end], (index,))

    def edited(self, edits: Sequence[Edit]) -> str:
        text = self._text
        unterminated = text[-1:] not in ("", "\r", "\n")
        if unterminated:
            text += end_near(text, len(text)) or "\n"
        if isinstance(edits[0], Put) and not edits[0].path:
            edits = self._differences(edits[0].value)
        insertions, splices = [], []
        inside: dict[int, list[Edit]] = {}
        styles: dict[int, Style] = {}
        for edit in edits:
            if isinstance(edit, Insert) and not edit.path:
                if edit.position not in styles:
                    styles[edit.position] = Style(self._neighbour(edit.position))
                at = self._line_start(text, edit.position)
                line = styles[edit.position].written(edit.value, False)
                insertions.append(Splice(at, at, line + "\n"))
            elif isinstance(edit, Remove) and len(edit.path) == 1:
                end = past(_LINE_END, text, self._spans[edit.path[0]][1])
                splices.append(Splice(self._line_start(text, edit.path[0]), end, ""))
            else:
                inside.setdefault(edit.path[0], []).append(edit._replace(path=edit.path[1:]))
        for index, group in inside.items():
            start, end = self._spans[index]
            record = text[start:end]
            editor = Editor(record, record, Style(record), reading.members, one_line=True)
            splices.append(Splice(start, end, editor.edited(group)))
        edited = spliced(text, [*insertions, *splices])
        return edited.removesuffix("\n").removesuffix("\r") if unterminated else edited

    def _differences(self, new: Any) -> list[Edit]:
        """The edits that give a whole new list, and leave alone the lines that are right."""
        if not isinstance(new, list):
            raise ToolError(
                f"{self._name} is a list of its lines, so it cannot be {kind(new)}. "
                "Select a line, such as [0], or use doc.append."
            )
        old = self.data
        pairs = enumerate(zip(old, new, strict=False))
        return [
            *(Put((index,), value) for index, (was, value) in pairs if not holds(was, value)),
            *(Remove((index,)) for index in range(len(new), len(old))),
            *(Insert((), len(old), value) for value in new[len(old) :]),
        ]

    def _neighbour(self, position: int) -> str:
        start, end = self._spans[min(position, len(self._spans) - 1)] if self._spans else (0, 0)
        return self._text[start:end]

    def _line_start(self, text: str, position: int) -> int:
        if position < len(self._spans):
            return before_spaces(text, self._spans[position][0])
        return past(_LINE_END, text, self._spans[-1][1]) if self._spans else 0
