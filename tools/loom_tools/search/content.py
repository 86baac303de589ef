"""The `content_search` tool.

Hits are `path:line:text`, in path order. Context is `path-line-text`, with `--` between groups.
Finding nothing is a success. Near its deadline, a search returns what it has, and says where it
stopped. With `multiline`, each line that a match touches is one hit for `limit` and `offset`.
"""

import sys
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated, NamedTuple

from loom_tools import TEXT_BUDGET, AtLeast, Context, ToolError, os_errors, tool
from loom_tools.finding.blocks import (
    LARGEST_WHOLE,
    Binary,
    OutOfTime,
    TooLarge,
    as_utf8,
    read_chunks,
)
from loom_tools.finding.choice import choose, choose_batches
from loom_tools.finding.page import Page, note_denied, note_gaps, nothing, one_line, stop_time
from loom_tools.finding.pattern import Pattern, compile_pattern, forget_patterns
from loom_tools.finding.trigrams import UNDECODABLE, line_query
from loom_tools.finding.vetting import File, vet
from loom_tools.search.misses import MOST_NAMED, Unread, is_pdf, passed_over_notes, syntax_notes
from loom_tools.search.near_misses import NearMiss, near_misses
from loom_tools.search.scan import Line, lines_at, scan
from loom_tools.search.sieve import Sieve
from loom_tools.system.parallel_filter import sift
from loom_tools.text.encoding import Encoding
from loom_tools.text.notebook import is_notebook

MOST_CONTEXT = 40
"""With more, one hit among long lines would not fit in a result."""
_MOST_LINES = TEXT_BUDGET // len("a\n")
"""No page holds more, so no more are kept in memory."""
_LONG_SECONDS = 0.1
"""After a search this long, compiling its pattern again would cost little by comparison."""


class Hit(NamedTuple):
    file: File
    line: Line


@tool(name="content_search", read_only=True, paths=["path"])
def ContentSearch(
    ctx: Context,
    pattern: str,
    path: str = ".",
    glob: str | None = None,
    literal: bool = False,
    ignore_case: bool = False,
    context: Annotated[int, AtLeast(0)] = 0,
    files_only: bool = False,
    limit: Annotated[int, AtLeast(1)] = 100,
    offset: Annotated[int, AtLeast(0)] = 0,
    include_ignored: bool = False,
    multiline: bool = False,
    encoding: str | None = None,
) -> str:
    """Search file contents; gives path:line:text. Honours .gitignore.

    Args:
        pattern: RE2 regex, within one line unless multiline.
        glob: Such as *.py or !tests/**.
        context: Lines around each hit.
    """
    began, deadline = time.monotonic(), stop_time(ctx)
    encoding = _other_than_utf8(encoding)
    sieve = Sieve(ctx.workspace, pattern, deadline, literal, ignore_case, multiline, encoding)
    compiled = sieve.pattern
    start = ctx.workspace.resolve(path)
    # The index knows the files as UTF-8, so for another encoding it only lists them.
    wanted = None
    if not encoding:
        wanted = line_query(pattern, literal=literal, ignore_case=ignore_case, multiline=multiline)
    if wanted and compiled.beyond_ascii:
        wanted = ["or", wanted, UNDECODABLE]
    unread = Unread(compiled, encoding, deadline)
    names: list[str] = []
    links: list[str] = []
    gaps: list[str] = []

    def candidates() -> Generator[File, None, None]:
        for batch, spans in choose_batches(ctx, start, glob, include_ignored, wanted):
            names.extend(batch.names)
            gaps.extend(batch.gaps)
            with closing(sift(batch.names, partial(sieve.keep, spans=spans))) as sifted:
                yield from vet(ctx.workspace, sifted, spans=spans, dropped_links=links)

    limit = min(limit, _MOST_LINES)
    with closing(candidates()) as files:
        stream = _search(
            files,
            compiled,
            deadline,
            encoding,
            unread,
            gaps,
            named=str(start),
            first_only=files_only,
        )
        hits = list(islice(islice(stream, min(offset, sys.maxsize), None), limit + 1))
    if time.monotonic() - began > _LONG_SECONDS:
        forget_patterns()

    around = min(context, MOST_CONTEXT)
    if files_only:
        page = Page(ctx.budget, (one_line(hit.file.name) for hit in hits[:limit]))
    else:
        page = Page(ctx.budget, _entries(hits[:limit], around, deadline, encoding))
        while around and ctx.budget.size(page.text()) > ctx.budget.text:  # One hit overflows it.
            around //= 2
            page = Page(ctx.budget, _entries(hits[:limit], around, deadline, encoding))

    shown = len(page.entries)
    if shown < len(hits):
        ctx.note(
            f"{'files' if files_only else 'hits'} {offset + 1}-{offset + shown}, and there are "
            f"more; go on with offset={offset + shown}, or narrow pattern, path or glob"
        )
    if context > around:
        ctx.note(f"context was cut to {around} lines; file_read shows more")
    if compiled.caveat:
        ctx.note(compiled.caveat)
    note_gaps(ctx, gaps)
    ctx.notes += unread.notes()
    if not literal:
        ctx.notes += syntax_notes(pattern, multiline=multiline, found=bool(hits or offset))
    if shown == len(hits) and not offset:
        holders = partial(
            _holders, ctx, start, glob, include_ignored, ignore_case, multiline, encoding, deadline
        )
        for miss in near_misses(pattern, literal=literal, is_utf8=not encoding, found=bool(hits)):
            if missed := holders(miss, {hit.file.name for hit in hits}):
                ctx.note(f"{miss.note}: {missed}")
    ignored_too = include_ignored or not start.is_dir()
    if hits or offset:
        return page.text() or nothing("matches", offset, ignored_too)

    ctx.notes += passed_over_notes(ctx.workspace, start, names, links)
    if is_notebook(glob or path):
        ctx.note(r'a notebook is searched as its JSON, where code is in quotes and " is \"')
    if encoding and start.is_dir():
        ctx.note(f"every file without a byte order mark was read as {encoding}, even one in UTF-8")
    if (glob or start != ctx.workspace.root) and not _any_text(ctx, names, encoding, deadline):
        if wanted:  # It may be the index, not the glob, that left nothing.
            names = choose(ctx, start, glob, include_ignored=include_ignored).names
        if glob and not any(vet(ctx.workspace, names)):
            note_denied(ctx, glob)
            return nothing("files match the glob, so nothing was searched", 0, ignored_too)
        if not _any_text(ctx, names, encoding, deadline):
            ctx.note("no text file was there to search; binary files and links are passed over")
    return nothing("matches", 0, ignored_too)


def _holders(
    ctx: Context,
    start: Path,
    glob: str | None,
    include_ignored: bool,
    ignore_case: bool,
    multiline: bool,
    encoding: str | None,
    deadline: float,
    miss: NearMiss,
    known: set[str],
) -> str:
    """The first few files, other than the `known`, that hold a near miss."""
    found: list[str] = []
    source, *others = miss.patterns
    with suppress(ToolError, OutOfTime):  # A rewritten pattern may be past RE2's limits.
        sieve = Sieve(ctx.workspace, source, deadline, False, ignore_case, multiline, encoding)
        patterns = [*map(compile_pattern, others), sieve.pattern]
        wanted = line_query(source, literal=False, ignore_case=ignore_case, multiline=multiline)
        listing = choose(
            ctx, start, glob, include_ignored=include_ignored, query=None if encoding else wanted
        )
        names = [name for name in listing.names if name not in known]
        with closing(sift(names, sieve.keep)) as sifted:
            for file in vet(ctx.workspace, sifted):
                with suppress(Binary, TooLarge, OSError):
                    if all(any(scan(file, each, deadline, encoding)) for each in patterns):
                        found.append(one_line(file.name))
                if len(found) > MOST_NAMED:
                    return f"{', '.join(found[:MOST_NAMED])} and more"
    return ", ".join(found)


def _other_than_utf8(encoding: str | None) -> str | None:
    """The codec's own name, or None for the default. An unknown name is an error."""
    codec = Encoding.of(b"", encoding).codec
    return None if codec == "utf-8" else codec


def _any_text(ctx: Context, names: list[str], encoding: str | None, deadline: float) -> bool:
    """Whether one of these is not known to be binary."""
    for file in vet(ctx.workspace, names):
        try:
            as_utf8(read_chunks(file, deadline), encoding)
        except Binary:
            continue
        except (OSError, OutOfTime):
            pass
        return True
    return False


def _search(
    files: Iterable[File],
    pattern: Pattern,
    deadline: float,
    encoding: str | None,
    unread: Unread,
    gaps: list[str],
    *,
    named: str,
    first_only: bool,
) -> Iterator[Hit]:
    """Scan files in turn. One that cannot be searched is an error only if the caller `named` it."""
    for file in files:
        try:
            line = None
            for line in scan(file, pattern, deadline, encoding):
                yield Hit(file, line)
                if first_only:
                    break
            if not line:
                unread.check_text(file)
        except Binary as binary:
            if file.real == named:
                if is_pdf(file.name):
                    raise ToolError(
                        f"{file.name} is a PDF, whose text is not searched. Use file_read.",
                        "binary",
                    ) from None
                raise ToolError(
                    f"{file.name} is a binary file. Search it with shell, such as grep -a, or, if "
                    'it is UTF-16 text with no BOM, pass encoding="utf-16-le".',
                    "binary",
                ) from None
            unread.check_binary(file, binary.head)
        except TooLarge:
            gaps.append(f"skipped {file.name}: multiline reads at most {LARGEST_WHOLE >> 20} MiB")
        except OSError as error:
            if file.real == named:
                with os_errors(file.name):
                    raise
            if not isinstance(error, FileNotFoundError):
                gaps.append(f"skipped {file.name}: {error.strerror}")
        except OutOfTime:
            gaps.insert(0, f"time ran out in {file.name}, so the rest is unsearched; narrow path")
            return


def _entries(hits: list[Hit], context: int, deadline: float, encoding: str | None) -> Iterator[str]:
    """Each hit with its context, in grep's format. No line comes twice."""
    divider: list[str] = []
    for file, group in groupby(hits, key=lambda hit: hit.file):
        name = one_line(file.name)
        lines = dict(hit.line for hit in group)
        around = _around(file, lines, context, deadline, encoding)
        shown = 0
        for number, text in lines.items():
            first = max(number - context, shown + 1)
            last = number
            while last < number + context and last + 1 in around:
                last += 1
            rows = [
                f"{name}:{n}:{text}" if n == number else f"{name}-{n}-{around[n]}"
                for n in range(first, last + 1)
                if n == number or n in around
            ]
            yield "\n".join(rows if shown and first == shown + 1 else divider + rows)
            shown, divider = last, ["--"] if context else []


def _around(
    file: File, hits: dict[int, str], context: int, deadline: float, encoding: str | None
) -> dict[int, str]:
    """The lines near the hits, from a second reading, which keeps the first one simple and fast."""
    wanted: set[int] = set()
    for hit in hits:
        if len(wanted) < _MOST_LINES:
            wanted.update(range(max(1, hit - context), hit + context + 1))
    wanted -= hits.keys()
    found: dict[int, str] = {}
    if wanted:
        with suppress(Binary, OutOfTime, OSError):  # The hits stand, with less around them.
            found.update(lines_at(file, wanted, deadline, encoding))
    return found
