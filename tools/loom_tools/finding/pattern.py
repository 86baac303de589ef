"""A caller's regex, compiled for RE2 so that it keeps to its lines and knows every alphabet.

The pattern sees no BOM, and no CR of a CRLF unless it names one. Without `multiline`, a pattern
that holds a line feed is an error. With it, `^` and `$` still match at each line, and a leading
`(?-s)` keeps `.` within one.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from loom_tools.errors import ToolError

# RE2's own \w and \b know only ASCII, which would split "café" in two.
WORD = r"\pL\pM\pN\p{Pc}"
_NOT_WORD = r"\p{Pd}\p{Ps}\p{Pe}\p{Pi}\p{Pf}\p{Po}\pS\pZ\pC"
_IN_CLASS = {r"\w": WORD, r"\W": _NOT_WORD}
_ALONE = {r"\w": f"[{WORD}]", r"\W": f"[^{WORD}]"}
_IN_ONE_LINE = {r"\A": "^", r"\z": "$"}
_BEYOND_ASCII = r"\\p|\\x[89a-fA-F]|\\x\{0*(?:[89a-fA-F]\w|[1-9a-fA-F]\w\w)"
_LF = r"\n|\\(?:n|0?12|x0[aA]|x\{0*[aA]\})"
_CR = r"\\(?:r|0?15|x0[dD]|x\{0*[dD]\})"

_ESCAPE = r"\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\[0-7]{1,3}|\\."
TOKEN = rf"(?s)\\Q.*?(?:\\E|\Z)|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]])*\]|{_ESCAPE}|\{{[\d,]+\}}|."
"""One piece of RE2 syntax: a quotation, a class, an escape, a count or a character."""

_SET_LITERAL = "set literal=true"
_LOOK_AROUND = (
    "Look-around is not supported, because matching runs in linear time. Match the neighbouring "
    "text instead: foo(?=bar) as foobar, foo(?!d) as foo($|[^d]), (?<!a)b as (^|[^a])b."
)
_BACK_REFERENCE = (
    "A back-reference is not supported, because matching runs in linear time. Repeat the "
    r"group's pattern instead, as (\w+) \w+ for (\w+) \1, and check the hits."
)


class Match(Protocol):
    def start(self) -> int: ...

    def end(self) -> int: ...


class Pattern(NamedTuple):
    """A compiled search."""

    search: Callable[[bytes, int, int], Match | None]
    """The first match in UTF-8 text between two offsets. Anchors see the text beyond them."""
    wants_cr: bool
    """The pattern names a carriage return, so CRLF must reach it as it is."""
    caveat: str | None
    """What the caller should know before trusting the hits."""
    multiline: bool = False
    """A match may span lines, so a file must reach it whole."""
    beyond_ascii: bool = False
    """The pattern names characters that other encodings spell differently."""
    exact: bool = False
    """It matches only the ASCII that it spells, so bytes that do not decode cannot matter."""
    by_line: bool = False
    """Whether a line matches does not depend on what is read along with it."""


def compile_pattern(
    source: str,
    *,
    literal: bool = False,
    ignore_case: bool = False,
    multiline: bool = False,
    for_plain_text: str = _SET_LITERAL,
) -> Pattern:
    """Compile `source`, or raise a ToolError that says how to rewrite it."""
    if literal:
        tokens = [c if c.isalnum() or c == "\n" else rf"\x{{{ord(c):x}}}" for c in source]
    else:
        # First as typed, so that an error quotes the caller's text.
        _compile(source, ignore_case, for_plain_text=for_plain_text)
        tokens = re.findall(TOKEN, source)
    if not multiline and any(re.fullmatch(_LF, token) for token in tokens):
        raise ToolError(
            "The pattern holds a line break, but each line is matched alone. "
            "Search for one line of it, and set context to see the lines around. "
            "In content_search, multiline=true lets a match span lines."
        )
    wants_cr = names_cr(tokens)
    beyond_ascii = not source.isascii() or any(re.search(_BEYOND_ASCII, t) for t in tokens)
    exact = not beyond_ascii and (literal or not re.search(r"[.[\\]", source))
    tokens = _widen_boundaries(tokens)
    caveat = None
    if not source.isascii() and (r"\b" in tokens or r"\B" in tokens):
        caveat = r"here \b and \B know only ASCII letters; (^|\W) and (\W|$) know all"
    if not multiline:
        tokens = [_IN_ONE_LINE.get(token, token) for token in tokens]
    flags = "(?ms)" if multiline else "(?m)"
    regex = _compile(flags + "".join(map(widen, tokens)), ignore_case, multiline)
    by_line = not multiline and (literal or not re.search(r"\(\?[imsU]*-[isU]*m|\\C", source))
    return Pattern(regex.search, wants_cr, caveat, multiline, beyond_ascii, exact, by_line)


def forget_patterns() -> None:
    """Let go of the automata that RE2 keeps. A long search can grow one to tens of megabytes."""
    import re2

    re2.purge()


def names_cr(tokens: list[str]) -> bool:
    """Whether a pattern holds a carriage return, or any escape for one outside brackets."""
    return any("\r" in token or re.fullmatch(_CR, token) for token in tokens)


def widen(token: str) -> str:
    if token.startswith("["):
        return re.sub(r"\\.", lambda escape: _IN_CLASS.get(escape[0], escape[0]), token)
    return _ALONE.get(token, token)


def _widen_boundaries(tokens: list[str]) -> list[str]:
    r"""Turn a \b that opens or closes the pattern, beside a word character, into its neighbour.

    Only there can the neighbour be consumed without changing which lines match.
    """

    def is_word(token: str) -> bool:
        return token in (r"\w", "_") or token.isalnum()

    head, tail = [*tokens, "", "", ""][:3], ["", "", "", *tokens][-3:]
    tokens = list(tokens)
    if head[0] == r"\b" and is_word(head[1]) and not head[2].startswith(("?", "*", "{0")):
        tokens[0] = rf"(?:^|[^{WORD}\n])"
    if tail[2] == r"\b" and is_word(tail[0] if tail[1] == "+" else tail[1]):
        tokens[-1] = rf"(?:[^{WORD}\n]|$)"
    return tokens


def _compile(
    source: str, ignore_case: bool, multiline: bool = False, for_plain_text: str = _SET_LITERAL
) -> Any:
    flags = {"case_sensitive": not ignore_case, "never_nl": not multiline, "never_capture": True}
    return compile_re2(source.encode(errors="surrogatepass"), for_plain_text, **flags)


def compile_re2(source: bytes, for_plain_text: str, **flags: bool) -> Any:
    """An RE2 regex, or a ToolError. `for_plain_text` says how this tool takes text as it is."""
    import re2

    options = re2.Options()
    for name, value in {"log_errors": False, "max_mem": 64 << 20, **flags}.items():
        setattr(options, name, value)
    try:
        return re2.compile(source, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        advice = f"The syntax is RE2's. Escape special characters with \\, or {for_plain_text}."
        if re.match(r"invalid [\w ]+: \(\?<?[=!]", reason):
            advice = _LOOK_AROUND
        elif re.match(r"invalid [\w ]+: (\\[1-9kg]|\(\?P)$", reason):
            advice = _BACK_REFERENCE
        raise ToolError(f"Bad regex: {reason[:200]}. {advice}") from error
