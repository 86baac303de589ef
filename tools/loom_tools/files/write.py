"""The `file_write` tool."""

from loom_tools.context import Context
from loom_tools.decisions.reminders import remind
from loom_tools.definition import tool
from loom_tools.files.overwrite import overwrite


@tool(name="file_write", idempotent=True)
def FileWrite(
    ctx: Context, path: str, content: str, force: bool = False, encoding: str | None = None
) -> str:
    """Create or replace a text file, making its folders. Keeps its mode, encoding and line ends.

    Args:
        force: Replace a file that is binary, or has changed since it was read.
    """
    written = overwrite(
        ctx.workspace,
        path,
        content,
        tool="file_write",
        encoding=encoding,
        force=force,
        check_drift=True,
    )
    remind(ctx, [path])
    if written.change is None:
        return f"{written.name} already holds this text, in its own line ends. Nothing was written."
    ctx.note(f"change: {written.change}")
    verb = "Created" if written.created else "Wrote"
    return f"{verb} {written.name} ({written.size:,} byte{'s' * (written.size != 1)})."
