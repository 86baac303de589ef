"""The `sub_agent` tool. pydantic-ai takes seconds to import, so only its worker does."""

import os
import time

from loom_tools import Context, ToolError, tool

_READERS = ("content_search", "file_search", "file_read", "directory_list", "code", "doc_get")
"""Other tools may be read-only too, but these are known to keep to a scope."""

_TASK_LIMIT = 20_000
_TO_LOAD_AND_REPORT = 20
"""Seconds beyond its own time limit before the server kills it."""


@tool(
    name="sub_agent",
    read_only=True,
    open_world=True,
    uses_settings=["model"],
    timeout=lambda _, settings: settings.model["timeout_ms"] / 1000 + _TO_LOAD_AND_REPORT,
)
async def SubAgent(ctx: Context, task: str, scope: str = ".") -> str:
    """Have a cheaper model search and read the project, and report findings with path:line.

    Args:
        task: A complete question; it sees nothing else.
        scope: A folder or file to confine it to.
    """
    settings = ctx.settings.model
    if not task.strip():
        raise ToolError('The task is empty. Ask something, such as "Where are retries handled?"')
    if len(task) > _TASK_LIMIT:
        raise ToolError(f"A task may be {_TASK_LIMIT:,} characters. Shorten it.", "too_large")
    real = ctx.workspace.resolve(scope)
    if not (real.is_relative_to(ctx.workspace.root) and os.path.exists(real)):
        raise ToolError(f"scope {scope} is not in the project. Name a folder or file.", "not_found")
    # The decision graph tells of the whole project, whatever the scope.
    offered: tuple[str, ...] = (
        (*_READERS, "decision_query") if real == ctx.workspace.root else _READERS
    )
    if not settings["native_tools"]:
        from loom_tools.agent.prompted import TOOLS

        offered = tuple(TOOLS)
    tools = [listing for listing in ctx.host.tools() if listing["name"] in offered]
    if not tools:
        raise ToolError(
            "This server has no tool that a sub-agent could read with. "
            "Enable content_search and file_read.",
            "not_configured",
        )
    from loom_tools.agent.provider import choose

    provider = choose(settings)

    from loom_tools.agent.inquiry import Inquiry

    async with provider.connect(stall_seconds=settings["timeout_ms"] / 2000) as model:
        deadline = time.monotonic() + min(settings["timeout_ms"] / 1000, ctx.time_left() - 1)
        inquiry = Inquiry(ctx, provider, ctx.workspace.relative(real), deadline)
        return await inquiry.run(model, task, tools)
