"""The annotators, which add `[loom]` lines to a call that read or wrote files."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from loom_tools.api.context import Context
from loom_tools.lsp.diagnostics_requests import Rewrite, have_checked
from loom_tools.memory.reminders import remind


class FileUse(NamedTuple):
    """One file that a call read or wrote, or would have written but for a dry run."""

    path: str
    written: bool = False
    edit: tuple[str, bytes, bytes, str | None] | None = None
    """The real name, old bytes, new bytes and encoding, if the tool did not check the syntax."""
    rewrite: Rewrite | None = None
    """What a language server is to check."""


def annotate(ctx: Context, *files: FileUse) -> None:
    """Run each annotator in order. A write has landed by now, so none of them may raise."""
    for annotator in ANNOTATORS:
        annotator(ctx, files)


def _syntax_errors(ctx: Context, files: Sequence[FileUse]) -> None:
    for file in files:
        if file.edit:
            from loom_tools.syntax.checks import new_error_note  # A read does not pay for it.

            if note := new_error_note(*file.edit):
                ctx.note(note)


def _new_errors(ctx: Context, files: Sequence[FileUse]) -> None:
    if ctx.settings.diagnostics and (rewrites := [file.rewrite for file in files if file.rewrite]):
        have_checked(ctx, rewrites)


def _decisions(ctx: Context, files: Sequence[FileUse]) -> None:
    remind(ctx, [file.path for file in files])


ANNOTATORS: list[Callable[[Context, Sequence[FileUse]], None]] = [
    _syntax_errors,
    _new_errors,
    _decisions,
]
