"""Paths and offsets, to and from the protocol's URIs and UTF-16 positions.

A server is given a file's text as `Workspace.read_text` returns it: with its own line ends, and
without its BOM. A text that is passed here may still begin with one, which takes no column.
"""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from loom_tools.lsp.asking import Question

Position = dict[str, int]

_LINE_END = re.compile(r"\r\n|\r|\n")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_BOM = "\ufeff"


def to_uri(path: str | os.PathLike[str]) -> str:
    """The URI of an absolute path."""
    return Path(path).as_uri()


def to_path(uri: str) -> Path | None:
    """The path of a URI, or None if it names no file, as for a library inside the server."""
    parts = urlsplit(uri)
    return Path(os.fsdecode(unquote_to_bytes(parts.path))) if parts.scheme == "file" else None


def about_file(method: str, path: str | os.PathLike[str], **params: object) -> Question:
    """The question `textDocument/METHOD` about the file at an absolute path."""
    return f"textDocument/{method}", {"textDocument": {"uri": to_uri(path)}, **params}


def locations(result: Any) -> Iterator[tuple[str, dict[str, Position]]]:
    """Each URI and range. The protocol allows nothing, a location, or a list of those or links."""
    for each in [result] if isinstance(result, dict) else result or ():
        uri = each.get("targetUri") or each["uri"]
        yield uri, each.get("targetSelectionRange") or each["range"]


class Lines:
    """A text's lines, for converting many positions. An offset is an index into the text."""

    def __init__(self, text: str) -> None:
        ends = list(_LINE_END.finditer(text))
        self._text = text
        self._starts = [int(text.startswith(_BOM)), *(end.end() for end in ends)]
        self._ends = [*(end.start() for end in ends), len(text)]
        self._wide = [found.start() for found in _TWO_UNITS.finditer(text)]

    def position(self, offset: int) -> Position:
        line = max(0, bisect_right(self._starts, offset) - 1)
        start = self._starts[line]
        end = max(start, min(offset, self._ends[line]))
        return {"line": line, "character": self._units_before(end) - self._units_before(start)}

    def offset(self, position: Mapping[str, int]) -> int:
        """A position past the end of its line, or of the text, means that end."""
        line, units = position["line"], position["character"]
        if line >= len(self._starts):
            return len(self._text)
        start, end = self._starts[line], self._ends[line]
        wanted = self._units_before(start) + units
        return start + bisect_left(range(start, end), wanted, key=self._units_before)

    def _units_before(self, offset: int) -> int:
        return offset + bisect_left(self._wide, offset)
