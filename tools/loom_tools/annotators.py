"""The annotators, which add `[loom]` lines to a call that read or wrote files."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from loom_tools.api.context import Context
from loom_tools.lsp.diagnostics_requests import Rewrite, have_checked
from loom_tools.memory.place import may_have_decisions
from loom_tools.text.wording import abridged

_SYNTAX_NOTES = 3


class FileUse(NamedTuple):
    """One file that a call read or wrote, or would have written but for a dry run."""

    path: str
    written: bool = False
    edit: tuple[str, bytes | None, bytes, str | None] | None = None
    """The real name, old bytes if any, new bytes and encoding, if the syntax is yet unchecked."""
    rewrite: Rewrite | None = None
    """What a language server is to check."""
    lines: range | None = None
    """The numbers of the lines that a read showed. Negative ones count from the end."""


def annotate(ctx: Context, *files: FileUse) -> None:
    """Run each annotator in order. A write has landed by now, so none of them may raise."""
    for annotator in ANNOTATORS:
        annotator(ctx, files)


def _syntax_errors(ctx: Context, files: Sequence[FileUse]) -> None:
    if not (edits := [file.edit for file in files if file.edit]):
        return
    # Imported here, so that a read does not pay for them.
    from loom_tools.documents import checks as document_checks
    from loom_tools.syntax import checks as source_checks

    notes = {
        edit[0]: note
        for edit in edits
        if (note := source_checks.new_error_note(*edit) or document_checks.new_error_note(*edit))
    }
    for note in list(notes.values())[:_SYNTAX_NOTES]:
        ctx.note(note)
    if others := list(notes)[_SYNTAX_NOTES:]:
        ctx.note(f"there are new syntax errors in {abridged(others, _SYNTAX_NOTES)} too")


def _new_errors(ctx: Context, files: Sequence[FileUse]) -> None:
    if ctx.settings.diagnostics and (rewrites := [file.rewrite for file in files if file.rewrite]):
        have_checked(ctx, rewrites)


def _decisions(ctx: Context, files: Sequence[FileUse]) -> None:
    if may_have_decisions(ctx.workspace):
        from loom_tools.memory.reminders import remind

        remind(ctx, {file.path: partial(_in_view, file) for file in files})


def _in_view(file: FileUse) -> list[range] | None:
    """The lines that were read, or those around each change."""
    from loom_tools.text.alignment import differing
    from loom_tools.text.encoding import text_of

    if not ((rewrite := file.rewrite) and rewrite.before and rewrite.after):
        return [file.lines] if file.lines else None
    old, new = (text_of(data, rewrite.encoding) or "" for data in (rewrite.before, rewrite.after))
    found, line, at = [], 1, 0
    for stretch in differing(old, new):
        line, at = line + new.count("\n", at, stretch.start), stretch.start
        found.append(range(max(1, line - 1), line + new.count("\n", at, stretch.stop) + 1))
    return found


ANNOTATORS: list[Callable[[Context, Sequence[FileUse]], None]] = [
    _syntax_errors,
    _new_errors,
    _decisions,
]
