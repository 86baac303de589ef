"""The `shell_job` tool. The jobs themselves belong to the server."""

from typing import Annotated, Literal

from loom_tools import AtLeast, Context, Result, ToolError, tool

_LONGEST_WAIT_MS = 50_000
_TO_STOP_MS = 5_000


@tool(name="shell_job", open_world=True, isolation="thread", workers=32)
def ShellJob(
    ctx: Context,
    action: Literal["list", "read", "write", "wait", "interrupt", "stop"],
    job: str = "",
    input: str | None = None,
    until: str | None = None,
    timeout_ms: Annotated[int, AtLeast(1)] = 30_000,
) -> Result:
    """Follow a job from shell. Gives its output since the last read, and its state. wait lasts
    until it exits, or until matches, or timeout_ms (at most 50000). write and interrupt (Ctrl-C)
    wait for the reply.

    Args:
        input: For write: a line to type.
        until: A regex to wait for.
    """
    if action != "list" and not job:
        raise ToolError(f'{action} needs job, such as job="1". action="list" shows them.')
    if action == "write" and input is None:
        raise ToolError('write needs input, such as input="y".')
    wait_ms = _TO_STOP_MS if action == "stop" else min(timeout_ms, _LONGEST_WAIT_MS)
    seconds = min(wait_ms / 1000, ctx.time_left() - 1)
    until = until if action in ("wait", "write", "interrupt") else None
    return ctx.host.job(action, {"job": job, "input": input, "until": until, "seconds": seconds})
