"""The source files that a call's `path` and `language` stand for, parsed one at a time."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from loom_tools import Context, ToolError, os_errors
from loom_tools.code.foreign import ForeignFolders
from loom_tools.finding import trigrams
from loom_tools.finding.choice import choose
from loom_tools.finding.page import note_gaps, one_line, stop_time
from loom_tools.finding.vetting import File, vet
from loom_tools.syntax.languages import NAMES
from loom_tools.syntax.source import LARGEST, Language, Source, language_of
from loom_tools.text.encoding import decode_file
from loom_tools.text.wording import abridged
from loom_tools.workspace.regular import open_regular

_MOST_WORDS = 8
_SHOWN = 10
_PROSE = (".md", ".rst", ".txt", ".adoc", ".po", ".log", ".lock")
_SNIFFED = 1024


class Files:
    """The source files of one call. It gathers what was skipped or did not parse, for `report`."""

    def __init__(self, ctx: Context) -> None:
        self.gaps: list[str] = []
        self.deadline = stop_time(ctx)
        self.unparsed: dict[str, None] = {}
        """The files that hold the words asked for, and are in no language that Loom parses."""
        self._ctx = ctx
        self._left_out: dict[str, None] = {}
        self._broken: dict[str, int] = {}

    def under(
        self,
        start: Path,
        language: Language | None = None,
        *,
        words: Sequence[str] = (),
        need: Callable[[Iterator[bool]], bool] = all,
        admit: Callable[[Language], bool] = lambda language: True,
    ) -> Iterator[tuple[str, Source]]:
        """Each file that holds `all` of the words, or `any`, and its name, in path order.

        `language` chooses among a folder's files. A file that is `start` is read as that
        language, is parsed whatever words it holds, and its faults are errors.
        """
        query = None if start.is_file() else _query(words, need is all)
        names, gaps = choose(self._ctx, start, query=query)
        self.gaps += gaps
        if not start.is_dir():
            for file in vet(self._ctx.workspace, names):
                known = _language(file.name, language) or language or _unknown(file.name)
                yield file.name, Source(_read(file), known)
            return
        known_as = {n: k for n in names if (k := _language(n, language)) and admit(k)}
        unknown = {n for n in names if not language_of(n)} if any(words) and not language else ()
        wanted = (name for name in names if name in known_as or name in unknown)
        foreign = ForeignFolders(start)
        for file in vet(self._ctx.workspace, wanted):
            if time.monotonic() > self.deadline:
                where = f"time ran out at {one_line(file.name)}"
                self.gaps.insert(0, f"{where}, so lists and totals are partial; narrow path")
                return
            if found := foreign.around(file.real):
                folder, what = found
                self._left_out[f"{one_line(self._ctx.workspace.relative(folder))} ({what})"] = None
                continue
            if file.name in unknown:
                if _holds(file, words, need):
                    self.unparsed[file.name] = None
                continue
            try:
                text = _read(file)
            except ToolError as error:
                if error.kind not in ("binary", "not_found"):
                    self.gaps.append(f"skipped {error.message}")
                continue
            if need(word in text for word in words):
                yield file.name, Source(text, known_as[file.name])

    def check(self, name: str, source: Source) -> None:
        """Remember a file that an answer rests on, if it has syntax errors."""
        if name not in self._broken and (errors := source.errors()):
            self._broken[name] = errors[0][0]

    def report(self) -> None:
        if self._broken:
            places = [f"{one_line(name)}:{line}" for name, line in self._broken.items()]
            where = abridged(places, _SHOWN) + (" files" if places[_SHOWN:] else "")
            self._ctx.note(
                f"a syntax error, or syntax that the parser lacks, at {where}; "
                "what is near it may be missed"
            )
        if self.unparsed:
            names = sorted(self.unparsed, key=lambda name: name.lower().endswith(_PROSE))
            self._ctx.note(
                "it is mentioned in files that Loom cannot parse: "
                f"{abridged(list(map(one_line, names)), _SHOWN)}; content_search shows the lines"
            )
        if self._left_out:
            folders = abridged(list(self._left_out), _SHOWN)
            self._ctx.note(f"left out {folders}; to look inside, pass it as path")
        note_gaps(self._ctx, self.gaps)


def _language(name: str, wanted: Language | None) -> Language | None:
    """The file's language, unless another is wanted."""
    if wanted and name.lower().endswith(wanted.suffixes):
        return wanted
    own = language_of(name)
    return own if own and (not wanted or own.name == wanted.name) else None


def _unknown(name: str) -> Language:
    raise ToolError(
        f"{name} is not in a language that Loom parses, going by its name. If it is one of "
        f"{NAMES}, pass language. Otherwise use file_read or content_search."
    )


def _read(file: File) -> str:
    if file.status.st_size > LARGEST:
        raise ToolError(
            f"{file.name}: it is over the limit for parsing, {LARGEST >> 20} MiB. "
            "Use content_search or file_read.",
            "too_large",
        )
    with os_errors(file.name), open_regular(file.real, file.name)[0] as opened:
        return decode_file(opened.readall(), file.name)[0]


def _holds(file: File, words: Sequence[str], need: Callable[[Iterator[bool]], bool]) -> bool:
    """Whether a file that could be source holds the words, each as a whole word."""
    with suppress(ToolError):  # It is binary, too large or gone.
        with os_errors(file.name), open_regular(file.real, file.name)[0] as opened:
            decode_file(opened.read(_SNIFFED), file.name)  # This spares reading a whole picture.
        text = _read(file)
        return need(
            word in text and bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))
            for word in words
        )
    return False


def _query(words: Sequence[str], every: bool) -> trigrams.Query | None:
    longest = sorted(words, key=len, reverse=True)[:_MOST_WORDS]
    asked = [
        trigrams.line_query(word, literal=True, ignore_case=False) if word.isprintable() else None
        for word in longest
    ]
    parts = [part for part in asked if part]
    if not parts or (not every and len(parts) < len(words)):
        return None
    return ["and" if every else "or", *parts] if parts[1:] else parts[0]
