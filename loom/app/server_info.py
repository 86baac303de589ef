"""The `server_info` tool."""

from typing import Any

from loom_tools import Context, tool


@tool(name="server_info", read_only=True, isolation="thread")
def ServerInfo(ctx: Context) -> dict[str, Any]:
    """This server's version, project root, settings in force, and live process tree."""
    return ctx.host.info()
