"""Where things are in a TOML text that is known to be valid and to end with a line end."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomli

from loom_tools.documents.brackets import Member
from loom_tools.documents.format import Path
from loom_tools.documents.splicing import before_spaces, past

STRING = (
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']++|'(?!''))*+'{0,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'[^'\n]*+'?"
)
KEY_PART = r"""(?:[A-Za-z0-9_-]++|"(?:[^"\\\n]++|\\.)*+"|'[^'\n]*+')"""

_PART = re.compile(KEY_PART)
_KEY = re.compile(rf"{KEY_PART}(?:[ \t]*+\.[ \t]*+{KEY_PART})*+")
_EQUALS = re.compile(r"[ \t]*=[ \t]*")
_HEADER = re.compile(r"\[\[?[ \t]*")
_BLANK = re.compile(r"(?:[ \t\r\n]++|#[^\n]*+)*+")
_SCALAR = re.compile(rf"{STRING}|[\w.:+-]++(?: [0-9][\w.:+-]*+)?")
_NESTING = re.compile(rf"{STRING}|#[^\n]*+|([\[{{])|([\]}}])")


class Pair(NamedTuple):
    """A `key = value` statement, from the start of its first line to the end of its last."""

    start: int
    end: int
    member: Member
    """Its key is a tuple, of several parts if it is dotted."""
    table: Path
    """The path of the section that it is in."""


class Section(NamedTuple):
    """A header and the pairs under it. The top of the file is one with an empty header."""

    start: int
    header_end: int
    path: Path
    pairs: list[Pair]

    @property
    def end(self) -> int:
        return self.pairs[-1].end if self.pairs else self.header_end


class Layout:
    """The statements, by their paths in the data."""

    def __init__(self, text: str) -> None:
        self.pairs: dict[Path, Pair] = {}
        self.sections: dict[Path, Section] = {(): Section(0, 0, (), [])}
        self.dotted: dict[Path, list[Pair]] = {}
        """For a table that dotted keys make, the pairs that pass through it."""
        self.within: dict[Path, list[Section]] = {(): [self.sections[()]]}
        """The sections at or below a path, in order."""
        self.ends: set[int] = set()
        """Where pairs end. The last line of a long string may look like a comment."""
        self._lengths: dict[Path, int] = {}

        section = self.sections[()]
        position = past(_BLANK, text, 0)
        while position < len(text):
            start = before_spaces(text, position)
            if text[position] == "[":
                key, key_end = _key(text, past(_HEADER, text, position))
                end = text.index("\n", key_end) + 1
                section = Section(start, end, self._path(key, text[position + 1] == "["), [])
                self._add_section(section)
            else:
                member = _pair(text, position)
                end = text.index("\n", member.end) + 1
                self._add_pair(Pair(start, end, member, section.path), section)
            position = past(_BLANK, text, end)

    def _path(self, key: tuple[str, ...], is_item: bool) -> Path:
        """A header means the latest item of each array of tables on its way."""
        path: Path = ()
        for depth, part in enumerate(key, 1):
            path += (part,)
            if is_item and depth == len(key):
                self._lengths[path] = self._lengths.get(path, 0) + 1
            if path in self._lengths:
                path += (self._lengths[path] - 1,)
        return path

    def _add_section(self, section: Section) -> None:
        self.sections[section.path] = section
        for depth in range(len(section.path) + 1):
            self.within.setdefault(section.path[:depth], []).append(section)

    def _add_pair(self, pair: Pair, section: Section) -> None:
        section.pairs.append(pair)
        self.ends.add(pair.end)
        path = section.path + pair.member.key
        self.pairs[path] = pair
        for depth in range(len(section.path) + 1, len(path)):
            self.dotted.setdefault(path[:depth], []).append(pair)


def members(text: str, opening: int) -> tuple[list[Member], int]:
    """The members of the array or inline table that opens here, and where it closes."""
    found: list[Member] = []
    position = past(_BLANK, text, opening + 1)
    while text[position] not in "]}":
        if text[opening] == "{":
            member = _pair(text, position)
        else:
            end = _value_end(text, position)
            member = Member((len(found),), position, position, position, end, None)
        position = past(_BLANK, text, member.end)
        if text[position] == ",":
            member = member._replace(comma=position)
            position = past(_BLANK, text, position + 1)
        found.append(member)
    return found, position


def scalars(text: str) -> Iterator[tuple[Path, str]]:
    """Each value that holds no others, with its path, as it is written."""
    text += "\n"

    def within(path: Path, member: Member) -> Iterator[tuple[Path, str]]:
        if text[member.value] in "[{":
            for each in members(text, member.value)[0]:
                yield from within(path + each.key, each)
        else:
            yield path, text[member.value : member.end]

    for path, pair in Layout(text).pairs.items():
        yield from within(path, pair.member)


def _pair(text: str, start: int) -> Member:
    key, key_end = _key(text, start)
    value = past(_EQUALS, text, key_end)
    return Member(key, start, key_end, value, _value_end(text, value), None)


def _key(text: str, start: int) -> tuple[tuple[str, ...], int]:
    end = past(_KEY, text, start)
    return tuple(map(_unquoted, _PART.findall(text, start, end))), end


def _unquoted(part: str) -> Any:
    if "\\" in part:
        return tomli.loads(f"key = {part}")["key"]
    return part[1:-1] if part[0] in "\"'" else part


def _value_end(text: str, start: int) -> int:
    if text[start] not in "[{":
        return past(_SCALAR, text, start)
    depth = 0
    for match in _NESTING.finditer(text, start):
        depth += bool(match[1]) - bool(match[2])
        if not depth:
            break
    return match.end()
