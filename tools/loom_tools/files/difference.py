"""A short account of how two versions of a whole file differ."""

from itertools import accumulate

from loom_tools import diff
from loom_tools.text import Encoding

_LIMIT = 8 << 20


def difference(name: str, old: bytes, new: bytes) -> str:
    """A bounded unified diff, or one line where that would not help. Empty if they are equal."""
    if old == new:
        return ""
    sizes = f"{len(old):,} bytes before, {len(new):,} after"
    if max(len(old), len(new)) > _LIMIT:
        return f"{name} is too large to compare: {sizes}\n"
    before, after = _text(old), _text(new)
    if before is None or after is None:
        return f"{name} is binary: {sizes}\n"
    if before.replace("\r\n", "\n") == after.replace("\r\n", "\n"):
        return f"{name} differs only in line ends, encoding or BOM: {sizes}\n"
    old_lines, new_lines = before.splitlines(keepends=True), after.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, old_lines))]
    splices = [
        diff.Splice(starts[old_start], starts[old_stop], "".join(new_lines[start:stop]))
        for equal, old_start, old_stop, start, stop in diff.align(old_lines, new_lines)
        if not equal
    ]
    shown, complete = diff.unified(name, before, splices)
    return shown if complete else f"{shown}… cut after {diff.MAX_LINES} lines\n"


def _text(data: bytes) -> str | None:
    encoding = Encoding.of(data)
    return None if encoding.is_binary(data) else encoding.decode(data[len(encoding.bom) :])
