"""Hiding from the C parser what it rejects or misreads in valid YAML 1.2.

A mask takes the place of one character, so every position is also that of the original text.
"""

import re
from bisect import bisect
from collections.abc import Sequence

# What only YAML 1.1 takes for the end of a line.
_OLD_BREAKS = "\x85\u2028\u2029"
# The parser accepts these, and gives wrong data: it reads `[?x]` as `[{x: null}]`.
_MISREAD = re.compile(rf"[{_OLD_BREAKS}]|\?(?<![^\s\[{{,]\?)[^\s,\[\]{{}}]")
# A `:` or `?` that is part of a word, but not one in a directive or a tag.
_MARK = re.compile(
    rf"""^%.*|(?<![^\s\[{{,])!\S*
    |(?P<mark>(?<!["'\]}}]):(?=[^\s,\[\]{{}}])|(?<=[^\s\[{{,])\?|\?(?=[^\s,\[\]{{}}])
    |[{_OLD_BREAKS}])""",
    re.MULTILINE | re.VERBOSE,
)
_TABS_BEFORE_NOTHING = re.compile(r"(?<![^\r\n]) *+\t[ \t]*+(?=[#\r\n]|\Z)")


def is_misread(text: str) -> bool:
    """Whether the text needs its masks even though the parser might take it without them."""
    return _MISREAD.search(text) is not None


def masked(text: str) -> tuple[str, dict[int, str]]:
    """The text with masks, as for `[80:80, http://a?b]`, and the table that takes them off."""
    present = set(text)
    unused = (chr(code) for code in range(0x10FFFD, 0xF0000, -1) if chr(code) not in present)
    masks = dict(zip(f":?{_OLD_BREAKS}", unused, strict=False))
    hidden = _MARK.sub(lambda match: masks.get(match["mark"], match[0]), text)
    return hidden, {ord(mask): mark for mark, mask in masks.items()}


def without_idle_tabs(text: str, blocks: Sequence[tuple[int, int]] = ()) -> str:
    """The text with spaces for the tabs on blank lines and before comments that start a line.

    Those in `blocks`, the spans of block scalars in order, are content and stay.
    """

    def spaces(match: re.Match[str]) -> str:
        before = bisect(blocks, (match.start(), 0))
        inside = before and match.start() < blocks[before - 1][1]
        return match[0] if inside else " " * len(match[0])

    return _TABS_BEFORE_NOTHING.sub(spaces, text)
