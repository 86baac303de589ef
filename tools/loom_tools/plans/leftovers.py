"""Where a word that `code.rewrite` took out still stands, once the whole plan is staged."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress

from loom_tools import ToolError
from loom_tools.finding.vetting import vet
from loom_tools.plans.stage import Stage
from loom_tools.text.encoding import decode_file, printable
from loom_tools.text.wording import counted
from loom_tools.workspace.regular import open_regular

_LISTED = 20
_WIDTH = 100
_SECONDS = 2.0
_LARGEST = 2 << 20
_WORD = re.compile(r"(?<![\w$])[^\W\d]\w*")


def dropped_word(pattern: str, new: str) -> str | None:
    """The longest word of the pattern that its replacement lacks."""
    kept = _WORD.findall(new)
    return max((word for word in _WORD.findall(pattern) if word not in kept), key=len, default=None)


def leftovers(stage: Stage) -> list[str]:
    """Notes that list such lines in the whole project, since docs lie outside most globs."""
    if not stage.dropped:
        return []
    words = ", ".join(stage.dropped)[:200]
    listed: list[str] = []
    total, unread = 0, ""
    try:
        for name, text in _texts(stage):
            for number, line in _lines(text, stage.dropped):
                total += 1
                if total <= _LISTED:
                    listed.append(f"  {name[-200:]}:{number}: {printable(line)}")
    except ToolError:
        unread = "; not every file was searched, so go on with content_search"
    if not total:
        return [f"no text match of {words} is left{unread}"]
    cut = f"; the first {_LISTED}" if total > _LISTED else ""
    count = counted(total, "line")
    return [f"text matches of {words} are left on {count}{unread}{cut}:", *listed]


def _texts(stage: Stage) -> Iterator[tuple[str, str]]:
    for path in sorted(stage.writers):
        with suppress(ToolError):  # deleted, or binary
            yield stage.name(path), stage.text(path)
    staged = set(map(stage.name, stage.writers))
    names = [name for name in stage.touched.names if name not in staged]
    deadline = time.monotonic() + min(_SECONDS, stage.ctx.time_left() / 10)
    for file in vet(stage.ctx.workspace, names):
        if time.monotonic() > deadline:
            raise ToolError("The search ran out of time.", "timeout")
        with suppress(ToolError, OSError):
            opened, status = open_regular(file.real, file.name)
            with opened:
                data = opened.readall() if status.st_size <= _LARGEST else b""
            yield file.name, decode_file(data, file.name)[0]


def _lines(text: str, words: Collection[str]) -> Iterator[tuple[int, str]]:
    if present := [word for word in words if word in text]:
        regex = re.compile(rf"\b(?:{'|'.join(present)})\b")
        for number, line in enumerate(text.split("\n"), 1):
            if found := regex.search(line):
                start = max(0, found.end() - _WIDTH)
                yield number, line[start : start + _WIDTH].strip()
