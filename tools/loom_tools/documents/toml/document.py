"""A TOML text. The standard library reads its data, and positions are found only for an edit."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

from loom_tools.documents.format import DEPTH_LIMIT, Document, Edit
from loom_tools.documents.splicing import broken
from loom_tools.documents.toml.layout import KEY_PART, STRING
from loom_tools.documents.toml.tables import Editor
from loom_tools.documents.values import past_parser_limit, require_depth, too_deep
from loom_tools.text.line_ends import end_near

_PLACE = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.DOTALL)
_MANY_DOTS = re.compile(rf"^(?:[^.\n]*+\.){{{DEPTH_LIMIT}}}", re.MULTILINE)
_LONG_KEY = re.compile(rf"{STRING}|#[^\n]*+|((?:\.[ \t]*+{KEY_PART}[ \t]*+){{1,{DEPTH_LIMIT}}}+)")
_PART = re.compile(KEY_PART)


class TomlDocument(Document):
    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self.data = _read(text, name)

    def edited(self, edits: Sequence[Edit]) -> str:
        text = self._text
        if text.endswith("\n") or not text:
            return Editor(text, self.data).edited(edits)
        end = end_near(text, len(text)) or "\n"
        return Editor(text + end, self.data).edited(edits).removesuffix("\n").removesuffix("\r")


def _read(text: str, name: str) -> Any:
    # tomllib's time and memory grow with the square of a dotted key's length.
    if _MANY_DOTS.search(text) and any(
        len(_PART.findall(key)) == DEPTH_LIMIT for key in _LONG_KEY.findall(text)
    ):
        raise too_deep(name)
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem, line, column = str(error), text.count("\n") + 1, len(text) - text.rfind("\n")
        if place := _PLACE.fullmatch(problem):
            problem, line, column = place[1], int(place[2] or line), int(place[3] or column)
        raise broken(name, "TOML", problem[:200], line, column) from error
    except (RecursionError, ValueError) as error:
        raise past_parser_limit(name, error) from error
    require_depth(data, name)
    return data
