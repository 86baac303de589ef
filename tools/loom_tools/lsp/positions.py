"""Paths and offsets, to and from the protocol's URIs and UTF-16 positions.

A server is given a file's text as `Workspace.read_text` returns it: with its own line ends, and
without its BOM. A text that is passed here may still begin with one, which takes no column.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

Position = dict[str, int]

_LINE_END = re.compile(r"\r\n|\r|\n")
_BOM = "\ufeff"


def to_uri(path: str | os.PathLike[str]) -> str:
    """The URI of an absolute path."""
    return Path(path).as_uri()


def to_path(uri: str) -> Path | None:
    """The path of a URI, or None if it names no file, as for a library inside the server."""
    parts = urlsplit(uri)
    return Path(os.fsdecode(unquote_to_bytes(parts.path))) if parts.scheme == "file" else None


class Lines:
    """A text's lines, for converting many positions. An offset is an index into the text."""

    def __init__(self, text: str) -> None:
        ends = list(_LINE_END.finditer(text))
        self._text = text
        self._starts = [int(text.startswith(_BOM)), *(end.end() for end in ends)]
        self._ends = [*(end.start() for end in ends), len(text)]

    def position(self, offset: int) -> Position:
        line = max(0, bisect_right(self._starts, offset) - 1)
        before = self._text[self._starts[line] : min(offset, self._ends[line])]
        return {"line": line, "character": len(before) + sum(each > "\uffff" for each in before)}

    def offset(self, position: Mapping[str, int]) -> int:
        """A position past the end of its line, or of the text, means that end."""
        line, units = position["line"], position["character"]
        if line >= len(self._starts):
            return len(self._text)
        offset = self._starts[line]
        while units > 0 and offset < self._ends[line]:
            units -= 2 if self._text[offset] > "\uffff" else 1
            offset += 1
        return offset


def to_position(text: str, offset: int) -> Position:
    return Lines(text).position(offset)


def to_offset(text: str, position: Mapping[str, int]) -> int:
    return Lines(text).offset(position)
