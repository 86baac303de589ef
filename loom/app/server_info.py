"""The `server_info` tool."""

from typing import TYPE_CHECKING, Any

from loom_tools import Context, tool

if TYPE_CHECKING:
    from loom.app.runtime import Runtime


@tool(name="server_info", read_only=True, isolation="thread")
def ServerInfo(ctx: Context) -> dict[str, Any]:
    """This server's version, project root, settings in force, and live process tree."""
    return ctx.host.info()


def account(runtime: "Runtime", protocol: str | None) -> dict[str, Any]:
    settings = runtime.settings
    return {
        "name": runtime.server.name,
        "version": runtime.server.version,
        "root": runtime.root and str(runtime.root),
        "surface": settings.mcp.surface,
        "tool_count": len(runtime.listings()),
        "read_only": settings.mcp.read_only,
        "sandbox": runtime.sandbox.describe(),
        "index": runtime.index.describe(),
        "jobs": runtime.jobs.listing(),
        "protocol_version": protocol,
        "warnings": runtime.warnings + runtime.gateway.troubles(),
        "tree": runtime.tree(),
    }
