"""Connecting to each upstream server in force. An untrusted project's are not among them."""

import asyncio
from pathlib import Path

from loom.cli.doctor.findings import Finding, failure, ok, skipped, warning
from loom.cli.servers.connecting import ConnectionFailed, LoginWanted, ask_server
from loom.cli.servers.long_lists import advice_on_length
from loom.project.settings.model import Settings, Upstream
from loom.services.gateway.expand import problem


def check(settings: Settings, root: Path | None) -> list[Finding]:
    if not settings.mcp.servers:
        return [ok("None is in force.")]

    async def one(server: Upstream) -> Finding:
        name = server.name
        if not server.enabled:
            return skipped(f"{name} is disabled.")
        if why := problem(server, root):
            return failure(f"{name} cannot start: {why}. See `loom servers get {name}`.")
        try:
            _, tools = await ask_server(server, root, "tools")
        except LoginWanted as error:
            return failure(str(error))
        except ConnectionFailed as error:
            return failure(
                f"{name}: {str(error).rstrip('.')}. Correct what "
                f"`loom servers get {name}` shows, or run `loom servers remove {name}`."
            )
        if advice := advice_on_length(server, tools, settings):
            return warning(advice)
        return ok(f"{name} has {len(tools)} tool{'s' * (len(tools) != 1)}.")

    async def every() -> list[Finding]:
        return await asyncio.gather(*map(one, settings.mcp.servers))

    return asyncio.run(every())
