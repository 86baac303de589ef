"""What a scalar's text means, and how to spell a value so that every reader agrees on it.

A date that replaces an unquoted date stays unquoted.
"""

import json
import math
import re
from typing import Any

from loom_tools import ToolError
from loom_tools.documents.values import Spelled, SpelledInt, type_of

STANDARD = "tag:yaml.org,2002:"

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{
        sign + word: float(sign + "inf")
        for sign in ("", "+", "-")
        for word in (".inf", ".Inf", ".INF")
    },
}
_NUMBER = re.compile(
    r"[-+]?(?:(?P<decimal>[0-9][0-9_]*+)|(?P<based>0x[0-9a-fA-F_]++|0o[0-7_]++|0b[01_]++)"
    r"|(?:[0-9][0-9_]*+(?:\.[0-9_]*+)?|\.[0-9][0-9_]*+)(?:[eE][-+]?[0-9]++)?)"
)
# What only YAML 1.1 takes for something other than a string.
_OLD_TYPES = re.compile(
    r"(?i:y|n|yes|no|on|off)|<<|=|[-+]?(?:\.?_[0-9_]*|\.)"
    r"|[-+]?[0-9][0-9_]*+(?::[0-5]?[0-9])++(?:\.[0-9_]*)?"
    r"|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[Tt ] *[0-9]{1,2}:.*)?"
)
DATE = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[Tt ][0-9]{1,2}:[0-9:.]*[0-9](?:Z| ?[-+][0-9:]*[0-9])?)?"
)
_SYNTAX = re.compile(r"""^(?:[ ,\[\]{}#&*!|>'"%@`]|[-?:](?: |$)|---|\.\.\.)|: | #|[ :]$|\t""")
_FLOW_SYNTAX = re.compile(r"[,\[\]{}:?]")
_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_NEEDS_ESCAPE = re.compile(f"[{_UNPRINTABLE}]")
_ESCAPED = re.compile(f'[{_UNPRINTABLE}\t\n"\\\\]')
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "\\": r"\\"}


def resolve(text: str, style: str, tag: str | None) -> Any:
    """The value of a scalar. A tag that JSON has no type for leaves the value as it is written."""
    if tag is None:
        return text if style else _plain(text)
    if tag in ("!", STANDARD + "str", STANDARD + "binary"):
        return text
    if tag in (STANDARD + "int", STANDARD + "bool", STANDARD + "null"):
        return _plain(text)
    if tag == STANDARD + "float":
        value = _plain(text)
        return float(value) if type_of(value) is int and value.bit_length() < 1024 else value
    return text if style else _plain(text)


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if not number:
        return text
    digits = text.replace("_", "")
    try:
        if not (number["decimal"] or number["based"]):
            return Spelled.read(text)
        value = int(digits, 0 if number["based"] else 10)
        return value if str(value) == text else SpelledInt.of(value, text)
    except ValueError:
        return text


def can_be_plain(text: str, flow: bool) -> bool:
    return not (
        "\n" in text
        or _SYNTAX.search(text)
        or _NEEDS_ESCAPE.search(text)
        or (flow and _FLOW_SYNTAX.search(text))
        or text in _WORDS
        or _NUMBER.fullmatch(text)
        or _OLD_TYPES.fullmatch(text)
    )


def can_be_block(text: str) -> bool:
    """Whether `|` or `|-` holds this text with no indentation indicator."""
    return (
        bool(text.lstrip("\n")[:1].strip())
        and not text.endswith("\n\n")
        and not _NEEDS_ESCAPE.search(text)
    )


def quoted(text: str, quote: str) -> str:
    if quote == "'" and "\n" not in text and not _NEEDS_ESCAPE.search(text):
        return "'" + text.replace("'", "''") + "'"
    return '"' + _ESCAPED.sub(lambda m: _ESCAPES.get(m[0]) or f"\\u{ord(m[0]):04x}", text) + '"'


def spelled(value: Any) -> str:
    """A null, a boolean or a number."""
    if value is None or isinstance(value, int):
        return json.dumps(value)
    if isinstance(value, Spelled) and "e" not in value.text.lower():
        return value.text
    if not isinstance(value, float):
        raise ToolError(f"YAML cannot hold a {type(value).__name__} here. Send it as a string.")
    if not math.isfinite(value):
        return repr(value).replace("inf", ".inf").replace("nan", ".nan")
    # YAML 1.1 reads an exponent only after a decimal point.
    text = repr(value)
    return text if "." in text else text.replace("e", ".0e")
