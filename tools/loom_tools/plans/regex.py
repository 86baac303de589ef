"""Regex replacement on RE2, which cannot backtrack, for text with any letters and line ends."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from loom_tools import ToolError
from loom_tools.files.matching import MATCH_LIMIT, conformed
from loom_tools.finding.pattern import TOKEN, WORD, compile_re2, names_cr, widen
from loom_tools.text.diff import Splice
from loom_tools.workspace.changeset.staging import FILE_LIMIT, require_size

_FLAGS = re.compile(r"(?:\(\?[imsU-]+\))*")
_REFERENCE = re.compile(r"\\(?:([0-9]{1,2})|g<(\w{1,80})>|([nrt\\]))")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}
_ANCHORS = {r"\A": r"\A", r"\z": r"\z"}


class Substitution:
    r"""A pattern and its template. `^` and `$` match at each line, and `\n` matches CRLF.

    RE2's `\b` knows only ASCII, and would find `caf` in `café`. So one that opens or closes the
    pattern is tested here. The pattern proper becomes group 1, which leaves room after it.
    """

    def __init__(self, pattern: str, template: str) -> None:
        typed = _compile(pattern)  # First as typed, so that an error quotes the caller's text.
        self._template = list(_parts(template, typed))
        body = pattern[flags.end() :] if (flags := _FLAGS.match(pattern)) else pattern
        tokens = re.findall(TOKEN, body)
        self._wants_cr = names_cr(tokens)
        depths = accumulate((token == "(") - (token == ")") for token in tokens)
        whole = len(tokens) > 1 and ("|", 0) not in zip(tokens, depths, strict=True)
        self._opens = whole and tokens[0] == r"\b" and tokens[1][0] not in "*+?{"
        self._closes = whole and tokens[-1] == r"\b"
        tokens = tokens[self._opens : len(tokens) - self._closes]
        self.has_narrow_boundary = r"\b" in tokens or r"\B" in tokens
        if tokens and tokens[-1].startswith(r"\Q") and not tokens[-1].endswith(r"\E"):
            tokens[-1] += r"\E"
        inner = "".join(_ANCHORS.get(token) or widen(token) for token in tokens)
        # Either side may be the word. Whichever of these matches, `_matches` has the last say.
        after = rf"(?:\b|[^{WORD}]|\z)" if self._closes else ""
        self._regex = _compile(f"(?m){pattern.removesuffix(body)}({inner}){after}")

    def splices(self, text: str, name: str) -> list[Splice]:
        flat = text if self._wants_cr else text.replace("\r\n", "\n")
        # Where in `flat` a CR was dropped.
        pairs = re.finditer("\r\n", text) if len(flat) < len(text) else ()
        dropped = [pair.start() - count for count, pair in enumerate(pairs)]
        data = flat.encode(errors="surrogatepass")
        splices: list[Splice] = []
        counted = stop = size = 0
        for match in self._matches(data):
            first = stop + len(_decoded(data[counted : match.start(1)]))
            stop, counted = first + len(_decoded(match[1])), match.end(1)
            start, end = (at + bisect_left(dropped, at) for at in (first, stop))
            new = "".join(
                part if isinstance(part, str) else _decoded(match[part + 1] or b"")
                for part in self._template
            )
            splices.append(Splice(start, end, new))
            if (size := size + len(new)) > FILE_LIMIT:
                require_size(size, f"The new content of {name}")
            if len(splices) > MATCH_LIMIT:
                raise ToolError(
                    f"old matches more than {MATCH_LIMIT:,} times in {name}, the limit for one "
                    "edit. Narrow it, or use shell with a tool that streams.",
                    "too_large",
                )
        return splices if self._wants_cr else list(conformed(text, splices))

    def _matches(self, data: bytes) -> Iterator[Any]:
        position = 0
        while position <= len(data) and (match := self._regex.search(data, position)):
            start, end = match.span(1)
            if start == len(data) and data.endswith(b"\n"):
                return  # No line follows the last line end.
            fits = (not self._opens or _is_boundary(data, start)) and (
                not self._closes or _is_boundary(data, end)
            )
            if fits:
                yield match
            position = max(end, start + 1) if fits else start + 1
            while position < len(data) and data[position] & 0xC0 == 0x80:  # within a character
                position += 1


def _is_boundary(data: bytes, at: int) -> bool:
    from unicodedata import category

    before = data[max(0, at - 4) : at].decode(errors="ignore")[-1:] or " "
    after = data[at : at + 4].decode(errors="ignore")[:1] or " "
    words = [category(c)[0] in "LMN" or category(c) == "Pc" for c in (before, after)]
    return words[0] != words[1]


def _parts(template: str, regex: Any) -> Iterator[str | int]:
    """A template as text and group numbers."""
    position = 0
    for reference in _REFERENCE.finditer(template):
        yield template[position : reference.start()]
        position = reference.end()
        if reference[3]:
            yield _ESCAPES[reference[3]]
            continue
        key = reference[1] or reference[2]
        group = int(key) if key.isdecimal() else regex.groupindex.get(key.encode())
        if group is None or group > regex.groups:
            raise ToolError(
                f"new refers to {reference[0]}, but old has no such group. "
                r"Write \\ for a backslash, and \g<1>0 for a group before a digit."
            )
        yield group
    yield template[position:]


def _decoded(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError as error:
        raise ToolError(r"old matches a part of a character. Write . for \C.") from error


def _compile(source: str) -> Any:
    return compile_re2(source.encode(), "leave out regex")
