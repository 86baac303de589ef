"""The `outline` action."""

from pathlib import Path

from loom_tools import Budget, Context
from loom_tools.code.definition import locate
from loom_tools.code.files import Files
from loom_tools.code.wording import extent
from loom_tools.finding.page import Page, one_line
from loom_tools.syntax.languages import NAMES
from loom_tools.syntax.source import Language, Symbol

Row = tuple[int, str]
"""A depth, and a line of the outline."""


def outline(ctx: Context, files: Files, start: Path, language: Language | None, name: str) -> str:
    """All of it, or one symbol's part. What does not fit loses its deepest levels first."""
    rows: list[Row] = []
    if name:
        file, source, top = locate(files, start, language, name)
        inside = [s for s in source.symbols if top.start <= s.start and s.end <= top.end]
        rows = _rows(file, [s._replace(depth=s.depth - top.depth) for s in inside])
    else:
        size = 0
        for file, source in files.under(start, language):
            files.check(file, source)
            added = _rows(file, source.symbols) or [(0, f"{one_line(file)}: no definitions")]
            rows += added
            size += _size(added, 0, ctx.budget)
            if size > ctx.budget.text:
                break
    if not rows:
        return f"No source files in {language.name if language else NAMES}."

    deepest = max(depth for depth, _ in rows)
    levels = 0
    while levels < deepest and _size(rows, levels + 1, ctx.budget) <= ctx.budget.text:
        levels += 1
    if levels < deepest:
        ctx.note("nested definitions were left out; narrow path, or pass name for one class")
    page = Page(ctx.budget)
    for depth, row in rows:
        if depth <= levels and not page.add(row):
            ctx.note(f"the outline stops before {row.strip()[:200]}; narrow path")
            break
    return page.text()


def _rows(file: str, symbols: list[Symbol]) -> list[Row]:
    return [
        (s.depth, f"{'  ' * s.depth or f'{one_line(file)}:'}{extent(s)} {s.signature}")
        for s in symbols
        if s.depth >= 0
    ]


def _size(rows: list[Row], levels: int, budget: Budget) -> int:
    return sum(budget.size(f"{row}\n") for depth, row in rows if depth <= levels)
