"""The `type` action."""

import html
import re
from typing import Any

from loom_tools import Context
from loom_tools.code.inquiry import Inquiry, is_scoped
from loom_tools.code.meaning import Query, one_meaning
from loom_tools.code.places import Elsewhere, Place
from loom_tools.text.encoding import printable

_FENCE = re.compile(r"\s*(`{3,})[^\n]*\n(.*?)\n\1", re.DOTALL)
_RULE = re.compile(r"(?m)^(?:-{3,}|_{3,}) *$")
_ESCAPE = re.compile(r"\\(?=[!-/:-@[-`{-~])")
_BLANK_LINE = re.compile(r"\n\s*\n")
_LONGEST_TYPE = 1500
_LONGEST_SUMMARY = 300
_MOST_DECLARATIONS = 5


def type_of(ctx: Context, query: Query) -> str:
    inquiry = Inquiry(ctx)
    meaning = one_meaning(inquiry, query)
    place = meaning.places[0]
    query.files.unparsed.clear()  # They matter only if the name is missing.
    if is_scoped(ctx):
        why = "Types are not inferred within a scope, as they may tell of other files."
    elif any(isinstance(each, Elsewhere) and not each.shown for each in meaning.definitions):
        why = "It comes from a file that a deny rule hides."
    elif said := described(inquiry, place):
        inquiry.note_resolved()
        return f"{place.file}:{place.line}\n{said}"
    else:
        why = f"{', '.join(inquiry.servers)} gave no type for it." if inquiry.servers else ""
    inquiry.note_syntactic(why, "syntactic: this is only what is written")
    defined = [each for each in meaning.definitions if isinstance(each, Place)]
    rows = [
        f"{each.file}:{each.line}:{each.defines.signature}" if each.defines else str(each)
        for each in defined[:_MOST_DECLARATIONS] or [place]
    ]
    return "\n".join([f"The type of {query.word} was not inferred.", *rows])


def described(inquiry: Inquiry, place: Place) -> str:
    """The type or signature at a place, and the first paragraph of its documentation."""
    [result] = inquiry.about([place], "hover")
    text = _markdown(result["contents"]).replace("\r\n", "\n") if result else ""
    code = []
    while fence := _FENCE.match(text):
        code.append(fence[2])
        text = text[fence.end() :]
    prose = html.unescape(_ESCAPE.sub("", _RULE.sub("", text)))
    if not code:  # Some servers give the type in prose.
        lines = (line.strip().removeprefix("### ") for line in prose.split("\n"))
        return _cut("\n".join(line for line in lines if line and line[:3] != "```"), _LONGEST_TYPE)
    paragraphs = [" ".join(each.split()) for each in _BLANK_LINE.split(prose) if each.strip()]
    signature = _cut(_unfolded("\n".join(code)), _LONGEST_TYPE)
    return "\n".join([signature, *(_cut(each, _LONGEST_SUMMARY) for each in paragraphs[:1])])


def _markdown(contents: Any) -> str:
    """A hover's contents, in any of the protocol's four forms."""
    match contents:
        case list():
            return "\n\n".join(map(_markdown, contents))
        case {"language": language, "value": value}:
            return f"```{language}\n{value}\n```"
        case {"value": value}:
            return str(value)
    return str(contents or "")


def _unfolded(code: str) -> str:
    """Parameters that had a line each, on one line."""
    return re.sub(r"(?<=\()\n\s+|,?\n(?=\))", "", re.sub(r",\n +", ", ", code))


def _cut(text: str, most: int) -> str:
    return printable(text[:most] + "…" * (len(text) > most))
