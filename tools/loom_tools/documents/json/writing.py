"""New JSON, in the style of a document."""

import json
import re
from typing import Any

from loom_tools.documents.values import Spelled

_INDENT = re.compile(r"\n([ \t]*+)[^\s\]}]")
_COLON = re.compile(r'"(?:[^"\\]++|\\.)*+"(?:([ \t]*+:[ \t]?)|)')
_PADDED = re.compile(r'\{ "')
_ESCAPED = re.compile(r"\\u(?!00[0-7])[0-9a-fA-F]{4}")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Style:
    """The habits of one document, taken from its first examples."""

    def __init__(self, strict: str) -> None:
        self._strict = strict = strict.strip()
        indent = _INDENT.search(strict)
        self.unit = indent[1] if indent else "  "
        self.colon = next((match[1] for match in _COLON.finditer(strict) if match[1]), ": ")
        self.gap = " " if self.colon.endswith((" ", "\t")) else ""
        self._padding = " " if _PADDED.search(strict) else ""
        self._ascii = strict.isascii() and bool(_ESCAPED.search(strict))

    def written(self, value: Any, expanded: bool, old: str = "") -> str:
        """The value on one line, or if `expanded`, with a line for each member.

        `old` is the start of the text that it replaces.
        """
        if isinstance(value, str):
            return _SURROGATE.sub(self._surrogate, json.dumps(value, ensure_ascii=self._ascii))
        if isinstance(value, Spelled):
            return value.text
        if not (isinstance(value, dict | list) and value):
            return json.dumps(value)
        if isinstance(value, dict):
            opening, closing, padding = "{", "}", self._padding
            members = [self.pair(key, each, expanded) for key, each in value.items()]
        else:
            opening, closing, padding = "[", "]", ""
            members = [self.written(each, expanded) for each in value]
        if not expanded:
            return opening + padding + f",{self.gap}".join(members) + padding + closing
        lines = ("\n" + ",\n".join(members)).replace("\n", "\n" + self.unit)
        return f"{opening}{lines}\n{closing}"

    def pair(self, key: str, value: Any, expanded: bool) -> str:
        return self.written(key, False) + self.colon + self.written(value, expanded)

    def _surrogate(self, match: re.Match[str]) -> str:
        """A moved string may hold a byte that did not decode, or half of an escaped pair."""
        return match[0] if match[0] in self._strict else f"\\u{ord(match[0]):04x}"
