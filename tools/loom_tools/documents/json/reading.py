"""JSON's data and positions, both from the standard library's parser.

Comments and trailing commas are overwritten with spaces first, so every position, and the line
and column of an error, is also that of the original text.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NoReturn

from loom_tools.documents.brackets import Member
from loom_tools.documents.format import Path, Remark
from loom_tools.documents.splicing import broken, past
from loom_tools.documents.values import Spelled, past_parser_limit, require_depth

REPEATED = "is written more than once, and only the last is shown"

# A string or a comment that never closes runs to the end, so no stretch is searched twice.
_STRING = r'"(?:[^"\\]++|\\.?)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*+|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])", re.DOTALL)
_CONSTANT = re.compile(rf"{_STRING}|(NaN|-?Infinity)", re.DOTALL)
_WRITTEN = re.compile(r"[^\r\n]")
_BLANK = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


def read(text: str, name: str) -> tuple[Any, str]:
    """The data, and the text as strict JSON. A text with no value in it is an empty mapping."""
    try:
        try:
            data, strict = _loads(text), text
        except json.JSONDecodeError:
            strict = _TRAILING_COMMA.sub(blanked, _COMMENT.sub(blanked, text))
            data = _loads(strict) if skip(strict, 0) < len(strict) else {}
    except json.JSONDecodeError as error:
        raise broken(name, "JSON", _problem(error), text, error.pos) from error
    except (RecursionError, ValueError) as error:
        raise past_parser_limit(name, error) from error
    require_depth(data, name)
    return data, strict


def read_line(text: str, start: int, end: int, name: str) -> Any:
    """The data of one record of JSON Lines."""
    try:
        return _loads(text[start:end])
    except json.JSONDecodeError as error:
        problem = _problem(error)
        if start + error.pos == end or error.msg == "Extra data":
            problem += ". Each line must hold one whole value"
        raise broken(name, "JSON Lines", problem, text, start + error.pos) from error
    except (RecursionError, ValueError) as error:
        raise past_parser_limit(name, error) from error


def repeated_keys(strict: str, path: Path) -> Iterator[Remark]:
    """The keys that a mapping has twice, in a valid text whose value lies at `path`."""
    try:
        _REPEAT_DETECTOR.decode(strict)
    except KeyError:
        yield from _repeats(json.loads(strict, object_pairs_hook=tuple), path)


def _require_unique(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise KeyError


def _repeats(value: Any, path: Path) -> Iterator[Remark]:
    """A mapping comes as a tuple of its pairs."""
    if isinstance(value, tuple):
        counts = Counter(key for key, _ in value)
        yield from (Remark((*path, key), REPEATED) for key in counts if counts[key] > 1)
    if isinstance(value, tuple | list):
        for step, each in dict(value).items() if isinstance(value, tuple) else enumerate(value):
            yield from _repeats(each, (*path, step))


def _problem(error: json.JSONDecodeError) -> str:
    return error.msg.removesuffix(" at").removesuffix(" starting")


def skip(strict: str, position: int) -> int:
    return past(_BLANK, strict, position)


def members(text: str, strict: str, opening: int) -> tuple[list[Member], int]:
    """The members of the collection that opens here, and where it closes."""
    found: list[Member] = []
    position = skip(strict, opening + 1)
    while strict[position] not in "]}":
        key, key_end, value = len(found), position, position
        if strict[opening] == "{":
            key, key_end = _DECODER.raw_decode(strict, position)
            value = skip(strict, skip(strict, key_end) + 1)
        end = _DECODER.raw_decode(strict, value)[1]
        after = skip(strict, end)
        comma = after if strict[after] == "," else _trailing_comma(text, end, after)
        found.append(Member(key, position, key_end, value, end, comma))
        position = skip(strict, after + 1) if comma == after else after
    return found, position


def _trailing_comma(text: str, start: int, end: int) -> int | None:
    offset = _COMMENT.sub(blanked, text[start:end]).find(",")
    return None if offset < 0 else start + offset


def blanked(match: re.Match[str]) -> str:
    """Spaces for a match of the first group, with its line ends. Any other match stays."""
    return _WRITTEN.sub(" ", match[1]) if match[1] else match[0]


def _loads(text: str) -> Any:
    try:
        return _READER.decode(text)
    except KeyError as error:
        at = next(match.start() for match in _CONSTANT.finditer(text) if match[1])
        raise json.JSONDecodeError(f"{error.args[0]} is not a JSON value", text, at) from None


def _refuse(constant: str) -> NoReturn:
    raise KeyError(constant)


_READER = json.JSONDecoder(parse_float=Spelled.read, parse_constant=_refuse)
_REPEAT_DETECTOR = json.JSONDecoder(object_pairs_hook=_require_unique)
