"""A short account of how two versions of a whole file differ."""

from loom_tools.text import diff
from loom_tools.text.alignment import differing
from loom_tools.text.encoding import Encoding

_LIMIT = 8 << 20
"""The most characters that are compared line by line. Long equal parts do not count."""


def difference(name: str, old: bytes, new: bytes) -> str:
    """A bounded unified diff, or one line where that would not help. Empty if they are equal."""
    if old == new:
        return ""
    sizes = f"{len(old):,} bytes before, {len(new):,} after"
    before, after = text_of(old), text_of(new)
    if before is None or after is None:
        return f"{name} is binary: {sizes}\n"
    if before.replace("\r\n", "\n") == after.replace("\r\n", "\n"):
        return f"{name} differs only in line ends, encoding or BOM: {sizes}\n"
    if max(len(before), len(after)) > _LIMIT and any(
        max(part.old_stop - part.old_start, part.stop - part.start) > _LIMIT
        for part in differing(before, after)
    ):
        return f"{name} has changes too large to compare: {sizes}\n"
    shown, complete = diff.unified(name, before, diff.between(before, after))
    return shown if complete else f"{shown}… cut after {diff.MAX_LINES} lines\n"


def text_of(data: bytes) -> str | None:
    """A file's text without its BOM, or None for a binary file."""
    encoding = Encoding.of(data)
    return None if encoding.is_binary(data) else encoding.decode(data[len(encoding.bom) :])
