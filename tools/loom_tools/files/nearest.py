"""Explaining a miss: the text most like what was asked for, and how it differs."""

import re
import unicodedata
from collections.abc import Iterator

from rapidfuzz import fuzz

from loom_tools.text.alignment import common_length
from loom_tools.text.diff import before_lines, clip
from loom_tools.text.encoding import has_undecoded, printable
from loom_tools.text.wording import counted

_FUZZY_REACH = 2 << 20
"""How far into a file to look for text that differs in more than white space."""
_COMPARED = 4000
_SHOWN = 12


def explain_miss(text: str, old: str, called: str) -> str:
    """What to tell a caller whose `old`, with LF line ends, is not in `text`. `called` names it."""
    text = text.replace("\r\n", "\n")
    advice = "Read the file again and copy the text exactly."
    if not old.isascii() and has_undecoded(text):
        advice = 'Some bytes of the file did not decode: pass encoding, such as "latin-1".'
    wanted = old.split("\n")
    windows = [_window(text, *candidate, len(wanted)) for candidate in _candidates(text, old)]
    if not windows:
        return f"Nothing in it is similar. {advice}"
    first, lines = max(
        windows, key=lambda window: fuzz.ratio(old[:_COMPARED], "\n".join(window[1])[:_COMPARED])
    )
    index = _first_difference(wanted, lines)
    if index == len(lines):
        index -= 1
        focus, difference = 0, f"is the last in the file, but {called} goes on"
    else:
        focus, found = _counterpart(wanted[index], lines[index], whole=0 < index < len(wanted) - 1)
        difference = _difference(wanted[index], found, lines[index], called)
    top = max(0, index - _SHOWN // 2)
    shown = "\n".join(
        f"{first + at}\t{clip(line, focus if at == index else 0)}"
        for at, line in enumerate(lines[top : top + _SHOWN], top)
    )
    return printable(f"The nearest text is:\n{shown}\nLine {first + index} {difference}. {advice}")


def _candidates(text: str, old: str) -> Iterator[tuple[int, int]]:
    """Places in `text`, each with the index of the line of `old` that it resembles."""
    words = old.split()[:200]
    if words and (match := re.search(r"\s*+".join(map(re.escape, words)), text)):
        yield match.start(), old.count("\n", 0, old.index(words[0]))
        return
    anchors = [(line.strip()[:64], index) for index, line in enumerate(old.split("\n"))]
    for anchor, index in sorted(anchors, key=lambda anchor: -len(anchor[0]))[:3]:
        found = anchor and fuzz.partial_ratio_alignment(
            anchor, text[:_FUZZY_REACH], processor=str.lower, score_cutoff=60
        )
        if found:
            yield (found.dest_start + found.dest_end) // 2, index


def _window(text: str, position: int, lines_before: int, count: int) -> tuple[int, list[str]]:
    """`count` lines around a position, and the number of the first."""
    first = max(0, text.count("\n", 0, position) - lines_before)
    start = before_lines(text, position, lines_before + 1)
    return first + 1, text[start:].split("\n", count)[:count]


def _first_difference(wanted: list[str], lines: list[str]) -> int:
    """A match may begin and end within a line, so its outer lines need only fit."""
    last = len(wanted) - 1
    for index, (want, line) in enumerate(zip(wanted, lines, strict=False)):
        if index == 0:
            fits = line.endswith(want) if last else want in line
        else:
            fits = line.startswith(want) if index == last else line == want
        if not fits:
            return index
    return len(lines)


def _counterpart(want: str, line: str, *, whole: bool) -> tuple[int, str]:
    """The part of `line` that `want` was meant to be, and where it starts."""
    if whole or want[:1].isspace():
        return 0, line
    found = fuzz.partial_ratio_alignment(want[:64], line[:_FUZZY_REACH], processor=str.lower)
    start = found.dest_start if found else 0
    return start, line[start:]


def _difference(want: str, found: str, line: str, called: str) -> str:
    indent, wanted_indent = _indent(line), _indent(want)
    if wanted_indent and indent != wanted_indent and line.lstrip().startswith(want.strip()):
        return f"is indented with {_blanks(indent)}, but {called} has {_blanks(wanted_indent)}"
    if want.strip() == line.strip():
        if want.lstrip() == line.lstrip():
            return f"is indented with {_blanks(indent)}, but {called} is not"
        ending, wanted_ending = (each[len(each.rstrip()) :] for each in (line, want))
        return f"ends with {_blanks(ending)}, but {called} has {_blanks(wanted_ending)} there"
    at = common_length(want, found)
    return f"has {_excerpt(found, at)} where {called} has {_excerpt(want, at)}"


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _blanks(blanks: str) -> str:
    names = {"\t": "tab", " ": "space"}
    counts = {blank: blanks.count(blank) for blank in dict.fromkeys(blanks)}
    described = [
        counted(count, names[blank]) if blank in names else f"{count} {blank!r}"
        for blank, count in counts.items()
    ]
    return " and ".join(described) or "no white space"


def _excerpt(line: str, at: int) -> str:
    """The text from a difference on, naming its first character if that is easy to mistake."""
    if at >= len(line):
        return "nothing more"
    character = printable(line[at])
    name = {"\t": "a tab", " ": "a space"}.get(character)
    if not character.isascii():
        name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    return repr(printable(line[at : at + 20])) + (f" (starting with {name})" if name else "")
