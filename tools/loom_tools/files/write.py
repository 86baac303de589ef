"""The `file_write` tool."""

from loom_tools.api.context import Context
from loom_tools.api.definition import tool
from loom_tools.memory.reminders import remind
from loom_tools.syntax.checks import breakage
from loom_tools.workspace.overwrite import overwrite


@tool(name="file_write", idempotent=True, takes_claim=True)
def FileWrite(
    ctx: Context, path: str, content: str, force: bool = False, encoding: str | None = None
) -> str:
    """Create or replace a text file, making its folders. Keeps its mode, encoding and line ends.

    Args:
        force: Replace a file that is binary, or has changed since it was read.
    """
    name, before, after, change = overwrite(
        ctx.workspace,
        path,
        content,
        tool="file_write",
        encoding=encoding,
        force=force,
        check_drift=True,
    )
    if change and before is not None and (broken := breakage(name, before, after, encoding)):
        ctx.note(broken)
    remind(ctx, [path])
    if change is None:
        return f"{name} already holds this text, in its own line ends. Nothing was written."
    ctx.note(f"change: {change}")
    verb = "Created" if before is None else "Wrote"
    return f"{verb} {name} ({len(after):,} byte{'s' * (len(after) != 1)})."
