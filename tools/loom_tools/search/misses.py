"""The notes that say what a search could not have matched, each given only where it applies."""

import re
from contextlib import suppress

from loom_tools.finding.blocks import Binary, OutOfTime, TooLarge, read_chunks
from loom_tools.finding.page import one_line
from loom_tools.finding.pattern import TOKEN, Pattern
from loom_tools.finding.unread import is_undecodable, text_behind_nuls
from loom_tools.finding.vetting import File
from loom_tools.search.scan import scan
from loom_tools.system.stamp import stamp
from loom_tools.text.wording import abridged

_MOST_NAMED = 3
_ANY_CHARACTER = {r"[\s\S]", r"[\S\s]", r"[\w\W]", r"[\W\w]", r"[\d\D]", r"[\D\d]"}


class Unread:
    """The files of one search whose text the pattern did not get to see."""

    def __init__(self, pattern: Pattern, encoding: str | None, deadline: float) -> None:
        self._pattern, self._encoding, self._deadline = pattern, encoding, deadline
        self._names: dict[str, list[str]] = {}
        """By the note that they belong in."""

    def check_text(self, file: File) -> None:
        """For a text file without a hit."""
        may_differ = self._pattern.beyond_ascii and not self._encoding
        if file.spans and file.spans[0] == stamp(file.status):  # Only UTF-8 has spans.
            return
        if may_differ and is_undecodable(read_chunks(file, self._deadline)):
            self._add(
                "not UTF-8, so text beyond ASCII could not match: {}; "
                "pass encoding, such as cp1252, gbk or shift_jis",
                file,
            )

    def check_binary(self, file: File, head: bytes) -> None:
        """For a file that counts as binary. It is named only if it reads as text that matches."""
        if self._encoding or not (codec := text_behind_nuls(head)):
            return
        with suppress(Binary, OutOfTime, TooLarge, OSError):
            if not any(scan(file, self._pattern, self._deadline, codec, nuls_too=True)):
                return
            if codec == "utf-8":
                self._add("a NUL makes these binary, but they match: {}; use shell, grep -a", file)
            else:
                self._add(
                    f'passed over as binary, but they match with encoding="{codec}": {{}}', file
                )

    def notes(self) -> list[str]:
        return [note.format(abridged(names, _MOST_NAMED)) for note, names in self._names.items()]

    def _add(self, note: str, file: File) -> None:
        self._names.setdefault(note, []).append(one_line(file.name))


def syntax_notes(source: str, *, multiline: bool, found: bool) -> list[str]:
    """For a regex that was probably meant in another way than it was read."""
    tokens, notes = re.findall(TOKEN, source), []
    shape = "".join(token if len(token) == 1 else " " for token in tokens)
    dot_for_all = re.search(r"\(\?[imU]*s[imsU-]*[:)].*\.", shape)
    if not multiline and (dot_for_all or _ANY_CHARACTER.intersection(tokens)):
        notes.append("each line was matched alone; multiline=true lets a match span lines")
    if not found and r"\|" in tokens and "|" not in tokens:
        notes.append(r"\| matches a bar itself; write alternatives as a|b")
    if not found and re.search(r"\$[\w{]", shape):
        notes.append(r"$ matches the end of a line; for the sign, write \$ or set literal=true")
    return notes
