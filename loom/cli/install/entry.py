"""Deciding what Loom's entry in a client's config should hold."""

from argparse import Namespace
from pathlib import Path

from loom.cli.install import launcher, variables
from loom.cli.install.clients import Client
from loom.cli.install.config import LoomEntry
from loom.errors import SettingsError
from loom.project.settings.places import require_root

ONE_FOLDER_ONLY = (
    "VS Code cannot fill in ${workspaceFolder} in a window with no folder or several, and then "
    "does not start Loom. For those, use --scope project, or pin a project with --project DIR."
)


def wanted_entry(
    options: Namespace, client: Client, scope: str, root: Path | None, old: LoomEntry | None
) -> tuple[LoomEntry, list[str]]:
    """The entry to write, and notes for the user."""
    if client.name == "grok" and "__" in f"{options.name}_":
        raise SettingsError(
            "Grok skips the tools of a server whose name holds `__` or ends in `_`. "
            "Pass --name with another name."
        )
    entry, notes = old or LoomEntry([], [], {}), []
    if not entry.is_wrapped:
        if scope == "project" and root:
            words, caveat = launcher.shared(client, root, options.name)
            notes += [caveat] if caveat else []
        else:
            words = launcher.lasting()
        entry = entry._replace(launcher=words)
    if surface := options.surface or ("companion" if options.hooks and not old else None):
        entry = entry.offering(surface)
    entry = _with_project(entry, options, client, scope, notes)
    entry = variables.passing_on(client, entry, root)
    try:
        "".join([*entry.launcher, entry.project or "", *map(str, entry.env.values())]).encode()
    except UnicodeError:
        raise SettingsError("A config can only hold a path that is UTF-8. Rename it.") from None
    return entry, notes


def _with_project(
    entry: LoomEntry, options: Namespace, client: Client, scope: str, notes: list[str]
) -> LoomEntry:
    may_pin = scope == "user" and client.pins != "never"
    if may_pin and (options.project or (client.pins == "always" and not entry.project)):
        return entry.serving(str(require_root(options.project)))
    if client.workspace and not entry.project:
        entry = entry.serving(client.workspace)
    if options.project and scope == "user":
        notes.append("--project is not written: this file serves whichever project is open.")
    elif options.project and client.pins == "optional" and not client.workspace:
        notes.append("A project's file holds no personal path. To pin one, add --scope user.")
    elif client.pins == "on request" and not entry.project:
        notes.append(
            f"{client.name} may start servers in /, where Loom has no project. If the tools answer "
            f"not_configured, pin one: loom install {client.name} --project DIR"
        )
    elif needs_one_folder(client, entry, scope):
        notes.append(ONE_FOLDER_ONLY)
    return entry


def needs_one_folder(client: Client, entry: LoomEntry, scope: str) -> bool:
    return client.name == "vscode" and scope == "user" and entry.project == client.workspace
