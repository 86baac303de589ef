"""Replacing all of a file's text while keeping the way the file spells it."""

import os
from pathlib import Path
from typing import NamedTuple

from loom_tools.errors import ToolError, os_errors
from loom_tools.text.diff import excerpt
from loom_tools.text.encoding import UNDECODED, Encoding, has_undecoded, text_of
from loom_tools.text.line_ends import conform
from loom_tools.workspace.changeset.seen import Mark, keep, last_seen
from loom_tools.workspace.changeset.staging import changeset
from loom_tools.workspace.paths import PathRules


class Written(NamedTuple):
    name: str
    before: bytes | None
    """None if the file is new."""
    after: bytes
    change: str | None
    """None if the file already held this text."""


def overwrite(
    workspace: PathRules,
    path: str | os.PathLike[str],
    content: str,
    *,
    tool: str,
    encoding: str | None = None,
    force: bool = False,
    check_drift: bool = False,
) -> Written:
    real = workspace.resolve(path, write=True)
    name = workspace.relative(real)
    if os.fspath(path).endswith(("/", "/.")):
        raise ToolError(f"{path} names a directory. Add a file name; its folders will be made.")
    with changeset(workspace, [real], tool=tool) as change:
        created = not change.exists(real)
        old = b"" if created else change.read(real)
        data = _spell(content, old, name, encoding, force)
        if not created and data == old:
            keep(workspace, real, Mark.of(old))
        elif check_drift and not (created or force):
            _require_seen(workspace, real, old)
        change.write(real, data)
        return Written(name, None if created else old, data, change.commit())


def _spell(content: str, old: bytes, name: str, requested: str | None, force: bool) -> bytes:
    """`content` in the encoding and line ends of `old`."""
    encoding = Encoding.of(old, requested)
    text = text_of(old, requested)
    # Text from `read_text` carries the file's undecoded bytes, and may put them back.
    carried = text is not None and has_undecoded(content) and has_undecoded(text)
    encoding.require_writable(UNDECODED.sub("", content) if carried else content, "content")
    if text is None:
        if not force:
            raise ToolError(
                f"{name} is a binary file. Pass force to replace it with text.", "binary"
            )
        return Encoding.of(b"", requested).encode(content)
    if not (requested or force or carried or content.isascii()) and has_undecoded(text):
        raise ToolError(
            f"{name} is not valid {encoding.codec}, so this write would change its encoding. "
            'Name the one to keep, such as encoding="latin-1", or pass force.'
        )
    if encoding.bom:
        content = content.removeprefix("\ufeff")
    return encoding.encode(conform(content, text))


def _require_seen(workspace: PathRules, real: Path, content: bytes) -> None:
    """Raise `stale` if the file, which holds `content`, changed since it was read or written."""
    name = workspace.relative(real)
    mark = last_seen(workspace, real)
    with os_errors(name):
        if mark is None or mark.matches(content, real.stat().st_mtime_ns):
            return
    seen = mark.content()
    if seen is None:
        detail = (
            f"It had {mark.size:,} bytes and has {len(content):,}; no copy was kept to compare."
        )
    else:
        detail = f"What changed:\n{excerpt(name, seen, content)}"
    raise ToolError(
        f"{name} has changed since this server last read or wrote it, so nothing was written. "
        f"Read it again and keep that change, or pass force to overwrite it. {detail}",
        "stale",
    )
