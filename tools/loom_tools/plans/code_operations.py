"""The `code.*` operations, which edit source by its structure and add no syntax error.

A replaced definition takes with it the other names of a declaration such as `int a, b;`. A rewrite
keeps a closing `;`, and its glob passes over the languages in which the pattern does not parse.
"""

import re
from pathlib import Path

from loom_tools import ToolError
from loom_tools.files.matching import applied
from loom_tools.plans.fields import Fields
from loom_tools.plans.indenting import fitted
from loom_tools.plans.inserting import insertion
from loom_tools.plans.leftovers import dropped_word
from loom_tools.plans.replacing import require_count
from loom_tools.plans.rewrite_checks import drops_a_comment, regrouped, surplus, with_named_holes
from loom_tools.plans.stage import Stage
from loom_tools.plans.template import Template
from loom_tools.syntax.checks import added_doubt, added_fault
from loom_tools.syntax.languages import NAMES
from loom_tools.syntax.patterns import refusal, words_in
from loom_tools.syntax.source import LARGEST, Language, Source, Symbol, language_of
from loom_tools.text import diff
from loom_tools.text.encoding import printable
from loom_tools.text.line_ends import conform, end_near
from loom_tools.text.wording import counted

_PREAMBLES = ("@", "#[", "//", "/*", "# ", "--", "[")
_PUBLIC = re.compile(r"(export|pub)\b")


def replace(stage: Stage, op: Fields) -> None:
    path = stage.path(op["path"])
    name, text = stage.name(path), stage.text(path)
    source = parsed(text, language_for(name), name)
    symbol = source.find(op["name"], name)
    start, end = symbol.start, symbol.end
    old, margin = text[start:end], source.indent_at(start)
    content = op["content"].removeprefix("\ufeff").replace("\r\n", "\n")
    new = fitted(content, old.replace("\r\n", "\n"), margin, source.language)
    if not new:
        start, end = _with_its_lines(text, start, end)
    elif old.startswith(_PREAMBLES) and not new.startswith(_PREAMBLES):
        stage.note(f"the decorators or doc comment of {symbol.name} went too; content has none")
    elif (public := _PUBLIC.match(old)) and not re.search(rf"\b{public[1]}\b", new):
        stage.note(f"the {public[1]} of {symbol.name} went too; content has none")
    _note_blur(stage, source, symbol)
    new = conform(new, old, end_near(text, start))
    write_parsed(stage, path, source, [diff.Splice(start, end, new)])


def insert(stage: Stage, op: Fields) -> None:
    path = stage.path(op["path"])
    name = stage.name(path)
    source = parsed(stage.text(path), language_for(name), name)
    symbol = source.find(op.get("before") or op["after"], name)
    content = op["content"].removeprefix("\ufeff").replace("\r\n", "\n")
    if not content.strip():
        raise ToolError("content is empty. Give the code to insert.")
    _note_blur(stage, source, symbol)
    write_parsed(stage, path, source, [insertion(source, symbol, content, before="before" in op)])


def rewrite(stage: Stage, op: Fields) -> None:
    rule = with_named_holes(op["pattern"])
    pattern, template = op["pattern"], Template(rule, op["new"])
    left: list[str] = []
    words = words_in(pattern)
    counts: dict[str, int] = {}
    refusals: dict[str, ToolError | None] = {}  # by grammar: a pattern need not suit every one
    for path, text in stage.texts(op):
        name = stage.name(path)
        language = language_of(name) if "glob" in op else language_for(name)
        if language and language.grammar not in refusals:
            refusals[language.grammar] = refusal(pattern, language)
        if not language or refusals[language.grammar] or not all(word in text for word in words):
            continue
        if len(text) > LARGEST and "glob" in op:
            stage.note(f"skipped {name}, which is too large to parse")
            continue
        source = parsed(text, language, name)
        matches = []
        for match in source.matches(rule):
            if extra := [token for token in surplus(source, match, rule) if token != ";"]:
                place = f"{name}:{source.line_at(source.span(match)[0])}"
                left.append(f"{place} ({printable(' '.join(extra))[:30]})")
            else:
                matches.append(match)
        if matches:
            counts[name] = len(matches)
            splices = template.splices(source, matches)
            edited = write_parsed(stage, path, source, splices)
            if line := regrouped(source, matches, op["new"], splices, edited):
                stage.note(f"operators now group differently, so new needs brackets: {name}:{line}")
            if drops_a_comment(source, matches, splices):
                stage.note(f"a comment inside a match was dropped, in {name}")
    if not refusals:
        raise ToolError(f"{op['glob']} matches no file in {NAMES}. Use replace.", "no_match")
    if all(refusals.values()):
        raise next(filter(None, refusals.values()))
    if left and not counts:
        raise ToolError(
            f"Each match holds code that pattern lacks, which would be lost: {', '.join(left[:5])}"
            ". Add that code to pattern and new.",
            "no_match",
        )
    if left:
        stage.note(f"left {len(left):,} holding code that pattern lacks: {', '.join(left[:5])}")
    require_count(op, counts, finder="code, action=search")
    total = sum(counts.values())
    stage.note(
        f"{counted(total, 'match', 'es')} in {counted(len(counts), 'file')}, "
        "by syntax alone: this is not a semantic rename"
    )
    if word := dropped_word(pattern, op["new"]):
        stage.dropped[word] = None


def language_for(name: str) -> Language:
    if language := language_of(name):
        return language
    raise ToolError(f"{name} is in none of the languages that Loom parses: {NAMES}. Use replace.")


def parsed(text: str, language: Language, name: str) -> Source:
    if len(text) > LARGEST:
        raise ToolError(
            f"{name} is over {LARGEST >> 20} MiB, the limit for parsing. Use replace.", "too_large"
        )
    return Source(text, language)


def _note_blur(stage: Stage, source: Source, symbol: Symbol) -> None:
    if any(symbol.first_line <= line <= symbol.last_line for line, _ in source.errors()):
        stage.note(f"check the diff: a syntax error, or a macro, blurs the extent of {symbol.name}")


def _with_its_lines(text: str, start: int, end: int) -> tuple[int, int]:
    first, last = text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
    return (start, end) if (text[first:start] + text[end:last]).strip() else (first, last)


def write_parsed(stage: Stage, path: Path, source: Source, splices: list[diff.Splice]) -> str:
    name = stage.name(path)
    edited = applied(source.text, splices, name)
    if len(edited) > 2 * LARGEST:
        raise ToolError(f"{name} would be too large to parse. Use replace.", "too_large")
    if fault := added_fault(source, edited):
        line = "".join(edited.split("\n")[fault.line - 1 : fault.line]).rstrip()
        raise ToolError(
            f"It would add a syntax error to {name}, at {fault}:\n"
            f"{fault.line}\t{printable(diff.clip(line, fault.column))}\n"
            "Correct the new code. If it is valid as it is, use replace, which does not parse.",
            "parse_error",
        )
    if doubt := added_doubt(source, edited):
        stage.note(f"{name} now has a syntax error, or syntax that the parser lacks, at {doubt}")
    stage.write_text(path, edited)
    return edited
