"""Giving new text the line ends of the text that it replaces."""

import re

_END = re.compile("(\r?\n)")


def end_near(text: str, position: int) -> str | None:
    """How the line at `position` ends, else the line before it. None if no line has an end."""
    index = text.find("\n", position)
    if index < 0:
        index = text.rfind("\n")
    if index < 0:
        return None
    return "\r\n" if text[index - 1 : index] == "\r" else "\n"


def conform(new: str, old: str, default: str | None = None) -> str:
    """`new`, with the line ends of `old`, or with `default` if `old` has none.

    Where `old` mixes them, lines that survive keep their own, and so do lines changed in place.
    Added lines take the commoner kind.
    """
    total, crlf = old.count("\n"), old.count("\r\n")
    usual = default if not total else "\r\n" if 2 * crlf > total else "\n"
    if usual is None:
        return new
    flat = new.replace("\r\n", "\n")
    if crlf in (0, total):
        return flat.replace("\n", usual)

    from loom_tools.text.alignment import align

    parts = _END.split(old)
    old_lines, old_ends = parts[::2], [*parts[1::2], usual]
    lines = flat.split("\n")
    ends = [usual] * len(lines)
    for _, old_start, old_stop, start, stop in align(old_lines, lines):
        shared = min(old_stop - old_start, stop - start)
        ends[start : start + shared] = old_ends[old_start : old_start + shared]
    ends[-1] = ""
    return "".join(line + end for line, end in zip(lines, ends, strict=True))
