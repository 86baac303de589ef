"""Text without what a formatter changes.

That is whitespace, Python's indentation included. In source code it is also the kind of quote and a
comma before a closing bracket, and in Python the parentheses and string splits that wrap a line.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from loom_tools.memory.contents import Contents

_LAST_COMMA = re.compile(r",(?=\s*+(?:(?:#|//).{0,200}+\n\s*+)?[)\]}])")
_STRING_SEAM = re.compile(r'"\s++f?"')
_DEEPEST = 5
_GROUP = re.compile(r"\((?:[^()]++|" * _DEEPEST + "(?!)" + r")*+\)" * _DEEPEST)
_NO_CALL = re.compile(r"\((?:(?<!\w\()|(?<=if\()|(?<=return\()|(?<=while\())")
_BEFORE_VALUE = re.compile(r"(?:(?<![=!<>])=|->|[:,]|\b(?:return|if|elif|while|import|assert))\Z")
_AFTER_VALUE = re.compile(r"\s*+[:;,)\]}#]|\s*+\Z|[ \t]*+\n\s*+[^-+*/%&|^<>=!.]")


def without_layout(text: str, file: Contents) -> str:
    """Some of a file's text with no whitespace, and in source code with one kind of quote."""
    if file.is_parsed:
        text = text.replace("'", '"').replace('\\"', '"')
        if file.name.endswith((".py", ".pyi")):
            text = _STRING_SEAM.sub("", text)
            edges = [-1, *sorted(_wrapping(text)), len(text)]
            text = "".join(text[after + 1 : before] for after, before in pairwise(edges))
        text = _LAST_COMMA.sub("", text)
    return "".join(text.split())


def _wrapping(text: str) -> Iterator[int]:
    """The offsets of the parentheses that Python needs to wrap a value, and of their last comma.

    Those of `(a + b) * c` mean something, as do those of the tuples in `(a,)` and `a, (b, c)`.
    """
    for start in (opening.start() for opening in _NO_CALL.finditer(text)):
        before = _BEFORE_VALUE.search(text[max(0, start - 200) : start].rstrip()[-8:])
        group = _GROUP.match(text, start) if before else None
        if not (before and group and _AFTER_VALUE.match(text, group.end())):
            continue
        inside = group[0][1:-1].rstrip()
        commas, has_last = _GROUP.sub("", inside).count(","), inside.endswith(",")
        if (before[0] == "," and commas) or (has_last and commas == 1 and before[0] != "import"):
            continue
        yield from [start, group.end() - 1]
        if has_last:
            yield start + len(inside)
