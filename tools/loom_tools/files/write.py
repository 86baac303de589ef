"""The `file_write` tool.

A file that already holds the text is not touched, and is not stale. Nor is one that was deleted.
Non-ASCII text over a file that does not decode needs `force`, or better, the file's `encoding`.
"""

from loom_tools import Context, tool
from loom_tools.annotators import FileUse, annotate
from loom_tools.files.replaced import loss
from loom_tools.lsp.diagnostics_requests import Rewrite
from loom_tools.text.wording import counted
from loom_tools.workspace.changeset.seen import last_seen
from loom_tools.workspace.lookalikes import lookalike
from loom_tools.workspace.overwrite import overwrite


@tool(name="file_write", idempotent=True, takes_claim=True, paths=["path"])
def FileWrite(
    ctx: Context, path: str, content: str, force: bool = False, encoding: str | None = None
) -> str:
    """Create or replace a text file. Makes folders; keeps mode, encoding and line ends.

    Args:
        force: Even if it is binary, or changed since it was read.
    """
    real = ctx.workspace.resolve(path, write=True)
    was_read = last_seen(ctx.workspace, real) is not None
    name, before, after, change = overwrite(
        ctx.workspace,
        path,
        content,
        tool="file_write",
        encoding=encoding,
        force=force,
        check_drift=True,
    )
    if before is None and (twin := lookalike(ctx.workspace, real)):
        ctx.note(f"this is a new file beside {twin}, whose name looks the same")
    elif change and before and (lost := loss(before, after, encoding, was_read=was_read)):
        ctx.note(f"{lost}; undo with change={change} brings the old content back")
    edit = (name, before, after, encoding) if change else None
    rewrite = Rewrite(str(ctx.workspace.root / name), before, after, encoding)
    annotate(ctx, FileUse(path, written=change is not None, edit=edit, rewrite=rewrite))
    if change is None:
        return f"{name} already holds this text, in its own line ends. Nothing was written."
    ctx.report_change(change)
    verb = "Created" if before is None else "Wrote"
    return f"{verb} {name} ({counted(len(after), 'byte')})."
