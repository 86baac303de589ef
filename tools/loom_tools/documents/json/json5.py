"""JSON5, which is edited as JSON is, and written with the document's own quotes and bare keys.

A string keeps its quotes, and a hexadecimal number its base.
"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from loom_tools.documents.format import Document, Edit, Remark
from loom_tools.documents.json import json5_reading
from loom_tools.documents.json.document import NO_VALUE, Editor, seeded
from loom_tools.documents.json.writing import Style
from loom_tools.documents.values import Spelled

_TOKEN = re.compile(
    r"""(?:(")(?:[^"\\]++|\\.)*+"|(')(?:[^'\\]++|\\.)*+'|[\w$]++)([ \t]*+:[ \t]?)?""", re.DOTALL
)
_BARE_KEY = re.compile(r"[A-Za-z_$][A-Za-z0-9_$]*")
_PADDED = re.compile(r"\{ [^\s}]")
_QUOTE_OR_ESCAPE = re.compile(r"\\.|'")
_IN_SINGLE_QUOTES = {'\\"': '"', "'": "\\'"}


class Json5Document(Document):
    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self._parser = json5_reading.Parser(text, name)
        self.data = self._parser.document()

    def remarks(self) -> Iterator[Remark]:
        if self.data == {} and not json5_reading.without_comments(self._text).strip():
            yield NO_VALUE
        yield from self._parser.remarks

    def edited(self, edits: Sequence[Edit]) -> str:
        bare = json5_reading.without_comments(self._text)
        if not bare.strip():
            return Json5Document(seeded(self._text), "").edited(edits)
        return Editor(self._text, bare, Json5Style(bare), json5_reading.members).edited(edits)


class Json5Style(Style):
    def __init__(self, bare: str) -> None:
        super().__init__(bare)
        tokens = [(match[1] or match[2], match[3]) for match in _TOKEN.finditer(bare)]
        quotes = [quote for quote, _ in tokens if quote]
        keys = [(quote, colon) for quote, colon in tokens if colon]
        self._single = quotes.count("'") > quotes.count('"')
        self._bare_keys = any(not quote for quote, _ in keys)
        self.colon = keys[0][1] if keys else ": "
        self.gap = " " if self.colon.endswith((" ", "\t")) else ""
        self._padding = " " if _PADDED.search(bare) else ""

    def written(self, value: Any, expanded: bool, old: str = "") -> str:
        if isinstance(value, float) and not isinstance(value, Spelled) and not math.isfinite(value):
            return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
        if type(value) is not bool and isinstance(value, int) and value >= 0 and old[:2] == "0x":
            return f"0x{value:x}" if old.islower() else f"0x{value:X}"
        text = super().written(value, expanded)
        single = old[0] == "'" if old.startswith(("'", '"')) else self._single
        if not (single and isinstance(value, str)):
            return text
        inside = _QUOTE_OR_ESCAPE.sub(lambda m: _IN_SINGLE_QUOTES.get(m[0], m[0]), text[1:-1])
        return f"'{inside}'"

    def pair(self, key: str, value: Any, expanded: bool) -> str:
        if self._bare_keys and _BARE_KEY.fullmatch(key):
            return key + self.colon + self.written(value, expanded)
        return super().pair(key, value, expanded)
