"""How a tool that writes tells the server what to check. The server adds the lines itself."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from loom_tools.api.context import Context
from loom_tools.api.requests import Data, Request
from loom_tools.errors import ToolError
from loom_tools.text.encoding import decode_file, printable
from loom_tools.workspace.changeset.record import Entry, Version, is_file

MOST_FILES = 500
MOST_BYTES = 8 << 20

SUFFIXES: Request[[], tuple[str, ...]] = Request("diagnostics_suffixes", tuple)
"""The endings of the files that have a language server."""
BEFORE_REMOVAL: Request[[list[str]], object] = Request("diagnostics_before_removal", bool)
"""These files are about to go, so this is the last chance to see the errors with them there."""
WRITTEN: Request[[Data, Data], object] = Request("diagnostics_written", bool)
"""It takes each file's old text, which is None if it is new, and a dry run's new texts."""


class Rewrite(NamedTuple):
    """A file before and after a change. None stands for no file."""

    path: str
    """It is absolute and real."""
    before: bytes | None
    after: bytes | None
    encoding: str | None = None
    dry_run: bool = False

    @classmethod
    def of(cls, entry: Entry, dry_run: bool = False) -> "Rewrite":
        return cls(entry.path, _content(entry.before), _content(entry.after), None, dry_run)


def before_commit(ctx: Context, entries: Iterable[Entry]) -> None:
    """Call it before a change that may delete or rename files."""
    if ctx.settings.diagnostics:
        gone = [each.path for each in entries if is_file(each.before) and not is_file(each.after)]
        if gone:
            with suppress(ToolError):
                BEFORE_REMOVAL.ask(ctx.host, gone)


def have_checked(ctx: Context, rewrites: Iterable[Rewrite]) -> None:
    """Have the errors that these introduced added to the call's result. It raises nothing."""
    try:
        suffixes = SUFFIXES.ask(ctx.host)
    except ToolError:
        return
    sources = [e for e in rewrites if e.path.endswith(suffixes) and e.before != e.after]
    size = sum(max(len(each.before or b""), len(each.after or b"")) for each in sources)
    if len(sources) > MOST_FILES or size > MOST_BYTES:
        limit = f"{MOST_FILES} source files or {MOST_BYTES >> 20} MiB"
        ctx.note(f"not checked for new errors: the change is over {limit}")
    elif sources:
        before = {each.path: _text(each.before, each.encoding) for each in sources}
        proposed = {each.path: _text(each.after, each.encoding) for each in sources if each.dry_run}
        WRITTEN.tell(ctx.host, before, proposed)


def _content(version: Version | None) -> bytes | None:
    return version.content if version and is_file(version) else None


def _text(data: bytes | None, encoding: str | None) -> str | None:
    """A binary file is no more use to a compiler than a missing one."""
    with suppress(ToolError):
        return None if data is None else printable(decode_file(data, "", encoding)[0])
    return None
