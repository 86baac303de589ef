"""`test`, `tools`, `resources` and `prompts`: a connection of their own, made as Loom makes it.

`test` exits 1 if any server fails. The others give a server's own list, before `include` and
`exclude`.
"""

import asyncio
import json
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from loom.cli.servers.configured import Configured
from loom.cli.servers.long_lists import advice_on_length
from loom.cli.servers.secrets import hidden
from loom.cli.terminal import say, warn
from loom.project.settings.model import Upstream
from loom.services.gateway.expand import Expanded, problem


class ConnectionFailed(Exception):
    """A server could not be asked. The message holds no secret."""


class LoginWanted(ConnectionFailed):
    """The message ends with the repair."""


def test(options: Namespace, configured: Configured) -> int:
    names, failed = [options.name] if options.name else configured.names(options.scope), False
    for name in names:
        server = configured.in_force.get(name)
        if server and not server.enabled and not options.name:
            say(f"{name}: skipped, as it is disabled")
            continue
        try:
            revision, tools = _fetch_list(configured, name, options.scope, "tools")
        except ConnectionFailed as error:
            failed = True
            say(f"{name}: failed: {error}")
        else:
            say(f"{name}: ok, {len(tools)} tool{'s' * (len(tools) != 1)}, protocol {revision}")
            if advice := advice_on_length(
                configured.in_force[name], tools, configured.loaded.settings
            ):
                warn(advice)
    if not names:
        say("There are no servers to test. Add one with `loom servers add`.")
    return int(failed)


def list_offered(options: Namespace, configured: Configured) -> int:
    try:
        _, items = _fetch_list(configured, options.name, options.scope, options.kind)
    except ConnectionFailed as error:
        warn(f"{options.name} failed: {error}")
        return 1
    if options.json:
        print(json.dumps(items, indent=2))
        return 0
    for item in items:
        say(_heading(item))
        if summary := item.get("description", "").strip().partition("\n")[0]:
            say(f"    {summary}")
    if not items:
        say(f"{options.name} has no {options.kind}.")
    return 0


def _heading(item: dict[str, Any]) -> str:
    if "uri" in item:
        return f"{item['uri']}  {item['name']}"
    fields: Sequence[str]
    if schema := item.get("inputSchema"):
        properties, required = schema.get("properties"), schema.get("required")
        fields = [
            key + "*" * (isinstance(required, list) and key in required)
            for key in (properties if isinstance(properties, dict) else ())
        ]
    else:
        fields = [a["name"] + "*" * a.get("required", False) for a in item.get("arguments", ())]
    return f"{item['name']}({', '.join(fields)})"


def _fetch_list(
    configured: Configured, name: str, scope: str | None, kind: str
) -> tuple[str, list[Any]]:
    return asyncio.run(ask_server(usable(configured, name, scope), configured.root, kind))


def usable(configured: Configured, name: str, scope: str | None) -> Upstream:
    """The server as it is in force. Raises ConnectionFailed if it may not be connected to."""
    configured.scopes_with(name, scope)
    if configured.untrusted(name, scope):
        raise ConnectionFailed(
            "this project is not trusted, so nothing was started. Run `loom trust`."
        )
    if why := problem(server := configured.in_force[name], configured.root):
        raise ConnectionFailed(why)
    if not configured.loaded.trusted and configured.scopes_with(name) != ["user"]:
        warn(f"The project's changes to {name} are ignored until you run `loom trust`.")
    return server


async def ask_server(server: Upstream, root: Path | None, kind: str) -> tuple[str, list[Any]]:
    """The protocol revision that the server speaks, and its whole list of one kind."""
    from loom.project.project import Project
    from loom.services.gateway.connect import NotAuthorized, UpstreamError, connect, list_all

    expanded = Expanded(server, root)
    try:
        async with connect(expanded, Project(root), quiet=True) as (client, *_):
            return str(client.protocol_version), expanded.redact_all(await list_all(client, kind))
    except UpstreamError as error:
        failure = LoginWanted if isinstance(error, NotAuthorized) else ConnectionFailed
        raise failure(hidden(str(error), [server.model_dump()])) from None
