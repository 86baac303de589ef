"""Checking that each `path:line` in a model's answer exists. What the line says is not judged."""

import os
import re
from functools import cached_property
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.errors import os_errors
from loom_tools.text.encoding import text_of
from loom_tools.text.wording import abridged, counted
from loom_tools.workspace.regular import open_regular
from loom_tools.workspace.walk import walk

_LINES = re.compile(r"(?<=\S):L?(\d{1,9}(?:(?:[-\u2013]L?|,)\d{1,9})*)(?!\w|\.\d)")
_ENDS_A_CLAUSE = r"(?=\s*(?:$|[,;)]|\.(?!\d)))"
_OTHER_SPELLINGS = [
    (r"(?<!\w)_([^\s_]\S{0,300}\d)_(?!\w)", r"\1"),
    (r"[`*]{1,3}(?=:|,? lines? \d)", ""),
    (r"(?<=\w)#(?=L\d)", ":"),
    (r"(\.[A-Za-z]\w{0,9}),? lines? (?=\d)", r"\1:"),
    (rf"(\.[A-Za-z]\w{{0,9}}): (\d{{1,9}}){_ENDS_A_CLAUSE}", r"\1:\2"),
    (rf"(:\d{{1,9}}) ?([-\u2013,]) (\d{{1,9}}){_ENDS_A_CLAUSE}", r"\1\2\3"),
]
"""How each becomes `path:line`. A number that words follow, as in `a.py: 5 tries`, is no line."""
_NAME_STARTS = re.compile(r"(?<![\w./\\-])(?=\S)")
"""Where a path may start. One may hold spaces and brackets, so each such place is tried."""
_FILE_NAME = re.compile(
    r"(?<![\w./@+-])(?<!\w\[)(?:[\w./@+-]|(?<=/)[\[(][\w.]+[\])])*\.[A-Za-z]\w{0,9}$"
)
"""A path with a suffix, whose parts may be bracketed, as in `app/[id]/page.tsx`. Not a slice."""
_IN_A_FOLDER = re.compile(r"(?<![\w./@+-])([\w./@+-]+)/[A-Za-z][\w-]*$")
"""A path with no suffix, which only its folder can tell from words such as `TCP/IP`."""
_ADDRESS = re.compile(r"://|\.(?:com|org|net|io|dev|local|internal)$")
_LONGEST_PATH = 300
_MOST_CHECKED = 200
_MOST_NAMED = 20
_SIZE_LIMIT = 16 << 20


class _Unchecked(Exception):
    """Says why a citation can be neither confirmed nor refuted."""


class Citations:
    def __init__(self, ctx: Context, scope: str) -> None:
        self._ctx = ctx
        self._workspace = ctx.workspace
        self._scope = ctx.workspace.root / scope

    def check(self, answer: str) -> None:
        """Note each citation that does not exist, and each that could not be checked."""
        missing: dict[str, None] = {}
        unchecked: dict[str, None] = {}
        for count, (before, lines) in enumerate(dict.fromkeys(_cited(answer))):
            if count == _MOST_CHECKED:
                self._ctx.note(f"only the first {_MOST_CHECKED} citations were checked")
                break
            if not (name := self._name_ending(before)):
                continue
            try:
                if fault := self._fault(name, [int(each) for each in re.findall(r"\d+", lines)]):
                    missing[f"{name}:{lines} ({fault})"] = None
            except _Unchecked as reason:
                unchecked[f"{name}:{lines} ({reason})"] = None
        for heading, found in ("cited, but not there", missing), ("not checked", unchecked):
            if found:
                self._ctx.note(f"{heading}: {abridged(list(found), _MOST_NAMED)}")

    def _name_ending(self, text: str) -> str | None:
        """The path that `text` ends with: the longest that exists, or else what looks like one."""
        for start in _NAME_STARTS.finditer(text):
            name = text[start.start() :]
            if (real := self._readable(name)) and os.path.isfile(real):
                return name
        if bare := _IN_A_FOLDER.search(text):
            folder = self._readable(bare[1])
            return bare[0] if folder and os.path.isdir(folder) else None
        shaped = _FILE_NAME.search(text)
        return shaped[0] if shaped and not _ADDRESS.search(text.rpartition(" ")[2]) else None

    def _fault(self, name: str, lines: list[int]) -> str | None:
        real = self._readable(name)
        files = [real] if real and os.path.isfile(real) else self._ending_with(name)
        if not files:
            if real is None:  # Whether it exists is not the sub-agent's to tell.
                raise _Unchecked("outside what the sub-agent may read")
            suffix = os.path.splitext(name)[1]
            if "/" not in name and not any(each.endswith(suffix) for each in self._names):
                return "no such file, unless it is a host and a port"
            return "no such file"
        if min(lines) < 1:
            return "lines count from 1"
        most = max(map(self._count_lines, files))
        return f"the file has {counted(most, 'line')}" if max(lines) > most else None

    def _readable(self, name: str) -> Path | None:
        try:
            real = self._workspace.resolve(name)
        except ToolError:
            return None
        return real if real.is_relative_to(self._scope) else None

    def _ending_with(self, name: str) -> list[Path]:
        """The files that `name` may be short for, as `core.py` is for `src/core.py`."""
        found = (self._readable(each) for each in self._names if each.endswith(f"/{name}"))
        return [real for real in found if real and os.path.isfile(real)]

    @cached_property
    def _names(self) -> list[str]:
        if not self._scope.is_dir():
            return [self._workspace.relative(self._scope)]
        ctx = self._ctx
        return walk(self._workspace.root, self._scope, ctx.time_left(), ctx.host.environment).names

    def _count_lines(self, real: Path) -> int:
        name = self._workspace.relative(real)
        try:
            with os_errors(name):
                file, status = open_regular(real, name)
                with file:
                    if status.st_size > _SIZE_LIMIT:
                        raise _Unchecked(f"the file is over {_SIZE_LIMIT >> 20} MiB")
                    text = text_of(file.readall())
        except ToolError as error:
            raise _Unchecked("the file cannot be read") from error
        if text is None:
            raise _Unchecked("the file is not text")
        return text.count("\n") + (text[-1:] not in ("", "\n"))


def _cited(answer: str) -> list[tuple[str, str]]:
    """Each `:12` or `:12-14,20` in an answer, after the text on its line that may name a file."""
    cited = []
    for line in answer.split("\n"):
        for spelling, plain in _OTHER_SPELLINGS:
            line = re.sub(spelling, plain, line)
        start = 0
        for found in _LINES.finditer(line):
            start = max(start, found.start() - _LONGEST_PATH)
            cited.append((line[start : found.start()], found[1]))
            start = found.end()
    return cited
