"""The `shell` tool."""

import os
import signal
from functools import cache
from pathlib import Path
from typing import Annotated

from loom_tools import AtLeast, Context, Result, ToolError, ToolSettings, tool
from loom_tools.commands import pipelines
from loom_tools.commands.output import Output
from loom_tools.commands.runner import BACKSTOP, Runner, unattended
from loom_tools.commands.sandbox_hints import sandbox_notes
from loom_tools.commands.virtual_environment import inactive_notes

_LONGEST_MS = 24 * 60 * 60 * 1000


def _seconds(timeout_ms: int | None, settings: ToolSettings) -> float:
    return min(timeout_ms or settings.shell_timeout_ms, _LONGEST_MS) / 1000


@tool(
    name="shell",
    open_world=True,
    timeout=lambda arguments, settings: _seconds(arguments.get("timeout_ms"), settings) + BACKSTOP,
    workers=8,
    sandboxed=True,
    command=lambda arguments: None if arguments.get("background") else arguments["command"],
    uses_settings=["shell_timeout_ms", "shell_activate"],
)
def Shell(
    ctx: Context,
    command: str,
    timeout_ms: Annotated[int, AtLeast(1)] | None = None,
    cwd: str = ".",
    stdin: str = "",
    background: bool = False,
) -> str | Result:
    """Run a bash command; get its output and exit code. cd and exports do not persist. Whatever
    it leaves running is ended.

    Args:
        timeout_ms: Default 30000.
        cwd: Folder in the project.
        stdin: Text for its input.
        background: Keep it running as a job, such as a dev server.
    """
    if not command.strip():
        raise ToolError('The command is empty. Give one, such as command="ls -l".')
    folder = _folder(ctx, cwd)
    seconds = _seconds(timeout_ms, ctx.settings)
    shell = _find_shell(ctx.host.environment().get("PATH", ""))
    argv = [shell, "-c", "--", command]
    if background:
        variables = {**unattended(ctx, folder), "TERM": "dumb"}
        job = {"argv": argv, "folder": str(folder), "environment": variables, "stdin": stdin}
        return ctx.host.job("start", job)
    output = Output(ctx, clean=True)
    runner = Runner(ctx, seconds)
    watching = pipelines.watch(argv, ctx.workspace.scratch / "output", ctx.host.environment())
    try:
        done = runner.run(argv, cwd=folder, stdin=stdin, stdout=output.write, variables=watching)
    finally:
        failed_stages = pipelines.failed_stages(watching)
    text = output.finish()
    if done.code is None:
        advice = (
            "The calling tool had no more time."
            if runner.seconds < seconds
            else "If it needs longer, raise timeout_ms or use background=true."
        )
        raise ToolError(
            f"The command ran past {runner.seconds:g} s, and was ended with all that it started. "
            f"{advice} " + (f"Its output so far:\n{text}" if text else "It had printed nothing."),
            "timeout",
        )
    if done.leftovers:
        ctx.note(f"{done.ended()}; use background=true for one that should last")
    if done.code or failed_stages:
        ctx.notes += failed_stages
        ctx.notes += sandbox_notes(text, ctx.settings.writable is not None, ctx.settings.network)
        ctx.notes += inactive_notes(ctx, command, folder, text)
    if done.code:
        raise ToolError(f"{_describe(done.code)}\n{text}", "command_failed")
    ctx.note(_describe(0))
    return text


def _folder(ctx: Context, cwd: str) -> Path:
    folder = ctx.workspace.resolve(cwd)
    if os.path.isdir(folder):
        return folder
    if os.path.exists(folder):
        raise ToolError(f"cwd {cwd} is not a folder. Name the folder that holds it.")
    raise ToolError(f"cwd {cwd} does not exist. Find it with directory_list.", "not_found")


@cache
def _find_shell(path: str) -> str:
    for folder in [*path.split(os.pathsep), "/bin"]:
        bash = os.path.join(folder, "bash")
        if os.path.isabs(bash) and os.path.isfile(bash) and os.access(bash, os.X_OK):
            return bash
    return "/bin/sh"


def _describe(code: int) -> str:
    """A fatal signal gets the code that a shell gives it, and its meaning."""
    if code < 0:
        return f"exit code {128 - code} (signal {-code}, {signal.strsignal(-code)})"
    return f"exit code {code}"
