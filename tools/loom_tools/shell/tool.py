"""The `shell` tool."""

import os
import signal
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from loom_tools import AtLeast, Context, Result, ToolError, ToolSettings, tool
from loom_tools.commands import pipelines
from loom_tools.commands.runner import BACKSTOP, Release, Runner, unattended
from loom_tools.commands.sandbox_hints import sandbox_notes
from loom_tools.commands.virtual_environment import inactive_notes
from loom_tools.shell.going_on import GoingOn
from loom_tools.workspace.lookalikes import missing_error

_LONGEST_MS = 24 * 60 * 60 * 1000


def _seconds(timeout_ms: int | None, wait_ms: int | None, settings: ToolSettings) -> float:
    """The time limit. The default one does not cut short a longer wait that was asked for."""
    return min(timeout_ms or max(settings.shell_timeout_ms, wait_ms or 0), _LONGEST_MS) / 1000


def _call_seconds(arguments: Mapping[str, Any], settings: ToolSettings) -> float:
    return _seconds(arguments.get("timeout_ms"), arguments.get("wait_ms"), settings) + BACKSTOP


@tool(
    name="shell",
    open_world=True,
    timeout=_call_seconds,
    workers=8,
    sandboxed=True,
    paths=["cwd"],
    command=lambda arguments: None if arguments.get("background") else arguments["command"],
    uses_settings=["shell_timeout_ms", "shell_activate", "shell_on_timeout"],
)
def Shell(
    ctx: Context,
    command: str,
    timeout_ms: Annotated[int, AtLeast(1)] | None = None,
    cwd: str = ".",
    stdin: str = "",
    background: bool = False,
    wait_ms: Annotated[int, AtLeast(0)] | None = None,
) -> str | Result:
    """Run a bash command; get its output and exit code. cd and exports do not persist. Whatever
    it leaves running is ended.

    Args:
        timeout_ms: Default 30000.
        cwd: Folder in the project.
        stdin: Text for its input.
        background: Run it as a job on a terminal: a dev server, a debugger.
        wait_ms: Answer by then; if unfinished, it goes on as a job.
    """
    if not command.strip():
        raise ToolError('The command is empty. Give one, such as command="ls -l".')
    folder = _folder(ctx, cwd)
    seconds = _seconds(timeout_ms, wait_ms, ctx.settings)
    shell = _find_shell(ctx.host.environment().get("PATH", ""))
    argv = [shell, "-c", "--", command]
    if background:
        variables = {**unattended(ctx, folder), "TERM": "dumb"}
        job = {"argv": argv, "folder": str(folder), "environment": variables, "stdin": stdin}
        wait = min((wait_ms or 0) / 1000, seconds, ctx.time_left() - 1)
        hints = inactive_notes(ctx, command, folder)
        return ctx.host.job("start", job | {"seconds": wait, "advice": hints})
    runner = Runner(ctx, seconds)
    has_wait = wait_ms is not None and wait_ms <= (timeout_ms or wait_ms)
    going_on, release = GoingOn(ctx, command, was_asked=has_wait), None
    if has_wait or ctx.settings.shell_on_timeout == "job":
        release = Release(seconds if wait_ms is None else wait_ms / 1000, going_on.become_job)
    watching = pipelines.watch(argv, ctx.workspace.scratch / "output", ctx.host.environment())
    try:
        done = runner.run(
            argv,
            cwd=folder,
            stdin=stdin,
            stdout=going_on.write,
            variables=watching,
            release=release,
        )
    finally:
        failed_stages = pipelines.failed_stages(watching)
    if going_on.is_job:
        return Result(data=[done.code, failed_stages, inactive_notes(ctx, command, folder)])
    text = going_on.output.finish()
    if done.code is None:
        advice = "If it needs longer, raise timeout_ms."
        if runner.seconds < seconds:
            advice = "The calling tool had no more time."
        elif not release:
            advice = (
                "If it needs longer, use wait_ms to let it go on as a job, or raise timeout_ms."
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
    raise missing_error(ctx.workspace, folder) or ToolError(
        f"cwd {cwd} does not exist. Find it with directory_list.", "not_found"
    )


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
