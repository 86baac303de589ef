"""Finding literal text, whatever its line ends, and working out what replaces it."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from loom_tools import ToolError
from loom_tools.text.diff import Splice, apply
from loom_tools.text.encoding import has_undecoded
from loom_tools.text.line_ends import conform, end_near
from loom_tools.workspace.changeset.staging import require_size

MATCH_LIMIT = 200_000
_LISTED = 10


def replacements(
    text: str, old: str, new: str, *, name: str, called: str, replace_all: bool
) -> list[Splice]:
    """The splices that turn `old` into `new`, in the line ends found at each place.

    Errors give `name` for the file, and `called` for the argument that holds `old`.
    """
    old = old.replace("\r\n", "\n")
    if replace_all:
        spans = list(islice(_spans(text, old, overlap=False), MATCH_LIMIT + 1))
    else:
        spans = list(islice(_spans(text, old, overlap=True), _LISTED + 1))
    if not spans:
        from loom_tools.files.nearest import explain_miss

        said = f"{called} is not in {name}. {explain_miss(text, old, called)}"
        if not old.isascii() and has_undecoded(text):
            said += " Some bytes of the file do not decode: pass its encoding."
        raise ToolError(said, "no_match")
    if len(spans) > 1 and not replace_all:
        raise _ambiguous(text, spans, name, called)
    if len(spans) > MATCH_LIMIT:
        raise ToolError(
            f"{called} is in {name} more than {MATCH_LIMIT:,} times, the limit for one edit. "
            f"Use a longer {called}, or shell with a tool that streams.",
            "too_large",
        )
    return list(conformed(text, (Splice(start, end, new) for start, end in spans)))


def applied(text: str, splices: list[Splice], name: str) -> str:
    """The text with the splices made, unless that would be too large a file."""
    length = len(text) + sum(len(new) - (end - start) for start, end, new in splices)
    require_size(length, f"The new content of {name}")  # Before the memory for it is asked for.
    return apply(text, splices)


def _spans(text: str, old: str, *, overlap: bool) -> Iterator[tuple[int, int]]:
    if "\n" in old and "\r\n" in text:
        pattern = re.compile(r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, old.split("\n"))))
        position = 0
        while match := pattern.search(text, position):
            yield match.span()
            position = match.start() + 1 if overlap else match.end()
    else:
        start = text.find(old)
        while start >= 0:
            yield start, start + len(old)
            start = text.find(old, start + (1 if overlap else len(old)))


def conformed(text: str, splices: Iterable[Splice]) -> Iterator[Splice]:
    """The splices, in the line ends found at each place. Those that are alike share one string."""
    spelled: dict[tuple[str, str, str | None], str] = {}
    line_end, ending = 0, None
    for start, end, new in splices:
        if "\n" in new:
            if start >= line_end:
                line_end, ending = text.find("\n", start) + 1 or len(text), end_near(text, start)
            key = new, text[start:end], ending
            if key not in spelled:
                spelled[key] = conform(*key)
            new = spelled[key]
        yield Splice(start, end, new)


def _ambiguous(text: str, spans: list[tuple[int, int]], name: str, called: str) -> ToolError:
    numbers = [*dict.fromkeys(text.count("\n", 0, start) + 1 for start, _ in spans[:_LISTED])]
    lines = f"line{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"
    count = f"more than {_LISTED} times, first" if len(spans) > _LISTED else f"{len(spans)} times,"
    return ToolError(
        f"{called} is in {name} {count} on {lines}. "
        "Add neighbouring text to single one out, or pass replace_all.",
        "ambiguous",
    )
