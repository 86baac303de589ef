"""Plain data: taking it from a caller, comparing it, and showing it."""

import json
import math
import re
from collections.abc import Callable, Iterator
from functools import reduce
from operator import getitem
from typing import Any

from loom_tools import ToolError
from loom_tools.documents.format import DEPTH_LIMIT, Path

MISSING: Any = object()
"""No value at all, where None is the value null."""

_DECIMAL = re.compile(r"(?:\+|(-))?0*([0-9]*)(?:(\.)([0-9]*))?([eE].*)?")


class Spelled(float):
    """A number whose text says more than a float can, such as `1.10` or `1e400`."""

    text: str
    """Its digits as they were written, in the form that JSON allows."""

    @classmethod
    def read(cls, text: str) -> float:
        plain = float(digits := text.replace("_", ""))
        if repr(plain) == text or not (parts := _DECIMAL.fullmatch(digits)):
            return plain
        sign, whole, point, fraction, exponent = parts.groups("")
        return cls.of(f"{sign}{whole or 0}{point and '.' + (fraction or '0')}{exponent}")

    @classmethod
    def of(cls, text: str) -> "Spelled":
        number = cls(text)
        number.text = text
        return number


class SpelledInt(int):
    """An integer with its text, such as `0755`, which JSON may be unable to write."""

    text: str

    @classmethod
    def of(cls, value: int, text: str) -> "SpelledInt":
        number = cls(value)
        number.text = text
        return number


_UNSPELLED: dict[type, type] = {Spelled: float, SpelledInt: int}


def given(value: Any, value_json: str | None) -> Any:
    """The value that a caller sent, in either of the two ways."""
    # Some clients send "" for the argument that they mean to leave out.
    if value_json:
        if value is not MISSING and value != "":
            raise ToolError("Both value and value_json were given. Pass only one.")
        value = _loaded(value_json)
    elif value is MISSING:
        raise ToolError(
            'No value was given. Pass value for a string, or value_json for JSON, such as "8080", '
            '"null" or "[1, 2]".'
        )
    require_depth(value, "The value")
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False).encode().decode()
    except (TypeError, ValueError) as error:
        raise ToolError(
            f"The value is not JSON data: {error}. Use valid Unicode text, finite numbers, "
            "booleans, null, lists and objects."
        ) from error
    value = value if value_json else json.loads(text)
    # A number that is given alone is meant as it is spelled: 1.3 is to replace 1.30.
    if type(value) is int:
        return SpelledInt.of(value, text)
    return Spelled.of(text) if type(value) is float else value


def _loaded(value_json: str) -> Any:
    try:
        return json.loads(value_json, parse_float=Spelled.read)
    except RecursionError as error:
        raise too_deep("The value") from error
    except ValueError as error:
        raise ToolError(
            f"value_json is not JSON: {error}. Put strings in double quotes, or pass a plain "
            "string as value."
        ) from error


def require_depth(data: Any, subject: str) -> None:
    level = [data] if isinstance(data, (dict, list)) else []
    for _ in range(DEPTH_LIMIT):
        level = [
            child
            for each in level
            for child in (each.values() if isinstance(each, dict) else each)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return
    raise too_deep(subject)


def too_deep(subject: str) -> ToolError:
    return ToolError(
        f"{subject} is nested past the limit of {DEPTH_LIMIT} levels.",
        "too_large",
        advice="Use file_read and file_edit instead.",
    )


def past_parser_limit(name: str, error: RecursionError | ValueError) -> ToolError:
    """The error for a valid text that the standard library's parser cannot hold."""
    if isinstance(error, RecursionError):
        return too_deep(name)
    message = f"{name} holds a number past the limit of 4,300 digits."
    return ToolError(message, "too_large", advice="Use file_edit.")


def value_at(data: Any, path: Path) -> Any:
    """The value that a path leads to, or MISSING."""
    try:
        return reduce(getitem, path, data)
    except (LookupError, TypeError):
        return MISSING


def same(a: Any, b: Any) -> bool:
    """Whether two values are equal in type too: 1, 1.0 and true differ. Key order is free."""
    return _equal(a, b, same)


def holds(old: Any, new: Any) -> bool:
    """Whether writing `new` is needless: it is the same, in any spelling that it asks for."""
    if isinstance(new, Spelled | SpelledInt) and same(old, new):
        return spelling(old) == new.text
    return _equal(old, new, holds)


def _equal(a: Any, b: Any, members_equal: Callable[[Any, Any], bool]) -> bool:
    if isinstance(a, dict):
        return (
            isinstance(b, dict)
            and a.keys() == b.keys()
            and all(map(members_equal, a.values(), map(b.get, a)))
        )
    if isinstance(a, list):
        return isinstance(b, list) and len(a) == len(b) and all(map(members_equal, a, b))
    if isinstance(a, float):
        return isinstance(b, float) and (a == b or (math.isnan(a) and math.isnan(b)))
    if hasattr(a, "utcoffset"):  # One instant in two time zones is two values.
        return type(a) is type(b) and bool(a.isoformat() == b.isoformat())
    return type_of(a) is type_of(b) and bool(a == b)


def type_of(value: Any) -> type:
    """A value's type, however it is spelled."""
    return _UNSPELLED.get(type(value), type(value))


def kind(value: Any) -> str:
    """What an error calls a value."""
    names = {dict: "a mapping", list: "a list", str: "a string", bool: "a boolean"}
    if isinstance(value, int | float) and not isinstance(value, bool):
        return "a number"
    return "null" if value is None else names.get(type(value), f"a {type(value).__name__}")


def spelling(scalar: Any) -> str:
    """A scalar or a key as a selector writes it: its JSON text, without quotes."""
    if isinstance(scalar, Spelled | SpelledInt):
        return scalar.text
    if scalar is None or isinstance(scalar, bool):
        return json.dumps(scalar)
    return str(scalar.isoformat() if hasattr(scalar, "isoformat") else scalar)


def spellings(scalar: Any) -> tuple[str, ...]:
    """The ways in which a selector may name a scalar: as it is written, and by its value."""
    if isinstance(scalar, Spelled | SpelledInt):
        return scalar.text, str(type_of(scalar)(scalar))
    return (spelling(scalar),)


def json_pieces(value: Any, line: str = "\n") -> Iterator[str]:
    """Indented JSON. Dates and infinities, which JSON lacks, are strings."""
    if isinstance(value, dict | list) and value:
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        for position, member in enumerate(value):
            yield ("," if position else opening) + line + "  "
            if isinstance(value, dict):
                yield json.dumps(spelling(member), ensure_ascii=False) + ": "
                member = value[member]
            yield from json_pieces(member, line + "  ")
        yield line + closing
    elif isinstance(value, SpelledInt):
        yield str(int(value))
    elif (
        value is None
        or isinstance(value, int | dict | list | Spelled)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        yield spelling(value)
    else:
        yield json.dumps(spelling(value), ensure_ascii=False)
