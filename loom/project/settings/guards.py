"""The settings that restrict tools, and which way is stricter."""

from operator import attrgetter
from typing import Any

from loom.project.settings.model import Settings

ORDER: dict[str, tuple[Any, ...]] = {
    "mcp.read_only": (False, True),
    "shell.sandbox": (False, True, "required"),
    "shell.network": (True, False),
}
"""From loosest to strictest."""


def never_looser(running: Settings, wanted: Settings) -> tuple[Settings, list[str]]:
    """`wanted` with each guard at least as strict as it is now, and the keys that were held."""
    strictest = {
        key: max(map(attrgetter(key), (running, wanted)), key=order.index)
        for key, order in ORDER.items()
    }
    dropped = [rule for rule in running.workspace.deny if rule not in wanted.workspace.deny]
    strictest["workspace.deny"] = wanted.workspace.deny + dropped
    strictest["shell.writable"] = [p for p in wanted.shell.writable if p in running.shell.writable]
    held = [key for key, value in strictest.items() if value != attrgetter(key)(wanted)]
    values = wanted.model_dump()
    for key in held:
        section, _, name = key.partition(".")
        values[section][name] = strictest[key]
    confined = {server.name for server in running.mcp.servers if server.sandbox}
    for server in values["mcp"]["servers"]:
        if server["name"] in confined and server["command"] and not server["sandbox"]:
            server["sandbox"] = True
            held.append(f"the sandbox of {server['name']}")
    return Settings.model_validate(values), held
