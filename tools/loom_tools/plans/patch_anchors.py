"""The parts of a file that the text after a hunk's `@@` names.

Indentation tells where a block ends, so this needs no grammar and works in any language.
"""

import re
from bisect import bisect_left
from itertools import accumulate, pairwise
from typing import NamedTuple

_HEADING = re.compile(r"(#{1,6}) ")
_SECTION = re.compile(r"\[+[^\[\],]+\]+\s*$")
_BRACKETS = (")", "]", "{", "}", "</")
_ASIDES = ("#", "//", "/*", "*", "@")
"""How comments, directives and decorators start."""
GIT_DEFINITION = re.compile(r"[A-Za-z_$]")
"""What starts a line that git may print after `@@`, unless it is told the file's language."""
_CLOSING_WORD_OR_LABEL = re.compile(r"(?:end|fi|done|esac|where)\b(?! *[=:(])|\w+:$")


class Scope(NamedTuple):
    anchor: int
    """The index of the line that was named."""
    stop: int
    is_block: bool
    """False for a line that opens nothing, whose scope is all that follows it."""


class Scopes:
    """Scopes in the order of their anchors. They may nest and overlap."""

    def __init__(self, scopes: list[Scope]) -> None:
        self.all = scopes
        self._anchors = [scope.anchor for scope in scopes]
        self._stops = list(accumulate((scope.stop for scope in scopes), max, initial=-1))

    def stop_of(self, line: int) -> int:
        """The furthest end of the scopes that open before this line, or -1."""
        return self._stops[bisect_left(self._anchors, line)]

    def hold(self, at: int, stop: int) -> bool:
        """Whether these lines start in a scope or right after it, or include its anchor."""
        return at <= self.stop_of(stop)


def scopes_of(lines: list[str], anchors: tuple[str, ...], *, markdown: bool) -> Scopes:
    """Where the last anchor stands, each anchor being looked for within the one before it."""
    scopes = Scopes([Scope(-1, len(lines), True)])
    for anchor in anchors:
        scopes = Scopes(_named(lines, anchor, scopes, markdown))
        if not scopes.all:
            break
    return scopes


def hinted(lines: list[str], hint: str, definition: re.Pattern[str]) -> list[Scope]:
    """Where git would print this hint: it names the nearest definition above, ended or not."""
    starts = [at for at, line in enumerate(lines) if definition.match(line)]
    spans = pairwise([*starts, len(lines)])
    return [Scope(at, stop, True) for at, stop in spans if is_hint(hint, lines[at])]


def is_hint(hint: str, line: str) -> bool:
    """Whether `hint` is this line as git prints it, cut to 80 bytes."""
    printed = line.strip().encode(errors="replace")[:80] if hint in line else b""
    return hint == printed.decode(errors="ignore").rstrip()


def _named(lines: list[str], anchor: str, outer: Scopes, markdown: bool) -> list[Scope]:
    """Whole lines come first, then blocks whose first line has the words, then any such line."""
    words = anchor.removesuffix("...").strip()
    holding = [at for at, line in enumerate(lines) if words in line and at < outer.stop_of(at)]
    found = [at for at in holding if lines[at].lstrip("\ufeff").strip() == anchor]
    exact = bool(found)
    if not exact:
        whole_words = re.compile(rf"(?:(?<!\w)|(?=\W)){re.escape(words)}(?:(?!\w)|(?<=\W))")
        found = [at for at in holding if whole_words.search(lines[at])]
    scopes = []
    for at in found:
        stop = _section_end(lines, at, markdown) or _block_end(lines, at)
        scopes.append(Scope(at, min(stop or len(lines), outer.stop_of(at)), stop is not None))
    return scopes if exact else [scope for scope in scopes if scope.is_block] or scopes


def _section_end(lines: list[str], at: int, markdown: bool) -> int | None:
    """Where the text under a Markdown heading or a `[section]` ends. None for another line."""
    first, rest = lines[at].lstrip("\ufeff"), range(at + 1, len(lines))
    if not markdown:
        if not _SECTION.match(first):
            return None
        return next((index for index in rest if _SECTION.match(lines[index])), len(lines))
    if not (own := _HEADING.match(first)):
        return None
    fenced = False
    for index in rest:
        fenced ^= lines[index].startswith(("```", "~~~"))
        if not fenced and (other := _HEADING.match(lines[index])) and other[1] <= own[1]:
            return index
    return len(lines)


def _block_end(lines: list[str], at: int) -> int | None:
    """Where the block that this line opens ends. None if nothing is indented under it."""
    depth, opener = _depth(lines[at]), lines[at].lstrip("\ufeff").strip()
    opened = False
    for index in range(at + 1, len(lines)):
        text = lines[index].strip()
        if not text:
            continue
        if _depth(lines[index]) > depth:
            opened = True
        elif not _goes_on(opener, text, opened):
            return index if opened else None
    return len(lines) if opened else None


def _goes_on(opener: str, text: str, opened: bool) -> bool:
    """Whether a line leaves a block open, though it is indented no more than the first."""
    if text[0] == opener[:1] and not text[0].isalpha():
        return False
    if text.startswith(_BRACKETS):
        return opened or text[0] == "{"
    if text.startswith(_ASIDES):
        return not text.endswith("{")
    # Beside a line that ends in a colon, as in YAML, a label is the next key.
    return not opener.endswith(":") and bool(_CLOSING_WORD_OR_LABEL.match(text))


def _depth(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())
