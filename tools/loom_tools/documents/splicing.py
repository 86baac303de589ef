"""Positions in a document's text, and splices at them."""

import re
from collections.abc import Iterable

from loom_tools import ToolError
from loom_tools.text.characters import (
    NOT_UTF8,
    PASS_ENCODING,
    line_has_undecoded,
    mistaken_at,
)
from loom_tools.text.diff import Splice, apply
from loom_tools.text.line_ends import end_near

_SPACES = re.compile(r"[ \t]*")


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """The text with the splices made. Cuts may overlap, and those that start alike keep order."""
    conformed = []
    line_end, ending = 0, "\n"
    for start, end, new in sorted(splices, key=lambda splice: splice.start):
        if "\n" in new:
            if (before := max(start - 1, 0)) >= line_end:  # A long line is looked through once.
                line_end = text.find("\n", before) + 1 or len(text)
                ending = end_near(text, before) or "\n"
            new = new.replace("\n", ending)
        conformed.append(Splice(start, end, new))
    return apply(text, conformed)


def past(pattern: re.Pattern[str], text: str, position: int) -> int:
    """Where a match at `position` ends, or `position` if there is none."""
    match = pattern.match(text, position)
    return match.end() if match else position


def after_spaces(text: str, position: int) -> int:
    return past(_SPACES, text, position)


def before_spaces(text: str, position: int) -> int:
    while position and text[position - 1] in " \t":
        position -= 1
    return position


def starts_line(text: str, position: int) -> bool:
    """Whether only indentation comes before `position` on its line."""
    start = before_spaces(text, position)
    return not start or text[start - 1] == "\n"


def indent_at(text: str, position: int) -> str:
    """The indentation of the line that holds `position`."""
    start = text.rfind("\n", 0, position) + 1
    return text[start : after_spaces(text, start)]


def broken(name: str, title: str, problem: str, text: str, at: int) -> ToolError:
    """The error for a text that stops parsing at `at`. It names a cause that cannot be seen."""
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    advice = "Repair it with file_edit."
    if character := mistaken_at(text, at):
        problem += f". The character there is {character}"
    elif line_has_undecoded(text, at):
        problem += f". That line {NOT_UTF8}"
        advice = PASS_ENCODING
    return ToolError(
        f"{name} is not valid {title} at line {line}, column {column}: {problem}.",
        "parse_error",
        advice=advice,
    )
