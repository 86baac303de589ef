"""The `search` action.

In a folder of several languages, those in which the pattern does not parse are skipped, with a
note.
"""

from pathlib import Path

from loom_tools import Context, ToolError
from loom_tools.code.files import Files
from loom_tools.code.wording import MOST_HITS, hit
from loom_tools.finding.page import Page
from loom_tools.syntax.languages import LANGUAGES, language_of
from loom_tools.syntax.patterns import refusal, unparsable_as, words_in
from loom_tools.syntax.source import Language
from loom_tools.text.wording import counted


def search(ctx: Context, files: Files, start: Path, language: Language | None, pattern: str) -> str:
    only = language or (None if start.is_dir() else language_of(start.name))
    refusals = _refusals(pattern, only)
    met: set[str] = set()

    def admit(language: Language) -> bool:
        met.add(language.grammar)
        return language.grammar not in refusals

    page, total, file_count = Page(ctx.budget), 0, 0
    for file, source in files.under(start, language, words=words_in(pattern), admit=admit):
        found = source.matches(pattern)
        files.check(file, source)
        for node in found[: max(0, MOST_HITS - total)]:
            first, end = source.span(node)
            last = source.line_at(max(first, end - 1))
            more = f" [to line {last}]" if last > source.line_at(first) else ""
            page.add(hit(file, source, first) + more)
        total, file_count = total + len(found), file_count + bool(found)

    if total:  # A pattern is written for a language, and its words are common in prose.
        files.unparsed.clear()
    if passed_over := sorted(met & refusals.keys()):
        if met <= refusals.keys():
            raise refusals[passed_over[0]]
        ctx.note(f"the pattern does not parse as {', '.join(passed_over)}, so those were skipped")
    if total > len(page.entries):
        ctx.note(
            f"the first {len(page.entries)} of {counted(total, 'match', 'es')} in "
            f"{counted(file_count, 'file')}; narrow path or pattern"
        )
    return page.text() or "No matches. A pattern matches whole nodes; $$$ stands for the rest."


def _refusals(pattern: str, only: Language | None) -> dict[str, ToolError]:
    """Why each grammar refuses the pattern. If all of them do, that is raised."""
    tried = [one for one in LANGUAGES if not only or one.name == only.name]
    refusals = {one.grammar: error for one in tried if (error := refusal(pattern, one))}
    if len(refusals) == len(tried):
        first = refusals[tried[0].grammar]
        raise first if only or first.kind == "too_large" else unparsable_as("code")
    return refusals
