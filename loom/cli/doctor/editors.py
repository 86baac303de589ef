"""Reading the clients' configs. No command in one is run: a repository may have brought it.

Each config must parse, and the command and project of each of Loom's entries must exist.
"""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from loom.cli.doctor import client_quirks, variables
from loom.cli.doctor.findings import Finding, failure, ok, warning
from loom.cli.install import launcher
from loom.cli.install.clients import CLIENTS, Client
from loom.cli.install.config import ClientConfig, LoomEntry
from loom.errors import SettingsError


def check(root: Path | None, *, over_http: bool) -> list[Finding]:
    found = [each for client in CLIENTS.values() for each in _check_client(client, root, over_http)]
    here = ", ".join(name for name, client in CLIENTS.items() if client.is_installed(root))
    advice = "Run `loom install CLIENT`." + (f" Found: {here}." if here else "")
    return found or [warning(f"No editor starts Loom. {advice}")]


def _check_client(client: Client, root: Path | None, over_http: bool) -> Iterator[Finding]:
    for scope in client.scopes(root):
        path = client.file(scope, root)
        try:
            config = ClientConfig(client, path)
        except SettingsError as error:
            yield failure(f"{client.name}: {error}")
            continue
        for name, entry in config.loom_entries().items():
            fields, where = config.servers[name], f"{client.name}: {name} in {path}"
            if fields.get("disabled") is True or fields.get("enabled") is False:
                faults = [warning(f"It is switched off. Switch it on in {client.name}.")]
            else:
                again = launcher.command(client, scope, name)
                faults = [
                    *_check_command(client, entry, root, scope, name),
                    *_check_project(client, entry, root, again),
                    *variables.check(client, entry, root, again),
                    *client_quirks.check(client, entry, fields, root, scope, again),
                ]
                if over_http and (scope == "project" or _may_serve(client, entry, root)):
                    faults.append(failure('It needs stdio. Set `transport = "stdio"` under [mcp].'))
            yield from [f._replace(text=f"{where}. {f.text}") for f in faults] or [ok(where)]


def _check_command(
    client: Client, entry: LoomEntry, root: Path | None, scope: str, name: str
) -> Iterator[Finding]:
    written, shared = entry.launcher[0], scope == "project"
    again = launcher.command(client, scope, name)
    if (command := _expand_workspace(written, client, root)) is None:
        return
    repair = "Correct the command." if entry.is_wrapped else f"Run `{again}`."
    if "/" in command:
        if not shutil.which(os.path.join(root or "/", command)):
            yield failure(f"There is no program {written}. {repair}")
        elif launcher.cache_holding(os.path.join(root or "/", command)):
            yield warning(f"{written} lies in a cache. {launcher.INSTALL_FOR_GOOD}. {repair}")
        elif shared and written.startswith(f"{Path.home()}/"):
            yield warning(f"A team may share this file, but {written} is yours. {repair}")
    elif not launcher.on_login_path(command):
        if shared and command == "loom":
            repair = launcher.path_repair(client, name)
        if shutil.which(command):
            yield warning(f"`{command}` is on PATH only in this shell. {repair}")
        else:
            yield failure(f"`{command}` is not on PATH. {repair}")


def _check_project(
    client: Client, entry: LoomEntry, root: Path | None, again: str
) -> Iterator[Finding]:
    pin = f"Run `{again} --project DIR`."
    if not entry.project:
        if client.pins in ("always", "on request"):
            yield (failure if client.pins == "always" else warning)(f"It names no project. {pin}")
    elif project := _expand_workspace(entry.project, client, root):
        folder = os.path.join(root or "/", os.path.expanduser(project))
        if not os.path.isdir(folder):
            repair = "Correct it, or take it out." if client.pins == "never" else pin
            yield failure(f"Its project, {entry.project}, is not a folder. {repair}")


def _may_serve(client: Client, entry: LoomEntry, root: Path | None) -> bool:
    if not entry.project:
        return True
    project = _expand_workspace(entry.project, client, root)
    return project is not None and Path(os.path.realpath(os.path.expanduser(project))) == root


def _expand_workspace(text: str, client: Client, root: Path | None) -> str | None:
    """The text with the root filled in, or None if it has a variable that only the client knows."""
    if client.workspace and root:
        text = text.replace(client.workspace, str(root))
    return None if "${" in text or "{env:" in text else text
