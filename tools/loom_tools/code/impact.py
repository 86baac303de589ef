"""The `impact` action: what to know before changing a file or a symbol.

The files that change with it are those that share its latest commits. Merges and sweeping commits
are left out, and renames are not followed.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.code.definition import locate
from loom_tools.code.files import Files
from loom_tools.code.imports import Module
from loom_tools.code.inquiry import SYNTACTIC, Inquiry, is_scoped
from loom_tools.code.meaning import Meaning
from loom_tools.code.places import Place, occurrences_in, one_a_line
from loom_tools.code.resolving import resolve
from loom_tools.code.wording import heading, hit
from loom_tools.finding.page import one_line
from loom_tools.finding.vetting import vet
from loom_tools.memory.conflicts import rivals_of
from loom_tools.memory.opening import reading
from loom_tools.memory.wording import reminder
from loom_tools.syntax.source import Language, Source, Symbol, language_of
from loom_tools.syntax.uses import is_identifier, uses
from loom_tools.system.git import ask_git
from loom_tools.text.wording import abridged, counted
from loom_tools.workspace.claims.store import covering

_SHOWN = 15
_WIDTH = 450
_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__)/|(^|/)(test_[^/]*|tests?\.\w+|conftest\.py)$"
    r"|([._-](test|spec|unittest)|Tests?)\.\w+$"
)
_MOST_COMMITS = 200
_SWEEP = 50
"""A commit of more files than this says nothing about any two of them."""
_LOG = (
    *("--literal-pathspecs", "log", "--no-merges", "--no-renames", "--no-color", "--full-diff"),
    *("--relative", "--name-only", "-z", "--format=%x00", f"--max-count={_MOST_COMMITS}", "--"),
)

Found = Iterator[tuple[str, Source, list[int]]]
"""Files, each with the offsets at which it uses something."""


def impact(ctx: Context, files: Files, start: Path, language: Language | None, name: str) -> str:
    workspace = ctx.workspace
    users: Callable[[], list[str]] | None = None
    if name:
        file, source, symbol = locate(files, start, language, name)
        title = heading(file, symbol)
        users = partial(_users, ctx, files, file, source, symbol)
    elif start.is_dir():
        raise ToolError('impact needs a file or a name, such as path="src/app.py" or name="load".')
    else:
        file = workspace.relative(start)
        title = one_line(file)
        if language or language_of(file) or not start.is_file():
            for _, source in files.under(start, language):
                users = partial(_importing, ctx, files, _importers(ctx, files, file, source))

    # These come first, so that a long search for uses cannot take their time.
    record = [_history(ctx, file)]
    if not is_scoped(ctx):
        claims = [str(claim) for claim in covering(workspace, workspace.root / file)]
        record += [_decisions(ctx, file), _section("Claims", claims)]
    else:  # Their words may tell of any part of the project.
        record.append("Decisions and claims: not shown within a scope")
    if users is None:
        return "\n".join([title, "Used by: unknown, as Loom does not parse this file", *record])
    return "\n".join([title, *users(), *record])


def _users(ctx: Context, files: Files, file: str, home: Source, symbol: Symbol) -> list[str]:
    name = symbol.name.rpartition(".")[2]
    inquiry, found = Inquiry(ctx), []
    if not is_identifier(name):
        files.gaps.append(f"the uses of {symbol.name} cannot be found by name; try search")
    else:
        for user, source in _possible_users(ctx, files, ctx.workspace.root, home, [name]):
            files.check(user, source)
            found += occurrences_in(user, source, name)
    own = [p for p in found if p.file == file and p.end in symbol.name_at]
    resolved = resolve(inquiry, Meaning(own, list(own)), found, ctx.workspace.resolve("."))
    if not resolved:
        inquiry.note_syntactic()
        return _lists(_rows([place for place in found if not place.defines]))
    inquiry.note_resolved()
    sure = sorted(resolved.uses + resolved.related)
    users = {place.file for place in sure}
    unsure = [place for place in resolved.unresolved if place.file not in users]
    counts = Counter(place.file for place in one_a_line(resolved.unresolved))
    lists = _lists(
        [
            *(
                (user, f"{row} [and {counts[user]:,} unresolved]" if counts[user] else row)
                for user, row in _rows(sure)
            ),
            *((user, f"{row} [unresolved]") for user, row in _rows(unsure)),
        ]
    )
    if others := list(dict.fromkeys(one_line(place.file) for place in resolved.namesakes)):
        lists.append(f"Namesakes, which resolve elsewhere: in {abridged(others, _SHOWN)}")
    return lists


def _importing(ctx: Context, files: Files, found: Found) -> list[str]:
    rows = []
    for user, source, places in found:
        files.check(user, source)
        if places:
            count = len(set(map(source.line_at, places)))
            rows.append((count, user, hit(user, source, min(places))))
    ctx.note(SYNTACTIC)
    return _lists(_most_first(rows))


def _rows(places: list[Place]) -> list[tuple[str, str]]:
    by_file = (list(group) for _, group in groupby(one_a_line(places), lambda place: place.file))
    return _most_first([(len(group), group[0].file, str(group[0])) for group in by_file])


def _most_first(rows: list[tuple[int, str, str]]) -> list[tuple[str, str]]:
    """From each file's count of lines, name and first hit, its name and its row."""
    return [
        (user, f"{first} [and {count - 1:,} more]" if count > 1 else first)
        for count, user, first in sorted(rows, key=lambda row: -row[0])
    ]


def _lists(rows: list[tuple[str, str]]) -> list[str]:
    return [
        _section(label, [row for user, row in rows if bool(_TEST.search(user)) == tests], "file")
        for label, tests in (("Used by", False), ("Tests", True))
    ]


def _importers(ctx: Context, files: Files, file: str, home: Source) -> Found:
    """Files that import it, and those that use its top-level names where no import is needed."""
    root, reach = ctx.workspace.root, home.language.unimported
    real = root / file
    module = Module(real, home.language)
    tops = home.top_names()
    names = sorted(filter(is_identifier, tops - {"_", "init", "main"})) if reach else []

    def candidates() -> Iterator[tuple[str, Source]]:
        if module.folder:
            yield from _possible_users(ctx, files, module.folder, home, [""])
        words = names if reach == "project" else []
        if home.language.imports:
            words = [*words, module.word]
        for user, source in _possible_users(ctx, files, root, home, words):
            if not (module.folder and (root / user).is_relative_to(module.folder)):
                yield user, source

    for user, source in candidates():
        if user != file:
            places = [source.span(node)[0] for node in module.imports_in(source, root / user)]
            if names and (reach == "project" or (root / user).parent == real.parent):
                places += [use.start for use in uses(source, names)]
            yield user, source, places


def _possible_users(
    ctx: Context, files: Files, folder: Path, home: Source, words: list[str]
) -> Iterator[tuple[str, Source]]:
    """The files in `folder`, or in the scope if that is narrower, that could use `home`."""
    scope = ctx.workspace.resolve(".")
    start = folder if folder.is_relative_to(scope) else scope
    return files.under(
        start,
        None if start.is_dir() else home.language,
        words=words,
        need=any,
        admit=home.language.is_kin,
    )


def _history(ctx: Context, file: str) -> str:
    """The files that git has seen change along with this one, most often first."""
    output = ask_git([*_LOG, file], ctx.workspace.root, ctx.host.environment(), ctx.time_left() / 4)
    if output is None:
        return "Changes with: unknown, as git gave no history"
    listed = (set(commit.split("\0")) - {""} for commit in output.split("\0\0\n"))
    commits = [names for names in listed if 0 < len(names) <= _SWEEP]
    counts = Counter(other for names in commits for other in names - {file})
    shown = sorted((-counts[other.name], other.name) for other in vet(ctx.workspace, counts))
    total = counted(len(commits), "commit")
    rows = [f"{one_line(name)}: {counts[name]} of {total}" for _, name in shown]
    return _section("Changes with", rows, "file")


def _decisions(ctx: Context, file: str) -> str:
    try:
        with reading(ctx.workspace, read_only=ctx.settings.read_only, wait=1) as graph:
            targets = graph.tree.leading_to(path := graph.place.stored(file))
            nodes = graph.on_targets(targets, -1)
            rows = [
                reminder(graph.tree, node, path, targets, rivals_of(graph, node))
                for node in nodes[:_SHOWN]
            ]
            ctx.notes += graph.notes
    except ToolError as error:
        return f"Decisions: unknown. {error.message}"
    return _section("Decisions", rows, total=len(nodes))


def _section(label: str, rows: list[str], unit: str = "", total: int = 0) -> str:
    total = total or len(rows)
    if not total:
        return f"{label}: none"
    share = f"{_SHOWN} of " if total > _SHOWN else ""
    amount = share + (counted(total, unit) if unit else f"{total:,}")
    return "\n  ".join([f"{label} ({amount}):", *(row[:_WIDTH] for row in rows[:_SHOWN])])
