"""The notes that say what a search could not have matched, each given only where it applies."""

import os
import re
from contextlib import suppress
from pathlib import Path

from loom_tools import ToolError, Workspace
from loom_tools.finding.blocks import Binary, OutOfTime, TooLarge, read_chunks
from loom_tools.finding.page import one_line
from loom_tools.finding.pattern import TOKEN, Pattern
from loom_tools.finding.unread import PDF_WINDOW, is_undecodable, starts_as_pdf, text_behind_nuls
from loom_tools.finding.vetting import File, vet
from loom_tools.search.scan import scan
from loom_tools.system.stamp import stamp
from loom_tools.text.wording import abridged
from loom_tools.workspace.regular import open_regular

MOST_NAMED = 3
_ANY_CHARACTER = {r"[\s\S]", r"[\S\s]", r"[\w\W]", r"[\W\w]", r"[\d\D]", r"[\D\d]"}


class Unread:
    """The files of one search whose text the pattern did not get to see."""

    def __init__(self, pattern: Pattern, encoding: str | None, deadline: float) -> None:
        self._pattern, self._encoding, self._deadline = pattern, encoding, deadline
        self._names: dict[str, list[str]] = {}
        """By the note that they belong in."""

    def check_text(self, file: File) -> None:
        """For a text file without a hit."""
        may_differ = self._pattern.beyond_ascii and not self._encoding and not is_pdf(file.name)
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
        return [note.format(abridged(names, MOST_NAMED)) for note, names in self._names.items()]

    def _add(self, note: str, file: File) -> None:
        self._names.setdefault(note, []).append(one_line(file.name))


def is_pdf(name: str) -> bool:
    return name.lower().endswith(".pdf")


def passed_over_notes(
    workspace: Workspace, start: Path, names: list[str], links: list[str]
) -> list[str]:
    """For a search with no hit: the PDFs in `names`, and the `links` that lead out of `start`."""
    top, inside = os.path.join(workspace.root, ""), os.path.join(start, "")
    pdfs = [file.name for file in vet(workspace, filter(is_pdf, names)) if _starts_as_pdf(file)]
    leading_out = [
        name
        for name in sorted(links)
        if not os.path.join(target := os.path.realpath(os.path.join(top, name)), "").startswith(
            inside
        )
        and not workspace.denies(workspace.relative(target))
        and os.path.exists(target)
    ]
    passed_over = {
        "the text of a PDF is not searched, and file_read gives it": pdfs,
        "links that lead out of the searched folder are not followed, unless given as path": (
            leading_out
        ),
    }
    return [
        f"{note}: {abridged([one_line(name) for name in found], MOST_NAMED)}"
        for note, found in passed_over.items()
        if found
    ]


def _starts_as_pdf(file: File) -> bool:
    with suppress(OSError, ToolError), open_regular(Path(file.real), file.name)[0] as opened:
        return starts_as_pdf(opened.read(PDF_WINDOW))
    return False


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
