"""A TOML 1.1 text. tomli reads its data, and positions are found only for an edit."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from typing import Any

import tomli

from loom_tools.documents.format import DEPTH_LIMIT, Document, Edit, Path, Remark
from loom_tools.documents.splicing import broken
from loom_tools.documents.toml.layout import KEY_PART, STRING, scalars
from loom_tools.documents.toml.tables import Editor
from loom_tools.documents.values import Spelled, past_parser_limit, require_depth, too_deep
from loom_tools.text.line_ends import end_near

_FINE_TIME = re.compile(r"([0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{6})[0-9]*[1-9][0-9]*")
_MANY_DOTS = re.compile(rf"^(?:[^.\n]*+\.){{{DEPTH_LIMIT}}}", re.MULTILINE)
_LONG_KEY = re.compile(rf"{STRING}|#[^\n]*+|((?:\.[ \t]*+{KEY_PART}[ \t]*+){{1,{DEPTH_LIMIT}}}+)")
_PART = re.compile(KEY_PART)
_IN_A_BASE = re.compile(r"0[xob][0-9a-fA-F_]++")
_HUGE_IN_A_BASE = re.compile(r"0[xob][0-9a-fA-F_]{3500}")
_LONGEST = 60


class TomlDocument(Document):
    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self.data = _read(text, name)

    def remarks(self) -> Iterator[Remark]:
        if fine := {match[1]: match[0] for match in _FINE_TIME.finditer(self._text)}:
            yield from _cut_times(self.data, (), fine)
        if _IN_A_BASE.search(self._text):
            for path, written in scalars(self._text):
                if _IN_A_BASE.match(written):
                    yield Remark(path, f"is written {written[:_LONGEST]}")

    def edited(self, edits: Sequence[Edit]) -> str:
        text = self._text
        if text.endswith("\n") or not text:
            return Editor(text, self.data).edited(edits)
        end = end_near(text, len(text)) or "\n"
        return Editor(text + end, self.data).edited(edits).removesuffix("\n").removesuffix("\r")


def _cut_times(value: Any, path: Path, fine: dict[str, str]) -> Iterator[Remark]:
    """Python's times end at microseconds. `fine` has the longer ones, by what is left of them."""
    if isinstance(value, dict | list):
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _cut_times(each, (*path, step), fine)
    elif isinstance(value, datetime | time) and (written := fine.get(f"{value:%H:%M:%S.%f}")):
        yield Remark(path, f"has the time {written[:_LONGEST]}, which is shown cut to microseconds")


def _read(text: str, name: str) -> Any:
    # The parser's time and memory grow with the square of a dotted key's length.
    if _MANY_DOTS.search(text) and any(
        len(_PART.findall(key)) == DEPTH_LIMIT for key in _LONG_KEY.findall(text)
    ):
        raise too_deep(name)
    try:
        data = tomli.loads(text, parse_float=Spelled.read)
        if _HUGE_IN_A_BASE.search(text):
            repr(data)  # Python reads such a number, but raises ValueError when it is shown.
    except tomli.TOMLDecodeError as error:
        # The parser counts positions in a copy whose lines end with LF alone.
        raise broken(name, "TOML", error.msg[:200], error.doc, error.pos) from error
    except (RecursionError, ValueError) as error:
        raise past_parser_limit(name, error) from error
    require_depth(data, name)
    return data
