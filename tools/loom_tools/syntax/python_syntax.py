"""Syntax errors in Python, by Python's own compiler: tree-sitter lets bad indentation pass.

The project's Python may be newer than Loom's. So text that fails is tried again, with the syntax
of 3.12 to 3.15 respelled in older terms and everything else at its own line and column.
"""

import re
import warnings

from loom_tools.syntax.grammar import Language
from loom_tools.syntax.parsed_text import ParsedText
from loom_tools.syntax.tree import encodable, faults, select

_BRACKETS = r"\[(?:[^][]|" * 6 + r"\[\]" + r")*+\]" * 6
_GENERIC = re.compile(rf"(\b(?:def|class|type) +\w+ *)({_BRACKETS})(?= *[(:=])")
_ALIAS = re.compile(r"(?m)^([ \t]*type) (?= *\w+[ \\\n]*=)")
_LAZY = re.compile(r"(?m)^([ \t]*)lazy (?=import |from )")
_HANDLER = re.compile(r"(?m)^[ \t]*except[ *][\w., ]+:")
_PREFIX = r"(?i)\b(?:r?[ft]|[ft]r)[\"']"


def first_error(text: str, language: Language) -> tuple[int, int, str] | None:
    """Its line and column, from 1, and the compiler's reason. Nothing is run."""
    text = encodable(text.replace("\r\n", "\n"))
    if (error := compile_error(text)) is None:
        return None
    older = _older(text, language)
    return error if older == text else compile_error(older)


def compile_error(text: str) -> tuple[int, int, str] | None:
    if (at := text.find("\0")) >= 0:
        return text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at), "a NUL character"
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error.lineno or 1, max(error.offset or 1, 1), error.msg[:120]
    except (MemoryError, RecursionError):
        pass  # Too deep for this Python to judge.
    return None


def _older(text: str, language: Language) -> str:
    if re.search(_PREFIX, text):
        text = _without_interpolation(ParsedText(text, language))
    text = _GENERIC.sub(lambda found: found[1] + _blank(found[2]), text)
    text = _ALIAS.sub(r"\1.", text)
    text = _LAZY.sub(r"\1pass;", text)
    return _HANDLER.sub(lambda found: found[0].replace(",", "|"), text)


def _without_interpolation(source: ParsedText) -> str:
    """Each f-string and t-string that tree-sitter accepts becomes a plain string of blanks."""
    pieces, done = [], 0
    for node in select(source.root, {"kind": "string", "regex": f"^{_PREFIX}"}):
        start, end = source.span(node)
        if start >= done and not faults(node) and _is_closed(source.text[start:end]):
            pieces += [source.text[done:start], '"', _blank(source.text[start + 1 : end - 1]), '"']
            done = end
    return "".join([*pieces, source.text[done:]])


def _is_closed(literal: str) -> bool:
    """tree-sitter can carry a string that lacks its quote on to one on a later line."""
    return literal.endswith(('"""', "'''")) or not re.match(r"[^{\n]*(?<!\\)\n", literal)


def _blank(text: str) -> str:
    return re.sub(".", " ", text).replace("\n", "\\\n")
