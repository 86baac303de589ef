"""Reading a patch: telling its two forms apart, and the unified diff with git's headers.

A unified diff may stand in a code fence, or between `*** Begin Patch` and `*** End Patch`. If that
is not closed, it applies only if its last hunk has right counts and a whole last line.

No line is ignored. An introduction and the messages of a log or of mails are passed over. Other
prose gets a note, and is refused where it could be a line that lost its mark. So it is accepted
after a closing fence, or a counted hunk that ends in context. After any other counted hunk it must
follow a blank line, in a file that is not new, or be a sentence, in a file of code.
"""

import re
from functools import cached_property
from typing import NamedTuple

from loom_tools import ToolError
from loom_tools.plans.patch_envelope import BEGIN, COMMAND, END, EnvelopeReader
from loom_tools.plans.patch_reader import Hunk, Patch, PatchReader, blank_mark

_EXTENDED = re.compile(
    r"((?:rename|copy) (?:from|to)|(?:new file|deleted file|old|new) mode|(?:\w+ )?index) (.*)"
)
_EPOCH = re.compile(r"\t(?:1970-01-01|1969-12-31) ")
_QUOTED = r'"(?:\\.|[^"\\])*"'
_BINARY = ("Binary files ", "Binary file ", "GIT binary patch")
_EMPTY_BLOB = re.compile(r"\b(?:e69de29|473a0f4)")
"""How git's name for an empty file starts, in SHA-1 and in SHA-256."""
_MAIL = re.compile(r"From [0-9a-f]{7,64} |Subject: |# HG change")
"""What opens a commit's message whose lines are not indented, and so may start with - or +."""
_LOG = re.compile(r"(?:commit )?[0-9a-f]{7,64}(?: |$)|changeset: ")
_REMARK = re.compile(r"[A-Z][a-z']*(?:,? [^=]*[.:!]|[.!])|EOF|</(?:diff|patch)>")
"""A line that is not code: a sentence, or the end of what the diff was quoted in."""
_PROSE_FILE = re.compile(r"(?:^|/)[^./]*$|\.(?:mdx?|markdown|txt|rst|adoc|tex)$", re.IGNORECASE)
_LIST_OR_RULE = re.compile(r"- \S|---")
_NAMED_TWICE = re.compile(
    r"(?m)^\*\*\* (?:Add|Update) File: (.+)(?=\n(?:diff --git|--- .*\n\+\+\+) (?:.*[ /])?\1$)"
)
_ANNOUNCEMENT = re.compile(r"diff |Index: |={20}")
"""What programs other than git print before a file's names."""
_SEND_ALL = "so the diff may have been cut short. Send all of it"
_UNCOMPARED = ("Only in ", "Common subdirectories: ")


class Parsed(NamedTuple):
    patches: list[Patch]
    notes: list[str]


def parse(diff: str) -> Parsed:
    header_with_crlf = re.search(r"(?m)^(@@|diff --git |\+\+\+ |\*\*\* ).*\r$", diff)
    if header_with_crlf and not re.search("(?<!\r)\n", diff):
        diff = diff.replace("\r\n", "\n")  # the diff itself was saved with CRLF
    diff = _NAMED_TWICE.sub(r"Index: \1", diff.removeprefix("\ufeff"))
    lines = diff.removesuffix("\n").split("\n")
    if any(map(COMMAND.match, lines)):
        parsed = Parsed(EnvelopeReader(lines).patches(), [])
    else:
        parsed = _UnifiedReader(lines).read(ends_in_newline=diff.endswith("\n"))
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
    _is_log = False
    """Whether a commit's message stands above the first file, so that more may follow."""
    _fenced = False
    _enveloped = False

    def read(self, *, ends_in_newline: bool) -> Parsed:
        parsed = Parsed([], [])
        while self._pass_to_file(parsed):
            self._from_git = not self._at_names()
            parsed.patches.append(self._git_patch() if self._from_git else self._plain_patch())
        if parsed.patches and (self._fenced or self._enveloped):
            missing = f"the closing {'```' if self._fenced else '`*** End Patch`'} is missing"
            last = _counted_last_line(parsed.patches[-1])
            if not last or (last[0] == "+" and not ends_in_newline):
                raise self._broken(f"{missing}, {_SEND_ALL}")
            parsed.notes.append(f"{missing}: check that diff was not cut short after a hunk")
        return parsed

    def _pass_to_file(self, parsed: Parsed) -> bool:
        """Pass over the text before the next file, and say whether there is such a file."""
        first = not parsed.patches
        in_mail = in_message = announced = noted = False
        set_apart = lists_allowed = first
        while (line := self._peek()) is not None:
            if line.startswith("diff --git ") or self._at_names():
                return True
            if line.startswith("@@"):
                raise self._broken("this hunk has no `--- a/FILE` and `+++ b/FILE` before it")
            if line.startswith(_BINARY):
                raise ToolError("diff changes a binary file. Use shell with git apply.", "binary")
            set_apart = set_apart or self._is_apart_from(parsed.patches[-1])
            if in_mail or not line.strip():
                pass
            elif _MAIL.match(line) and (first or line[0] != "S" or self._at_next_subject()):
                announced = in_mail = self._is_mail = True
            elif _LOG.match(line) and (first or self._is_log):
                in_message = self._is_log = True
            elif self._at_signature():
                in_message = True
            elif in_message and (line[0] not in "+-" or line == "---") and not self._at_closer():
                pass
            elif _ANNOUNCEMENT.match(line):
                announced = set_apart = True
            elif self._match(END) or (line.startswith("```") and self._at_closer() and not first):
                lists_allowed = set_apart = True
                announced = self._enveloped = False
                self._fenced &= line[0] != "`"
            elif self._match(BEGIN):
                announced = self._enveloped = True
            elif line.startswith("```") and set_apart:
                announced = self._fenced = not self._fenced
            elif not set_apart or (
                line[0] in "+-" and not (lists_allowed and _LIST_OR_RULE.match(line))
            ):
                raise self._broken(
                    "this line is in no hunk. Start each line of a hunk with a space, - or +, "
                    "and leave out other text"
                )
            elif not noted and (not first or line.startswith(_UNCOMPARED)):
                parsed.notes.append(f"line {self._at + 1} of diff is in no hunk: {line}")
                noted = True
            self._at += 1
        if announced and not first:
            raise self._broken(f"a file's hunks are missing, {_SEND_ALL}")
        return False

    def _at_next_subject(self) -> bool:
        """Whether a `Subject: ` line opens the next mail of a series, and so touches no hunk."""
        return self._is_mail and not self._lines[self._at - 1].startswith((" ", "+", "-"))

    def _is_apart_from(self, patch: Patch) -> bool:
        """Whether the next line is something other than a line of `patch` that lost its mark."""
        return (
            (patch.source is not None and not self._lines[self._at - 1].strip())
            or self._lines[self._at].startswith(_UNCOMPARED)
            or self._at_signature()
            or _counted_last_line(patch).startswith(" ")
            or bool(self._match(_REMARK) and not _PROSE_FILE.search(patch.target or "."))
        )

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
            raise self._broken(f"the file's `---` and `+++` lines are missing, {_SEND_ALL}")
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
        is_usual = source.startswith(("--- a/", "--- /dev/null"))
        return is_usual and target.startswith(("+++ b/", "+++ /dev/null"))

    def _at_closer(self) -> bool:
        line = self._peek() or ""
        if line.startswith("```"):
            return self._fenced or (line.rstrip() == "```" and self._has_stray_fence)
        closers = ("@@", "diff ", "Index: ")
        return line.startswith(closers) or bool(self._match(END)) or self._at_boundary()

    @cached_property
    def _has_stray_fence(self) -> bool:
        """Whether just one fence has no mark, and no fence that the diff adds needs it."""
        added = sum(line.startswith("+```") for line in self._lines)
        return sum(line.startswith("```") for line in self._lines) == 1 and added % 2 == 0


def _counted_last_line(patch: Patch) -> str:
    """The last line of a patch, if right counts show it to be the last of its hunk."""
    if not patch.hunks or patch.hunks[-1].start is None or patch.hunks[-1].miscounted:
        return ""
    return "".join(patch.hunks[-1].lines[-1:])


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
