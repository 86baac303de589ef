"""The `server_info` tool."""

from typing import Any

from loom_tools import Context, tool

_BRIEF = ("version", "root", "surface", "read_only", "sandbox", "reach", "jobs", "warnings")


@tool(name="server_info", read_only=True, isolation="thread")
def ServerInfo(ctx: Context, brief: bool = False) -> dict[str, Any]:
    """This server's version, project root, reach, settings in force, and live process tree (not
    if brief)."""
    info = ctx.host.info()
    return {key: info[key] for key in _BRIEF if key in info} if brief else info
