"""Saying what a whole-file write took away, where the writer may not know."""

import re

from loom_tools.text.diff import clip
from loom_tools.text.encoding import printable, text_of
from loom_tools.text.wording import counted

_MANY_LINES = 20
_ELLIPSIS = re.compile(r"\.\.\.|\u2026|^\W")
_STANDS_FOR_TEXT = re.compile(
    r"\b(?:rest of|remains? (?:the same|unchanged)|unchanged|omitted|same as before"
    r"|(?:existing|previous|remaining|other) (?:code|content|methods|functions|imports))\b",
    re.IGNORECASE,
)


def loss(before: bytes, after: bytes, encoding: str | None, *, was_read: bool) -> str | None:
    """What is gone, if it was unread, was most of the file, or gave way to a placeholder."""
    old_text = text_of(before, encoding)
    if old_text is None:
        return f"replaced {counted(len(before), 'byte')} of binary data"
    old, new = _lines(old_text), _lines(text_of(after, encoding) or "")
    kept = set(new)
    gone = sum(line not in kept for line in old if line)
    if not gone:
        return None
    said = f"replaced {counted(len(old), 'line')} with {len(new):,}"
    if len(new) < len(old) and (number := _placeholder(old, new)):
        quoted = printable(clip(new[number - 1]))
        return f"{said}, and line {number} ({quoted}) was written as it is, not filled in"
    if not was_read:
        return f"{said}, in a file that this server had not read"
    return said if gone >= _MANY_LINES and 2 * len(new) < len(old) else None


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.removesuffix("\n").split("\n")] if text else []


def _placeholder(old: list[str], new: list[str]) -> int | None:
    """The number of a new line such as `# ... rest of the code remains unchanged`."""
    known = set(old)
    for number, line in enumerate(new, 1):
        if line not in known and _ELLIPSIS.search(line) and _STANDS_FOR_TEXT.search(line):
            return number
    return None
