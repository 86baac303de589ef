"""The code in files that also hold markup: Vue, Svelte and PHP.

Markup becomes spaces, so the code keeps its offsets and lines.

References and patterns also reach the expressions in the markup of Vue and Svelte.
"""

import re
from collections.abc import Iterable, Iterator

from loom_tools.syntax.grammar import Parts

Piece = tuple[int, str]
"""An offset, and what stands there. It is the file's own text, apart from delimiters."""

_STRING = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\])*+`"""
_BLOCK = (
    r"<!--.*?(?:-->|\Z)"
    r"""|<(?P<tag>script|style)(?=[\s>])(?P<attributes>(?:"[^"]*+"|'[^']*+'|[^<>"'])*+)"""
    r"(?:(?<=/)>|>(?P<body>.*?)(?:</(?P=tag)\s*>|\Z))"
    r"|<(?P<component>[A-Z][\w.]*)"
)
_VUE = re.compile(
    rf"{_BLOCK}|\{{\{{(?P<shown>(?:(?!\{{\{{).)*?)\}}\}}"
    r"""|(?<=[\s(])(?P<directive>v-|[:@#])[\w.:\[\]-]*+=(?P<value>"[^"]*+"|'[^']*+')""",
    re.DOTALL,
)
_SVELTE = re.compile(
    rf"{_BLOCK}|(?P<brace>\{{)|(?<=\s)(?:use|transition|in|out|animate):(?P<action>[\w.]+)"
    r"|(?<=\s)(?:bind|class|style):(?P<shorthand>\w+)(?=[\s/>])",
    re.DOTALL,
)
_SVELTE_KEYWORD = re.compile(r"\s*(?::else\s+if\b|[#:@]\w+|/\w+(?=\s*\})|\.\.\.)?")
_BRACES = re.compile(rf"//[^\n]*|/\*.*?(?:\*/|\Z)|{_STRING}|[{{}}]", re.DOTALL)
_DATA = re.compile(r"""(?<!\S)type=(?!["']?(?:module|\w+/(?:java|type)script))""")
_OTHER_LANGUAGE = re.compile(r"""(?<!\S)lang=(?!["']?(?:[jt]sx?|typescript|javascript)\b)""")
_STYLE_BINDING = re.compile(r"""(?<=v-bind\()["']?([\w.$]+)""")
_PHP = re.compile(
    r"<\?(?:php\b|=|(?=\s))((?:"
    r"""<<<[ \t]*["']?(\w+).*?(?:\n[ \t]*\2\b|\Z)|/\*.*?(?:\*/|\Z)|(?://|#(?!\[))(?:(?!\?>)[^\n])*+"""
    rf"|{_STRING}|(?!\?>).)*+)(\?>)?",
    re.DOTALL | re.IGNORECASE,
)


def vue(text: str) -> Parts:
    scripts: list[Piece] = []
    expressions: list[Piece] = []
    for found in _VUE.finditer(text):
        if found["shown"]:
            expressions.append((found.start(), f";({found['shown']});"))
        elif found["value"]:  # A handler may be several statements.
            form = ";{%s}" if found[0].startswith(("@", "v-on:")) else ";(%s)"
            expressions.append((found.start("value") - 1, form % found["value"][1:-1]))
        else:
            scripts += _script(found)
            expressions += _names(found)
    return Parts(_placed(text, scripts), _placed(text, expressions))


def svelte(text: str) -> Parts:
    scripts: list[Piece] = []
    expressions: list[Piece] = []
    at = 0
    while found := _SVELTE.search(text, at):
        at = found.end()
        if not found["brace"]:
            scripts += _script(found)
            expressions += _names(found)
            continue
        keyword = _SVELTE_KEYWORD.match(text, at)
        assert keyword  # It may be empty.
        start = keyword.end()
        at = _closing_brace(text, start)
        if text.endswith("={", 0, start):  # An attribute's value may be an object.
            expressions.append((start - 2, f";({text[start:at]})"))
        else:
            expressions.append((found.start(), ";"))
            expressions.append((start, text[start:at]))
    return Parts(_placed(text, scripts), _placed(text, expressions))


def php(text: str) -> Parts:
    """The grammar reads only what is between the tags. A closing tag also ends a statement."""
    pieces = []
    for found in _PHP.finditer(text):
        unended = found[3] and not found[1].rstrip().endswith((";", ":", "{", "}"))
        pieces.append((found.start(1), found[1] + (";" if unended else "")))
    return Parts(_placed(text, pieces))


def _script(found: re.Match[str]) -> Iterator[Piece]:
    """One in another language becomes a syntax error, so that answers name the file as unread."""
    if found["tag"] == "script" and found["body"] and not _DATA.search(found["attributes"]):
        unread = _OTHER_LANGUAGE.search(found["attributes"])
        yield found.start("body"), ")" if unread else found["body"]


def _names(found: re.Match[str]) -> Iterator[Piece]:
    """Those that markup uses outside an expression, such as a component's."""
    for group in ("component", "action", "shorthand"):
        if name := found.groupdict().get(group):
            yield found.start(group) - 1, f";{name}"
    if found["tag"] == "style" and found["body"]:
        for bound in _STYLE_BINDING.finditer(found.string, *found.span("body")):
            yield bound.start(1) - 1, f";{bound[1]}"


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for token in _BRACES.finditer(text, start):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return token.start()
    return len(text)


def _placed(text: str, pieces: Iterable[Piece]) -> str:
    """The pieces at their offsets, among spaces and the line ends of `text`."""
    parts, done = [], 0
    for at, piece in pieces:
        parts += [blank(text[done:at]), piece[max(0, done - at) :]]
        done = at + len(piece)
    return "".join([*parts, blank(text[done:])])


def blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
