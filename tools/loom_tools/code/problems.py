"""The `problems` action: a file's or a folder's errors and warnings.

With `name`, it lists those within that definition. An answer is called incomplete if some files had
only their syntax checked, or none.
"""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.api.requests import Data
from loom_tools.code.definition import locate
from loom_tools.code.files import Files
from loom_tools.code.foreign import ForeignFolders
from loom_tools.code.inquiry import Inquiry, by_server, is_scoped
from loom_tools.finding.choice import choose
from loom_tools.finding.page import Page, one_line
from loom_tools.finding.vetting import vet
from loom_tools.lsp.asking import ask
from loom_tools.lsp.blind_spots import BROKEN, blind_spot
from loom_tools.lsp.diagnostics import Problem, problems_in, question_for
from loom_tools.syntax.checks import faults_in
from loom_tools.syntax.source import Language, language_of
from loom_tools.text.wording import abridged, counted

_SECONDS = 35.0
_AT_ONCE = 50
_MOST_SHOWN = 50
_FILES_NAMED = 10
_UNPARSED = "a syntax error, or syntax that the parser lacks"


def problems(ctx: Context, files: Files, start: Path, language: Language | None, name: str) -> str:
    lines = None
    if name:
        file, _, symbol = locate(files, start, language, name)
        start, lines = ctx.workspace.resolve(file), range(symbol.first_line, symbol.last_line + 1)
    inquiry = Inquiry(ctx, _SECONDS)
    chosen = _chosen(ctx, files, start, language)
    found, checked = _from_servers(inquiry, chosen)
    unchecked = sorted(set(chosen) - set(checked))
    faults, parsed = _from_syntax(ctx, files, unchecked, language)
    found = [each for each in found + faults if lines is None or each.line in lines]
    if not chosen:
        return "Nothing was checked: no file there is in a language that Loom knows."

    errors = sum(each.severity == "error" for each in found)
    amounts = [(errors, "error"), (len(found) - errors, "warning")]
    total = " and ".join(counted(*amount) for amount in amounts if amount[0])
    parts = []
    if checked:
        servers = ", ".join(inquiry.servers)
        parts.append(f"{servers} checked {name or counted(len(checked), 'file')}")
    if parsed:
        parts.append(f"only the syntax of {counted(parsed, 'file')} was checked, not types")
    if len(unchecked) > parsed:
        parts.append(f"{counted(len(unchecked) - parsed, 'file')} could not be checked")
    is_whole = not (unchecked or inquiry.doubts or files.gaps)
    nothing = "Incomplete, with nothing found" if checked or parsed else "Unknown"
    verdict = total or ("No problems" if is_whole else nothing)
    if inquiry.doubts:
        ctx.note(" ".join(inquiry.doubts))
    if inquiry.servers and unchecked and start.is_dir():
        ctx.note(f"no server checked {abridged(list(map(one_line, unchecked)), _FILES_NAMED)}")
    for server in inquiry.servers:
        if limit := blind_spot(server, checked):
            ctx.note(limit)
    return _listed(ctx, f"{verdict}: {'; '.join(parts)}", found)


def _chosen(ctx: Context, files: Files, start: Path, language: Language | None) -> list[str]:
    """The files that Loom parses or has a server for. A file that is `start` always counts."""
    names, gaps = choose(ctx, start)
    files.gaps += gaps
    if not start.is_dir():
        return [file.name for file in vet(ctx.workspace, names)]
    if language:
        code = [name for name in names if (own := language_of(name)) and own.name == language.name]
    else:
        others = {Path(name).suffix: name for name in names if not language_of(name)}
        served = {s for s, name in others.items() if ask(ctx, name, [], seconds=1).server}
        code = [name for name in names if language_of(name) or Path(name).suffix in served]
    foreign, chosen = ForeignFolders(start), []
    left_out: dict[str, None] = {}
    for file in vet(ctx.workspace, code):
        if around := foreign.around(file.real):
            left_out[one_line(ctx.workspace.relative(around[0]))] = None
        else:
            chosen.append(file.name)
    if left_out:
        ctx.note(f"left out {abridged(list(left_out), _FILES_NAMED)}, which is not the project's")
    return chosen


def _from_servers(inquiry: Inquiry, chosen: list[str]) -> tuple[list[Problem], list[str]]:
    """The problems, and the files for which a server answered."""
    found: list[Problem] = []
    checked: list[str] = []
    if is_scoped(inquiry.ctx):
        inquiry.doubts["Types are not checked within a scope: errors may tell of other files."] = (
            None
        )
        return found, checked
    silent: list[str] = []
    for file, items in _diagnostics(inquiry, chosen):
        found += problems_in(one_line(file), items)
        is_python = file.endswith((".py", ".pyi"))
        (silent if is_python and not items else checked).append(file)
    excluded: list[str] = []
    for file, items in _diagnostics(inquiry, silent, BROKEN):
        (checked if items else excluded).append(file)
    if excluded:
        inquiry.doubts["The server's settings exclude some files."] = None
    return found, checked


def _diagnostics(
    inquiry: Inquiry, files: list[str], text: str | None = None
) -> Iterator[tuple[str, list[Data]]]:
    """Those of each file for which a server answers. `text` stands in for what each holds."""
    for group in by_server(files):
        for first in range(0, len(group), _AT_ONCE):
            batch = group[first : first + _AT_ONCE]
            questions = [question_for(inquiry.ctx.workspace.root / file) for file in batch]
            results = inquiry.ask(batch[0], questions, dict.fromkeys(batch, text) if text else None)
            for file, result in zip(batch, results, strict=True):
                if result and "items" in result:
                    yield file, result["items"]


def _from_syntax(
    ctx: Context, files: Files, names: list[str], language: Language | None
) -> tuple[list[Problem], int]:
    """The syntax errors, and how many of the files were parsed."""
    found, parsed = [], 0
    for name in filter(lambda name: language or language_of(name), names):
        if time.monotonic() > files.deadline:
            files.gaps.append(f"time ran out at {one_line(name)}; narrow path")
            break
        try:
            for file, source in files.under(ctx.workspace.root / name, language):
                parsed += 1
                found += [
                    Problem(
                        one_line(file), fault.line, "error", fault.reason or _UNPARSED, "syntax"
                    )
                    for fault in faults_in(source.text, source.language)[:1]
                ]
        except ToolError as error:
            files.gaps.append(f"skipped {error.message}")
    return found, parsed


def _listed(ctx: Context, title: str, found: list[Problem]) -> str:
    """Errors come first."""
    found = sorted(found, key=lambda each: (each.severity, each))
    page = Page(ctx.budget, [title, *map(str, found[:_MOST_SHOWN])])
    if rest := found[len(page.entries) - 1 :]:
        counts = [f"{file} ({n:,})" for file, n in Counter(p.path for p in rest).most_common()]
        where = abridged(counts, _FILES_NAMED)
        ctx.note(f"{len(rest):,} more are in {where}; narrow path, or give name")
    return page.text()
