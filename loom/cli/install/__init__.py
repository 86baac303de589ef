"""`loom install`."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from loom.cli.install import hooks
from loom.cli.install.clients import CLIENTS, SCOPES, Client
from loom.cli.install.config import ClientConfig, config_with_only
from loom.cli.install.entry import wanted_entry
from loom.cli.parser import add_project
from loom.cli.terminal import say, warn
from loom.errors import SettingsError
from loom.project.settings.model import Mcp
from loom.project.settings.places import find_root


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "client",
        nargs="?",
        type=str.lower,
        choices=CLIENTS,
        metavar="CLIENT",
        help=f"{', '.join(CLIENTS)}; with none, list those that are found",
    )
    parser.add_argument("--scope", choices=SCOPES, help="the project's file, or your own")
    add_project(parser)
    parser.add_argument("--name", default="loom", help="the entry's name (default: loom)")
    parser.add_argument("--hooks", action="store_true", help="also hook the client's own tools")
    parser.add_argument(
        "--surface",
        choices=get_args(Mcp.fields["surface"]),
        help="which tools to offer (default for a new entry with --hooks: companion)",
    )
    parser.add_argument("--print", action="store_true", help="print the entry, and write nothing")
    parser.add_argument("--remove", action="store_true", help="take the entry and hooks out")


def run(options: Namespace) -> int:
    root = find_root(options.project)
    if not options.client:
        if options.remove or options.print or options.hooks or options.surface:
            raise SettingsError(f"Name a client: {', '.join(CLIENTS)}.")
        _list(root)
        return 0
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", options.name):
        raise SettingsError(
            f"{options.name!r} cannot name a server. Use up to 32 ASCII letters, digits, `_` "
            "and `-`, starting with a letter or digit."
        )
    client = CLIENTS[options.client]
    scope = options.scope or client.scope
    path = client.file(scope, root)
    if options.hooks:
        client.hook_file(scope, root)  # A client that has none is refused before anything else.
    if options.remove:
        _remove(options, ClientConfig(client, path), scope, root)
    elif options.print:
        _print(options, client, scope, root)
    else:
        _add(options, ClientConfig(client, path), scope, root)
    return 0


def _print(options: Namespace, client: Client, scope: str, root: Path | None) -> None:
    path = client.file(scope, root)
    entry, notes = wanted_entry(options, client, scope, root, None)
    print(config_with_only(client, path, options.name, entry), end="")
    notes.insert(0, f"This goes in {path}.")
    if options.hooks:
        print(hooks.text_with_only(client, entry), end="")
        notes.insert(1, f"The hooks, which follow it, go in {client.hook_file(scope, root)}.")
    for note in notes:
        warn(note)


def _add(options: Namespace, config: ClientConfig, scope: str, root: Path | None) -> None:
    client, name, path = config.client, options.name, config.file.path
    old = config.loom_entries().get(name)
    if name in config.servers and not old:
        raise SettingsError(
            f"{path} has a server {name} that does not run `loom mcp`. "
            "Pass --name with another name, or take that entry out by hand."
        )
    entry, notes = wanted_entry(options, client, scope, root, old)
    config.put(name, entry)
    entry_changed, hooks_changed = bool(config.diff()), False
    # Hooks that are there follow the only entry, so that both start the same Loom.
    follows = old and len(config.loom_entries()) == 1 and hooks.are_in(client, scope, root)
    registry = hooks.registry(config, scope, root) if options.hooks or follows else None
    if registry:
        before = registry.file.text
        registry.put(entry)
        hooks_changed = registry.file.text != before
    _save(config, registry, 0o644 if scope == "project" else 0o600)
    if entry_changed:
        say(f"{'Updated' if old else 'Added'} {name} in {path}. Restart {client.name} to connect.")
        if approval := client.approval.get(scope):
            say(approval)
    if registry and client.hooks and hooks_changed:
        say(f"Loom's hooks are in {registry.file.path}. Restart {client.name} to load them.")
        notes += [client.hooks.note] if client.hooks.note else []
    if not (entry_changed or hooks_changed):
        say(f"{name} is already in {path}{', with its hooks' * bool(registry)}. Nothing changed.")
    if client.pins != "never" and scope == "user" and entry.project not in (None, client.workspace):
        say(f"It serves {entry.project} in every window. --project DIR changes that.")
    if entry_changed and not old:
        say(
            "Loom reaches only the project. Most people also want these two:",
            "  loom allow dependencies --everywhere   # read standard libraries and packages",
            "  loom allow worktrees --everywhere      # work in a repository's other worktrees",
        )
    for note in notes:
        warn(note)


def _remove(options: Namespace, config: ClientConfig, scope: str, root: Path | None) -> None:
    client, name, path = config.client, options.name, config.file.path
    entries, removed, registry = config.loom_entries(), [], None
    if name in entries:
        config.remove(name)
        removed.append(f"Removed {name} from {path}.")
    elif name in config.servers:
        raise SettingsError(f"{name} in {path} does not run `loom mcp`. Take it out by hand.")
    is_last = not entries.keys() - {name}
    if (options.hooks or is_last) and hooks.are_in(client, scope, root):
        registry = hooks.registry(config, scope, root)
        if registry.launchers():
            registry.remove()
            removed.append(f"Removed Loom's hooks from {registry.file.path}.")
    if removed:
        _save(config, registry, None if options.print else 0o600)
        say(*(["Nothing was written."] if options.print else removed))
    else:
        say(f"There is no {name} in {path}. Nothing changed.")
        if held := _installed(client, root):
            say(f"{client.name} has: {', '.join(held)}. Choose with --scope and --name.")


def _save(config: ClientConfig, registry: hooks.Registry | None, mode: int | None) -> None:
    """Write the files that changed, and show how. With no `mode`, only show."""
    diffs = {}  # The hooks' file is first, so that a folder made for the entry's is empty in time.
    if registry and registry.file is not config.file:
        diffs[registry.file] = registry.diff()
    diffs[config.file] = config.diff()
    for file, diff in diffs.items():
        if diff:
            if mode:
                file.note_client(config.client.name)
                file.save(mode)
            say(*diff.splitlines())


def _list(root: Path | None) -> None:
    found = [name for name, client in CLIENTS.items() if client.is_installed(root)]
    for name in found:
        say(f"{name:15} {', '.join(_installed(CLIENTS[name], root)) or 'Loom is not installed'}")
    if others := [name for name in CLIENTS if name not in found]:
        say(f"{'Not found' if found else 'No client was found. Known'}: {', '.join(others)}.")
    say("Add Loom to one with `loom install CLIENT`.")


def _installed(client: Client, root: Path | None) -> list[str]:
    held = []
    for scope in client.scopes(root):
        path = client.file(scope, root)
        try:
            held += [
                f"{name} in {path} ({scope})" for name in ClientConfig(client, path).loom_entries()
            ]
        except SettingsError:
            held.append(f"{path} is unreadable (see `loom doctor`)")
        if hooks.are_in(client, scope, root):
            held.append(f"hooks in {client.hook_file(scope, root)}")
    return held
