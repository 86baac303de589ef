"""`list` and `get`. They start nothing, and show settings as written, not as expanded."""

import json
import os
import shlex
from argparse import Namespace

from loom.cli.servers.configured import Configured, ServerTable
from loom.cli.servers.secrets import masked
from loom.cli.terminal import say
from loom.project.settings.model import OAuth
from loom.services.gateway.expand import Expanded, problem


def list_servers(options: Namespace, configured: Configured) -> int:
    rows = [_described(configured, name, options.scope) for name in configured.names(options.scope)]
    if options.json:
        print(json.dumps(rows, indent=2))
        return 0
    cells = [(row["name"], "+".join(row["scopes"]), target(row), _note(row)) for row in rows]
    widths = [max((len(row[column]) for row in cells), default=0) for column in (0, 1)]
    for name, scopes, reached, note in cells:
        say(f"{name:{widths[0]}}  {scopes:{widths[1]}}  {reached}{note}")
    if not rows:
        say("There are no servers. Add one with `loom servers add` or `loom servers import`.")
    return 0


def get(options: Namespace, configured: Configured) -> int:
    described = _described(configured, options.name, options.scope)
    if options.json:
        print(json.dumps(described, indent=2))
        return 0
    for key, value in described.items():
        say(f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}")
    return 0


def target(entry: ServerTable) -> str:
    """A server's URL or command line, with its secrets masked."""
    shown = masked(entry)
    words = [shown["command"], *shown.get("args", [])] if shown.get("command") else []
    return shown.get("url") or shlex.join(words) or "-"


def _note(row: ServerTable) -> str:
    notes = [row["state"]] if row["state"] != "enabled" else []
    if "login" in row:
        notes.append(row["login"])
    return f"  ({'; '.join(notes)})" if notes else ""


def _described(configured: Configured, name: str, scope: str | None) -> ServerTable:
    scopes = configured.scopes_with(name, scope)
    if scope or configured.untrusted(name, scope):
        entry = {
            key: value for each in scopes for key, value in configured.entries(each)[name].items()
        }
    else:
        entry = configured.in_force[name].model_dump(exclude_defaults=True)
        if "oauth" in entry:
            entry["oauth"] = configured.in_force[name].oauth.model_dump(exclude_defaults=True)
    files = [str(configured.file(each)) for each in scopes]
    return {
        **masked(entry),
        "scopes": scopes,
        "files": files,
        "state": _state(configured, name, scope),
        **({"login": login} if (login := _login(configured, name, scope)) else {}),
    }


def _login(configured: Configured, name: str, scope: str | None) -> str | None:
    """What the last connection or login found, since listing connects to nothing."""
    server = configured.in_force.get(name)
    if not (server and server.url and server.enabled) or configured.untrusted(name, scope):
        return None
    login = Expanded(server, configured.root).login
    has_login = os.path.exists(login.file)
    if login.refused or (server.oauth != OAuth() and not has_login):
        return f"needs a login: run `{login.command}`"
    return "logged in" if has_login else None


def _state(configured: Configured, name: str, scope: str | None) -> str:
    if configured.untrusted(name, scope):
        return "waits for `loom trust`"
    if not (server := configured.in_force[name]).enabled:
        return "disabled"
    if why := problem(server, configured.root):
        return f"disabled: {why}"
    if not configured.loaded.trusted and configured.scopes_with(name, scope) != ["user"]:
        return "enabled, but the project's changes wait for `loom trust`"
    return "enabled"
