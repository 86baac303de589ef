"""JSON5's data and positions. The libraries for it report no positions, so it is parsed here."""

import re
from typing import Any, NoReturn

from loom_tools.documents.brackets import Member
from loom_tools.documents.format import DEPTH_LIMIT, Remark
from loom_tools.documents.json.reading import REPEATED, blanked
from loom_tools.documents.splicing import broken, past
from loom_tools.documents.values import Spelled, past_parser_limit, too_deep

_SPACE = r"[\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]"
_COMMENT = r"//[^\r\n\u2028\u2029]*+|/\*.*?\*/"
_QUOTED = r""""(?:[^"\\\r\n]++|\\\r\n|\\.)*+"|'(?:[^'\\\r\n]++|\\\r\n|\\.)*+'"""

_BLANK = re.compile(rf"(?:{_SPACE}++|{_COMMENT})*+", re.DOTALL)
_STRING = re.compile(_QUOTED, re.DOTALL)
_NOT_DATA = re.compile(rf"{_QUOTED}|({_COMMENT}|(?![ \t\r\n]){_SPACE})", re.DOTALL)
_NAME = re.compile(rf"(?:[\w$]|\\u[0-9a-fA-F]{{4}}|(?!{_SPACE})[^\x00-\x7f])++")
_NAME_EXTRAS = str.maketrans("$\u200c\u200d", "___")
_WORDS = {"true": True, "false": False, "null": None}
_WORD_OR_NUMBER = re.compile(
    r"true|false|null|[-+]?(?:(?P<hex>0[xX][0-9a-fA-F]++)|(?P<endless>Infinity|NaN)"
    r"|(?P<whole>0|[1-9][0-9]*+)(?![.eE])"
    r"|(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)"
)
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})++|\\x[0-9a-fA-F]{2}|\\\r\n|\\0[0-9]|\\.", re.DOTALL)
_ESCAPES = {
    **dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)),
    **dict.fromkeys(("\n", "\r", "\r\n", "\u2028", "\u2029"), ""),
}


class Parser:
    """A reader of one text. Each method takes a position, and most return the one that follows."""

    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self._name = name
        self._path: list[Any] = []
        self.remarks: list[Remark] = []

    def document(self) -> Any:
        """The data. A text with no value in it is an empty mapping."""
        start = self._skip(0)
        if start == len(self._text):
            return {}
        data, end = self._value(start)
        if (end := self._skip(end)) < len(self._text):
            self._fail("Extra data", end)
        return data

    def collection(self, opening: int, members: list[Member] | None = None) -> tuple[Any, int]:
        """The collection that opens here, and where it closes. `members` gets their positions."""
        text, path = self._text, self._path
        if len(path) == DEPTH_LIMIT:
            raise too_deep(self._name)
        keyed = text[opening] == "{"
        closing = "}" if keyed else "]"
        data: dict[Any, Any] = {}
        at = self._skip(opening + 1)
        while not text.startswith(closing, at):
            key, key_end, start = self._key(at) if keyed else (len(data), at, at)
            path.append(key)
            if key in data:
                self._remark(REPEATED)
            data[key], end = self._value(start)
            path.pop()
            after = self._skip(end)
            comma = after if text.startswith(",", after) else None
            if comma is None and not text.startswith(closing, after):
                self._fail(f"Expecting ',' or '{closing}'", after)
            if members is not None:
                members.append(Member(key, at, key_end, start, end, comma))
            at = after if comma is None else self._skip(after + 1)
        return data if keyed else list(data.values()), at

    def _key(self, at: int) -> tuple[str, int, int]:
        """The key, where it ends, and where its value starts."""
        if self._text.startswith(('"', "'"), at):
            key, end = self._string(at)
        else:
            end = past(_NAME, self._text, at)
            key = self._unescaped(at, end)
            if not key.translate(_NAME_EXTRAS).isidentifier():
                self._fail("Expecting a key", at)
        colon = self._skip(end)
        if not self._text.startswith(":", colon):
            self._fail("Expecting ':'", colon)
        return key, end, self._skip(colon + 1)

    def _value(self, at: int) -> tuple[Any, int]:
        first = self._text[at : at + 1]
        if first in ("{", "["):
            data, closing = self.collection(at)
            return data, closing + 1
        if first in ('"', "'"):
            return self._string(at)
        match = _WORD_OR_NUMBER.match(self._text, at)
        if not match:
            self._fail("Expecting value", at)
        written = match[0]
        if written in _WORDS:
            return _WORDS[written], match.end()
        if match["hex"] or match["endless"]:
            self._remark(f"is written {written[:200]}")
        if not (match["hex"] or match["whole"]):
            return Spelled.read(written), match.end()
        try:
            number = int(written, 0)
            str(number)  # Hexadecimal digits are read past the limit, but could not be shown.
        except ValueError as error:
            raise past_parser_limit(self._name, error) from error
        return number, match.end()

    def _string(self, at: int) -> tuple[str, int]:
        end = past(_STRING, self._text, at)
        if end == at:
            self._fail("Unterminated string", at)
        return self._unescaped(at + 1, end - 1), end

    def _unescaped(self, start: int, end: int) -> str:
        def meaning(match: re.Match[str]) -> str:
            escape = match[0][1:]
            if escape in _ESCAPES:
                return _ESCAPES[escape]
            if escape in ("u", "x") or escape[0] in "0123456789":
                self._fail("Invalid escape", start + match.start())
            if escape[0] == "u":  # A run is taken whole, so that surrogate pairs join.
                units = bytes.fromhex(match[0].replace("\\u", ""))
                return units.decode("utf-16-be", "surrogatepass")
            return chr(int(escape[1:], 16)) if escape[0] == "x" else escape

        written = self._text[start:end]
        return _ESCAPE.sub(meaning, written) if "\\" in written else written

    def _skip(self, at: int) -> int:
        return past(_BLANK, self._text, at)

    def _remark(self, says: str) -> None:
        self.remarks.append(Remark(tuple(self._path), says))

    def _fail(self, problem: str, at: int) -> NoReturn:
        raise broken(self._name, "JSON5", problem, self._text, at)


def members(text: str, _bare: str, opening: int) -> tuple[list[Member], int]:
    """The members of the collection that opens here, and where it closes."""
    found: list[Member] = []
    return found, Parser(text, "").collection(opening, found)[1]


def without_comments(text: str) -> str:
    """A valid text, with plain spaces over its comments and its other kinds of space."""
    return _NOT_DATA.sub(blanked, text)
