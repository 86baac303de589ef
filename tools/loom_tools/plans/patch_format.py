"""Reading a patch: telling its two forms apart, and the unified diff with git's headers."""

import re
from typing import NamedTuple

from loom_tools import ToolError
from loom_tools.plans.patch_envelope import OPENING, EnvelopeReader
from loom_tools.plans.patch_reader import Hunk, Patch, PatchReader, blank_mark

_EXTENDED = re.compile(
    r"((?:rename|copy) (?:from|to)|(?:new file|deleted file|old|new) mode|(?:\w+ )?index) (.*)"
)
_EPOCH = re.compile(r"\t(?:1970-01-01|1969-12-31) ")
_QUOTED = r'"(?:\\.|[^"\\])*"'
_BINARY = ("Binary files ", "Binary file ", "GIT binary patch")
_EMPTY_BLOB = re.compile(r"\b(?:e69de29|473a0f4)")
"""How git's name for an empty file starts, in SHA-1 and in SHA-256."""
_MESSAGE = re.compile(r"(?:From |commit )?[0-9a-f]{7,64}(?: |$)|Subject: |# HG change|changeset: ")
"""What opens a commit's message, in a mail or a log."""
_ANNOUNCEMENT = re.compile(r"diff |Index: |={20}")
"""What programs other than git print before a file's names."""
_UNCOMPARED = ("Only in ", "Common subdirectories: ")


class Parsed(NamedTuple):
    patches: list[Patch]
    notes: list[str]


def parse(diff: str) -> Parsed:
    header_with_crlf = re.search(r"(?m)^(@@|diff --git |\+\+\+ |\*\*\* ).*\r$", diff)
    if header_with_crlf and not re.search("(?<!\r)\n", diff):
        diff = diff.replace("\r\n", "\n")  # the diff itself was saved with CRLF
    lines = diff.removeprefix("\ufeff").removesuffix("\n").split("\n")
    if any(map(OPENING.match, lines)):
        parsed = Parsed(EnvelopeReader(lines).patches(), [])
    else:
        parsed = _UnifiedReader(lines).read()
    if not parsed.patches:
        raise ToolError(
            "diff changes no file. It needs a `--- a/FILE` line, a `+++ b/FILE` line and a hunk, "
            "or a `*** Update File: FILE` line and a hunk.",
            "parse_error",
        )
    return parsed


class _UnifiedReader(PatchReader):
    _from_git = False
    """Whether the file that is being read has a `diff --git` line."""
    _is_mail = False
    _fenced = False

    def read(self) -> Parsed:
        parsed = Parsed([], [])
        while self._pass_to_file(parsed):
            self._from_git = not self._at_names()
            parsed.patches.append(self._git_patch() if self._from_git else self._plain_patch())
        return parsed

    def _pass_to_file(self, parsed: Parsed) -> bool:
        """Pass over the text before the next file, and say whether there is such a file."""
        in_message = announced = noted = False
        # Text that touches a hunk, or follows a new file, may be lines that have lost their marks.
        set_apart = not parsed.patches or (
            not self._lines[self._at - 1].strip() and parsed.patches[-1].source is not None
        )
        while (line := self._peek()) is not None:
            if line.startswith("diff --git ") or self._at_names():
                return True
            if line.startswith("@@"):
                raise self._broken("this hunk has no `--- a/FILE` and `+++ b/FILE` before it")
            if line.startswith(_BINARY):
                raise ToolError("diff changes a binary file. Use shell with git apply.", "binary")
            if _MESSAGE.match(line) or self._at_signature():
                in_message = True
                self._is_mail |= line.startswith(("From ", "Subject: "))
            elif in_message or not line.strip():
                pass
            elif _ANNOUNCEMENT.match(line):
                announced = set_apart = True
            elif line.startswith("```") and (self._fenced or set_apart):
                self._fenced, set_apart = not self._fenced, True
            elif _is_marked(line, parsed) or not (set_apart or line.startswith(_UNCOMPARED)):
                raise self._broken(
                    "this line is in no hunk. Start each line of a hunk with a space, - or +, "
                    "and leave out other text"
                )
            elif not noted and (parsed.patches or line.startswith(_UNCOMPARED)):
                parsed.notes.append(f"line {self._at + 1} of diff is in no hunk: {line}")
                noted = True
            self._at += 1
        if parsed.patches and not in_message and (announced or self._fenced):
            raise self._broken(
                "a file's hunks or the closing ``` are missing, so the diff may have been cut "
                "short. Send all of it"
            )
        return False

    def _plain_patch(self) -> Patch:
        """`diff -N` shows a file that is absent as an empty one, dated at the epoch."""
        before, after = map(_EPOCH.search, self._lines[self._at : self._at + 2])
        source, target = self._names()
        hunks = self._hunks(source, target)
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
                (source, target), hunks = names, self._hunks(*names)
            else:  # they open the next file's patch
                self._at = header_end
        if not hunks and _promises_hunks(said) and not (self._peek() or "").startswith(_BINARY):
            raise self._broken(
                "the file's `--- a/FILE` and `+++ b/FILE` lines and hunks are missing, so the "
                "diff may have been cut short. Send all of it"
            )
        source = None if "new file mode" in said else source
        target = None if "deleted file mode" in said else target
        mode = said.get("new mode") or said.get("new file mode")
        return Patch(source, target, hunks, transfer, mode.endswith("755") if mode else None)

    def _names(self) -> tuple[str | None, str | None]:
        source, target = (_name(self._take()[4:].partition("\t")[0]) for _ in range(2))
        return _unprefixed(source, target)

    def _hunks(self, source: str | None, target: str | None) -> list[Hunk]:
        hunks = []
        while (self._peek() or "").startswith("@@"):
            hunk = self._hunk(blank_mark(source, target))
            if not hunk.lines and (hunk.start is None or hunk.miscounted):
                raise self._broken(f"the hunk {hunk.header} has no lines")
            hunks.append(hunk)
        if not hunks:
            raise self._broken("a hunk, starting with @@, must follow the file's names")
        return hunks

    def _at_names(self) -> bool:
        return [line[:4] for line in self._lines[self._at : self._at + 2]] == ["--- ", "+++ "]

    def _at_signature(self) -> bool:
        """`git format-patch` ends with `-- ` and its version. Elsewhere, `-- ` removes a line."""
        if self._peek() != "-- ":
            return False
        following = "".join(self._lines[self._at + 1 : self._at + 2])
        if self._is_mail:
            return following[:1].isalnum() and not following.startswith("diff ")
        return following[:1].isdigit()

    def _at_boundary(self) -> bool:
        return self._at_names() or self._at_signature()

    def _at_certain_boundary(self) -> bool:
        """`--- x` may also remove the line `-- x`, so only the usual names overrule a count."""
        if self._from_git or not self._at_names():
            return False
        source, target = self._lines[self._at : self._at + 2]
        return source[4:].startswith(("a/", "/dev/null")) and target[4:].startswith(
            ("b/", "/dev/null")
        )

    def _at_closer(self) -> bool:
        line = self._peek() or ""
        if line.startswith("```"):
            return self._fenced
        return line.startswith(("@@", "diff ", "Index: ")) or self._at_boundary()


def _is_marked(line: str, parsed: Parsed) -> bool:
    """Whether a line looks like a hunk's. Above the first file, lists and rules are prose."""
    return line[0] in "+-" and (bool(parsed.patches) or not line.startswith(("- ", "---")))


def _promises_hunks(said: dict[str, str]) -> bool:
    """Whether git's headers for a file, if nothing followed them, would leave a change out."""
    if "index" in said:
        return not (_EMPTY_BLOB.search(said["index"]) and len(said) > 1)
    whole = said.keys() & {"new mode", "new file mode", "deleted file mode", "rename to", "copy to"}
    return not whole or said.get("similarity index", "100%") != "100%"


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
