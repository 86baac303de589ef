"""Finding one definition in a file or a folder, and the `symbol` action."""

import re
from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.code.files import Files
from loom_tools.code.wording import heading
from loom_tools.syntax.source import Language, Source, Symbol, primary_symbols, split_name
from loom_tools.text.encoding import printable

_CANDIDATES = 20


def locate(
    files: Files, start: Path, language: Language | None, name: str
) -> tuple[str, Source, Symbol]:
    """The file that defines `name`, its source and the symbol. Otherwise a ToolError."""
    wanted = split_name(name)[0]
    found: list[tuple[str, Symbol]] = []
    kept: tuple[str, Source] | None = None
    for file, source in files.under(start, language, words=re.findall(r"\w+", wanted)[-1:]):
        if not start.is_dir():
            files.check(file, source)
            return file, source, source.find(name, file)
        if named := source.named(name):
            # Only one tree is kept: that of the first of the primary_symbols.
            if not found or found[0][1] not in primary_symbols([found[0][1], *named]):
                found, kept = [], (file, source)
            if not found or named[0] in primary_symbols([found[0][1], *named]):
                found += [(file, symbol) for symbol in named]
        else:
            files.check(file, source)  # A syntax error may hide it.
    if not kept:
        raise ToolError(
            f"No file there defines {name}. Check its spelling, or try references or "
            "content_search. Ignored files count only when path names them.",
            "no_match",
        )
    if found[1:]:
        listed = [heading(*one) for one in found[:_CANDIDATES]]
        raise ToolError(
            f"{name} has {len(found):,} definitions. Choose one with path, a fuller name, or "
            f"name:LINE:\n" + "\n".join(listed) + ("\n..." if len(found) > _CANDIDATES else ""),
            "ambiguous",
        )
    files.check(*kept)
    files.unparsed.clear()  # They matter only if the definition is missing.
    return *kept, found[0][1]


def show(ctx: Context, file: str, source: Source, symbol: Symbol) -> str:
    """A heading, then the definition as it is indented in the file."""
    before = source.text[source.text.rfind("\n", 0, symbol.start) + 1 : symbol.start]
    text = ("" if before.strip() else before) + source.text[symbol.start : symbol.end]
    text = text.replace("\r\n", "\n")
    title, budget = f"{heading(file, symbol)}\n", ctx.budget
    if (kept := budget.head(text, budget.text - budget.size(title))) != text:
        text = kept.rpartition("\n")[0] or kept
        last = symbol.first_line + text.count("\n")
        where = "at" if "\n" in kept else "within"
        ctx.note(f"cut {where} line {last}; go on with file_read offset={last + 1}, or use outline")
    return printable(title + text)
