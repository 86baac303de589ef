"""The lines that may still use a name that was renamed, once the whole plan is staged."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path

from loom_tools import ToolError
from loom_tools.plans.place_lists import listed
from loom_tools.plans.rename_record import Left
from loom_tools.plans.stage import Stage
from loom_tools.syntax.source import Source
from loom_tools.syntax.tree import encodable, select
from loom_tools.text.encoding import printable
from loom_tools.text.wording import counted
from loom_tools.workspace.changeset.record import is_file

_WIDTH = 100
_FIRST_PART = re.compile(r"""["'`](\w{2,})(?:["'] *\+|\$?\{|%s)""")
"""As in `"visit_" + kind`, `f"visit_{kind}"` and `"visit_%s"`."""
_LOOKUP = re.compile(r"\b((?:get|has|set)attr)\([^,\n]+, *[A-Za-z_]\w*(?![\w\"'])")
"""As in `getattr(app, method)`."""
_SETTINGS = re.compile(r"\.(toml|cfg|ini|ya?ml)$|(^|/)(package|deno|jsr|[tj]sconfig[^/]*)\.json$")


def leave(stage: Stage, path: Path, text: str, offsets: Iterable[int], word: str) -> None:
    """Record places in `text` at which `word` may still mean what was renamed."""
    if lines := {text.count("\n", 0, offset) for offset in offsets}:
        stage.renames.left.append(Left(stage.origins.get(str(path), str(path)), text, lines, word))


def in_strings(source: Source, word: str) -> Iterator[int]:
    """Where a string holds the word as a name or as code would, rather than as prose."""
    name = rf"(?<![\w$]){re.escape(word)}(?![\w$])"
    whole = re.compile(rf"""["'`]?(?:[\w.]+[.:])?({name})(?:\.[\w.]+)?["'`]?""")
    code = re.compile(rf"(?<=\w\.){name}|{name}(?=\()|(?<=import ){name}")
    for node in select(source.root, {"regex": encodable(word).replace("$", r"\$")}):
        if "string" not in node.kind():
            continue
        if any(word in source.text_of(part) for part in node.named_children()):
            continue
        start, end = source.span(node)
        if match := whole.fullmatch(source.text, start, end):
            yield match.start(1)
            continue
        is_docstring = any(above.kind() == "expression_statement" for above in node.ancestors()[:2])
        for match in code.finditer(source.text, start, end):
            if not is_docstring or ">>>" in source.line(source.line_at(match.start())):
                yield match.start()


def leave_computed(stage: Stage, texts: Mapping[Path, str], word: str) -> None:
    """Record the lines that may put the word together at run time, or look it up from a string."""
    quoted = re.compile(rf"""["']{re.escape(word)}["']""")
    for path, text in texts.items():
        for match in _FIRST_PART.finditer(text):
            part = match[1]
            rest = word.removeprefix(part)
            if rest and rest != word and (part.endswith("_") or rest[0].isupper()):
                leave(stage, path, text, [match.start()], part)
        if "attr(" in text and quoted.search(text):
            for match in _LOOKUP.finditer(text):
                leave(stage, path, text, [match.start()], match[1])


def leave_in_settings(stage: Stage, pattern: str, word: str) -> None:
    """Record matches in the files that name entry points and sources, which no server edits."""
    for name in filter(_SETTINGS.search, stage.touched.names):
        path = stage.ctx.workspace.root / name
        with suppress(ToolError):
            text = _text(stage, path)
            leave(stage, path, text, (each.start() for each in re.finditer(pattern, text)), word)


def rename_leftovers(stage: Stage, room: int) -> list[str]:
    """The notes of the plan's renames, and then the lines that they left."""
    moved = {origin: path for path, origin in stage.origins.items()}
    found: dict[tuple[str, int], str] = {}
    for left in stage.renames.left:
        path = Path(moved.get(left.origin, left.origin))
        with suppress(ToolError):  # A later operation deleted it.
            lines = _text(stage, path).split("\n")
            word = re.compile(rf"(?<![\w$]){re.escape(left.word)}(?!\w|\$(?!\{{))")
            for number in _followed(left, lines):
                if match := word.search(line := lines[number].strip()):
                    start = max(0, match.end() - _WIDTH)
                    found[stage.name(path), number + 1] = printable(line[start : start + _WIDTH])
    notes = list(stage.renames.notes)
    budget = stage.ctx.budget
    fitting = sum(size <= room // 4 for size in accumulate(budget.size(each) + 8 for each in notes))
    if more := len(notes) - fitting:
        notes[fitting:] = [f"{more:,} more notes on renames do not fit"]
    if found:
        places = [(name, n, f"{name}:{n}: {line}") for (name, n), line in sorted(found.items())]
        notes.append(f"not renamed, and may mean the same; check {counted(len(found), 'line')}:")
        notes += listed(places, budget, room * 3 // 4)
    return notes


def _text(stage: Stage, path: Path) -> str:
    if path not in stage.writers:
        return stage.ctx.workspace.read_text(path)
    return stage.text(path) if is_file(stage.change.version(path)) else ""


def _followed(left: Left, lines: list[str]) -> Iterator[int]:
    """Where the recorded lines are now. A changed stretch stands for each line that was in it."""
    before = left.text.split("\n")
    if before == lines:
        yield from left.lines
        return
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, lines).get_opcodes():
        inside = [number for number in left.lines if start <= number < end]
        if end - start == new_end - new_start:
            yield from (number - start + new_start for number in inside)
        elif inside:
            yield from range(new_start, new_end)
