"""Errors for a text that does not parse, which name the cause where the parser does not."""

import re
from collections.abc import Iterator

from loom_tools import ErrorKind, ToolError
from loom_tools.documents.yaml.source import line_and_column
from loom_tools.documents.yaml.templates import tag_in
from loom_tools.text.characters import ODD_SPACES, named

ANCHOR_NAME = "Loom reads only anchor names made of ASCII letters, digits, - and _"
MISPLACED_SPACE = re.compile(
    rf"(?:^[ \t]*+(?:- ++)*+-?|:[ ]*+)([{ODD_SPACES}])|([{ODD_SPACES}])(?=[:#]|[ \t]*+$)"
)
"""An odd space where YAML needs a real one, or at the edge of a key or a value."""
_INDENTING_TAB = re.compile(r"[ -]*+\t")
_WIDE_COLON = re.compile(r"[ ]*+[\w.-]++\uff1a(?!.*:(?: |$))")
_LINE = re.compile(r"[^\r\n]*")
_LINES_ABOVE = 2
_LONGEST_LINE = 2000


def error_at(
    text: str, name: str, at: int, problem: str, kind: ErrorKind = "parse_error", advice: str = ""
) -> ToolError:
    line, column = line_and_column(text, at)
    usual = "Repair it" if kind == "parse_error" else "Use file_read, and change it"
    message = f"{name}, line {line}, column {column}: {problem}."
    return ToolError(message, kind, advice=advice or f"{usual} with file_edit.")


def template_error(text: str, name: str, at: int) -> ToolError:
    tag = _line(text, at)[:40].rstrip()
    problem = f"`{tag}` is template syntax, so the file is YAML only once it is rendered"
    advice = "Use file_read and file_edit. If the tag is meant as text, put it in quotes."
    error = error_at(text, name, at, problem, advice=advice)
    error.facts = {"may_be_meant": "templates" in name.split("/")}  # Helm keeps them there.
    return error


def explained(text: str, name: str, at: int, context: int | None, problem: str) -> ToolError:
    """The error for a parser's `problem`, which it may notice some lines after the cause."""
    lines = [(start, _line(text, start)) for start in _suspects(text, at, context)]
    for start, line in lines:
        if (tag := tag_in(line)) is not None:
            return template_error(text, name, start + tag)
    start, line = lines[0]
    if (tab := _INDENTING_TAB.match(line)) and at < start + tab.end():
        problem = f"this is {named(chr(9))}, and YAML is indented only with spaces"
        return error_at(text, name, start + tab.end() - 1, problem)
    for start, line in lines:
        if not line.lstrip(" ").startswith("#") and (odd := MISPLACED_SPACE.search(line)):
            position = start + odd.end() - 1
            cause = f"{named(text[position])} is no space to YAML"
            where = line_and_column(text, at)[0]
            return error_at(text, name, position, f"{cause}, and line {where} fails: {problem}")
        if wide := _WIDE_COLON.match(line):
            problem = f"this key ends with {named(wide[0][-1])}, where YAML needs `: `"
            return error_at(text, name, start + wide.end() - 1, problem)
    return error_at(text, name, at, problem)


def _suspects(text: str, at: int, context: int | None) -> Iterator[int]:
    """The starts of the error's line, a few filled lines above, and that of its context."""
    yield (start := _line_start(text, at))
    for _ in range(_LINES_ABOVE):
        yield (start := _line_start(text, len(text[:start].rstrip(" \t\r\n"))))
    if context is not None:
        yield _line_start(text, context)


def _line_start(text: str, at: int) -> int:
    return max(text.rfind("\n", 0, at), text.rfind("\r", 0, at)) + 1


def _line(text: str, start: int) -> str:
    match = _LINE.match(text, start, start + _LONGEST_LINE)
    return match[0] if match else ""
