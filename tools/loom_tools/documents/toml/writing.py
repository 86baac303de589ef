"""New TOML. A `model` is the text of the value that is replaced, or of a neighbour."""

import json
import re
from collections.abc import Iterator
from typing import Any

from loom_tools import ToolError
from loom_tools.documents.format import Path
from loom_tools.documents.values import spelling, type_of

_BARE = re.compile(r"[A-Za-z0-9_-]+")
_NOT_LITERAL = re.compile(r"['\x00-\x1f\x7f]")
_NOT_LITERAL_LINES = re.compile(r"'''|[\x00-\x09\x0b-\x1f\x7f]")
_QUOTE = re.compile("[\"']")
_QUOTE_RUN = re.compile(r'"(?=""|\Z)')
_EXPANDED = re.compile(r"\[[^\n]*+\n\s*?([ \t]*+)[^\s]")
_EXPANDED_TABLE = re.compile(r"\{[ \t]*+(?:#[^\n]*+)?\r?\n\s*?([ \t]*+)[^\s]")
"""TOML 1.0 has no such table, so one is written only where the file has one."""
_RADIXES = {"0x": "x", "0o": "o", "0b": "b"}


def key(path: Path) -> str:
    """A dotted key. Indexes are left out, as in a header."""
    parts = (part for part in path if isinstance(part, str))
    return ".".join(part if _BARE.fullmatch(part) else _basic(part) for part in parts)


def inline(value: Any, model: str = "") -> str:
    """The value as it stands after `=`."""
    if value is None:
        raise ToolError("TOML has no null. Give another value, or delete the key.")
    if isinstance(value, str):
        return _string(value, model)
    if isinstance(value, dict | list):
        return _collection(value, model)
    if type_of(value) is int:
        if not -(2**63) <= value < 2**63:
            raise ToolError("TOML's integers have 64 bits. Write a larger one as a string.")
        if value >= 0 and model[:2] in _RADIXES:
            return model[:2] + format(value, _RADIXES[model[:2]])
    if model.endswith("Z") and (text := spelling(value)).endswith("+00:00"):
        return text.removesuffix("+00:00") + "Z"
    return spelling(value)


def is_tables(value: Any) -> bool:
    """Whether a value can be written as an array of tables."""
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def sections(path: Path, value: Any, equals: str, model: str) -> Iterator[str]:
    """A table or an array of tables, as one text for each header."""
    if isinstance(value, list):
        for position, item in enumerate(value):
            yield from sections((*path, position), item, equals, model)
        return
    nested = {k: v for k, v in value.items() if (isinstance(v, dict) and v) or is_tables(v)}
    pairs = [
        f"{key((k,))}{equals}{inline(v, model)}\n" for k, v in value.items() if k not in nested
    ]
    if isinstance(path[-1], int):
        yield f"[[{key(path)}]]\n" + "".join(pairs)
    elif pairs or not nested:
        yield f"[{key(path)}]\n" + "".join(pairs)
    for name, each in nested.items():
        yield from sections((*path, name), each, equals, model)


def quote_of(model: str) -> str:
    """A model that passes on only the kind of quote."""
    match = _QUOTE.search(model)
    return match[0] if match else ""


def _collection(value: dict[str, Any] | list[Any], model: str) -> str:
    quote = quote_of(model)
    if isinstance(value, dict):
        members = [f"{key((name,))} = {inline(v, quote)}" for name, v in value.items()]
        if members and (expanded := _EXPANDED_TABLE.match(model)):
            return f"{{{_on_lines(members, expanded[1], model)}}}"
        pairs = ", ".join(members)
        tight = not pairs or (model[:1] == "{" and model[1:2] not in " }")
        return f"{{{pairs}}}" if tight else f"{{ {pairs} }}"
    items = [inline(each, quote) for each in value]
    if not (items and (expanded := _EXPANDED.match(model))):
        return f"[{', '.join(items)}]"
    return f"[{_on_lines(items, expanded[1], model)}]"


def _on_lines(members: list[str], indent: str, model: str) -> str:
    comma = "," if model[:-1].rstrip().endswith(",") else ""
    closing = model[model.rindex("\n") + 1 : -1]
    lines = ",".join(f"\n{indent}{member}" for member in members)
    return f"{lines}{comma}\n{'' if closing.strip() else closing}"


def _string(value: str, model: str) -> str:
    if model.startswith(("'''", '"""')):
        # TOML drops a line end that follows the opening quotes.
        opening = "\n" if "\n" in value or model.startswith(("\r", "\n"), 3) else ""
        if model[0] == "'" and not _NOT_LITERAL_LINES.search(value):
            return f"'''{opening}{value}'''"
        lines = (_basic(line)[1:-1].replace('\\"', '"') for line in value.split("\n"))
        return '"""' + opening + _QUOTE_RUN.sub(r'\\"', "\n".join(lines)) + '"""'
    if model.startswith("'") and not _NOT_LITERAL.search(value):
        return f"'{value}'"
    return _basic(value)


def _basic(value: str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
