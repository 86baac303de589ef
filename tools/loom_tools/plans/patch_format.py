"""Reading a unified diff, with git's extended headers."""

import re
from typing import NamedTuple

from loom_tools.errors import ToolError

_RANGES = re.compile(r"@@ -(\d{1,10})(?:,(\d{1,10}))? \+\d+(?:,(\d{1,10}))? @@")
_EXTENDED = re.compile(
    r"((?:rename|copy) (?:from|to)|(?:new file|deleted file|old|new) mode|(?:\w+ )?index) (.*)"
)
_EPOCH = re.compile(r"\t(?:1970-01-01|1969-12-31) ")
_QUOTED = r'"(?:\\.|[^"\\])*"'


class Hunk(NamedTuple):
    header: str
    start: int | None
    """The index of its first line in the old file. None after a bare `@@`."""
    lines: list[str]
    """Each has its mark, and its line end unless the file ends without one."""


class Patch(NamedTuple):
    """The change to one file. None stands for no file."""

    source: str | None
    target: str | None
    hunks: list[Hunk]
    transfer: str = ""
    """`rename` or `copy`, where git says so."""
    executable: bool | None = None


def parse(diff: str) -> list[Patch]:
    if re.search(r"(?m)^(@@|diff --git |\+\+\+ ).*\r$", diff) and not re.search("(?<!\r)\n", diff):
        diff = diff.replace("\r\n", "\n")  # the diff itself was saved with CRLF
    reader = _Reader(diff.removeprefix("\ufeff").removesuffix("\n").split("\n"))
    if not (patches := reader.patches()):
        raise ToolError(
            "diff changes no file. It needs a `--- a/FILE` line, a `+++ b/FILE` line and a hunk.",
            "parse_error",
        )
    return patches


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._at = 0

    def patches(self) -> list[Patch]:
        """Text between files, such as a commit message, is passed over."""
        patches = []
        while (line := self._peek()) is not None:
            if line.startswith("diff --git "):
                patches.append(self._git_patch())
            elif self._at_names():
                patches.append(self._plain_patch())
            elif line.startswith("@@"):
                raise self._broken("this hunk has no `--- a/FILE` and `+++ b/FILE` before it")
            elif line.startswith(("Binary files ", "GIT binary patch")):
                raise ToolError("diff changes a binary file. Use shell with git apply.", "binary")
            else:
                self._at += 1
        return patches

    def _plain_patch(self) -> Patch:
        """`diff -N` shows a file that is absent as an empty one, dated at the epoch."""
        before, after = map(_EPOCH.search, self._lines[self._at : self._at + 2])
        (source, target), hunks = self._names(), self._hunks()
        if before and " -0,0 " in hunks[0].header:
            source = None
        elif after and " +0,0 " in hunks[0].header:
            target = None
        return Patch(source, target, hunks)

    def _git_patch(self) -> Patch:
        both = self._take().removeprefix("diff --git ")
        said: dict[str, str] = {}
        while header := _EXTENDED.fullmatch(self._peek() or ""):
            said[header[1]] = header[2]
            self._at += 1
        modes = {said[key].rpartition(" ")[2] for key in said if key.endswith(("mode", "index"))}
        if modes & {"120000", "160000"}:
            raise ToolError("diff changes a link or a submodule. Use shell with git apply.")
        transfer = next((verb for verb in ("rename", "copy") if f"{verb} from" in said), "")
        half = len(both) // 2
        source, target = (
            (_name(said[f"{transfer} from"]), _name(said.get(f"{transfer} to", "")))
            if transfer
            else _unprefixed(_name(both[:half]), _name(both[half + 1 :]))
        )
        hunks, header_end = [], self._at
        if self._at_names():
            names = self._names()
            if not said or target in names:
                (source, target), hunks = names, self._hunks()
            else:  # they open the next file's patch
                self._at = header_end
        source = None if "new file mode" in said else source
        target = None if "deleted file mode" in said else target
        mode = said.get("new mode") or said.get("new file mode")
        return Patch(source, target, hunks, transfer, mode.endswith("755") if mode else None)

    def _names(self) -> tuple[str | None, str | None]:
        source, target = (_name(self._take()[4:].partition("\t")[0]) for _ in range(2))
        return _unprefixed(source, target)

    def _hunks(self) -> list[Hunk]:
        hunks = []
        while (self._peek() or "").startswith("@@"):
            header = self._take()
            if ranges := _RANGES.match(header):
                start, old, new = (int(number or 1) for number in ranges.groups())
                hunks.append(Hunk(ranges[0], start - bool(old), self._counted(ranges[0], old, new)))
            else:
                hunks.append(Hunk("@@", None, self._uncounted()))
            while self._peek() == "":
                self._at += 1
        if not hunks:
            raise self._broken("a hunk, starting with @@, must follow the file's names")
        return hunks

    def _counted(self, header: str, old: int, new: int) -> list[str]:
        """Counts that are off may mean a diff that was cut short, so they are never overruled."""
        lines: list[str] = []
        while (old > 0 or new > 0) and self._in_hunk():
            self._add(lines)
            old, new = old - (lines[-1][0] != "+"), new - (lines[-1][0] != "-")
        rest = self._peek() or "end"
        if old or new or (rest[0] in " +-" and rest != "-- " and not self._at_names()):
            raise self._broken(
                f"the hunk {header} does not have the lines that it counts. Start each line with "
                "a space, - or +, and correct the counts or write the header as a bare @@"
            )
        return lines

    def _uncounted(self) -> list[str]:
        lines: list[str] = []
        blank = 0
        while self._in_hunk() and not self._at_names():
            blank = 0 if self._peek() else blank + 1
            self._add(lines)
        if self._in_hunk() or (self._peek() or "@@").startswith(("@@", "diff ", "```")):
            return lines[: len(lines) - blank]
        raise self._broken("each line of a hunk must start with a space, - or +")

    def _add(self, lines: list[str]) -> None:
        line = self._take() or " "  # editors strip the space from a blank line of context
        if (self._peek() or "").startswith("\\ "):
            self._at += 1
            lines.append(line)
        else:
            lines.append(line + "\n")

    def _in_hunk(self) -> bool:
        line = self._peek()
        return line is not None and line[:1] in " +-"

    def _at_names(self) -> bool:
        return [line[:4] for line in self._lines[self._at : self._at + 2]] == ["--- ", "+++ "]

    def _peek(self) -> str | None:
        return self._lines[self._at] if self._at < len(self._lines) else None

    def _take(self) -> str:
        self._at += 1
        return self._lines[self._at - 1]

    def _broken(self, reason: str) -> ToolError:
        line = min(self._at + 1, len(self._lines))
        return ToolError(f"Line {line} of diff: {reason}.", "parse_error")


def _name(spelled: str) -> str:
    """Git quotes a name that holds unusual bytes, and escapes them as C does."""
    if not re.fullmatch(_QUOTED, spelled):
        return spelled
    try:
        unescaped = spelled[1:-1].encode().decode("unicode_escape").encode("latin-1")
    except UnicodeError as error:
        raise ToolError(f"diff has a bad escape in {spelled[:200]}.", "parse_error") from error
    return unescaped.decode(errors="surrogateescape")


def _unprefixed(*names: str) -> tuple[str | None, str | None]:
    """Without `a/` and `b/`, or the other pairs of letters that git can be set to use."""
    source, target = (None if name == "/dev/null" else name for name in names)
    prefixed = (
        (source is None or source.startswith(("a/", "i/", "c/", "o/")))
        and (target is None or target.startswith(("b/", "w/", "i/")))
        and source != target
    )
    cut = 2 * prefixed
    return source and source[cut:], target and target[cut:]
