"""`loom install`."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from loom.cli.install import launcher
from loom.cli.install.clients import CLIENTS, SCOPES, Client
from loom.cli.install.config import ClientConfig, LoomEntry, config_with_only
from loom.cli.parser import add_project
from loom.cli.terminal import say, warn
from loom.errors import SettingsError
from loom.project.settings.places import find_root, require_root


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
    parser.add_argument("--print", action="store_true", help="print the entry, and write nothing")
    parser.add_argument("--remove", action="store_true", help="take the entry out")


def run(options: Namespace) -> int:
    root = find_root(options.project)
    if not options.client:
        if options.remove or options.print:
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
    if options.remove:
        _remove(options, ClientConfig(client, path), root)
    elif options.print:
        entry, notes = _entry(options, client, root if scope == "project" else None, None)
        print(config_with_only(client, path, options.name, entry), end="")
        for note in f"This goes in {path}.", *notes:
            warn(note)
    else:
        _add(options, ClientConfig(client, path), root if scope == "project" else None)
    return 0


def _add(options: Namespace, config: ClientConfig, shared_in: Path | None) -> None:
    client, name, path = config.client, options.name, config.file.path
    old = config.loom_entries().get(name)
    if name in config.servers and not old:
        raise SettingsError(
            f"{path} has a server {name} that does not run `loom mcp`. "
            "Pass --name with another name, or take that entry out by hand."
        )
    entry, notes = _entry(options, client, shared_in, old)
    config.put(name, entry)
    if diff := config.diff():
        config.file.save(0o644 if shared_in else 0o600)
        say(*diff.splitlines())
        say(f"{'Updated' if old else 'Added'} {name} in {path}. Restart {client.name} to connect.")
        if approval := client.approval.get("project" if shared_in else "user"):
            say(approval)
    else:
        say(f"{name} is already in {path}. Nothing changed.")
    if client.pins != "never" and entry.project:
        say(f"It serves {entry.project} in every window. --project DIR changes that.")
    for note in notes:
        warn(note)


def _entry(
    options: Namespace, client: Client, shared_in: Path | None, old: LoomEntry | None
) -> tuple[LoomEntry, list[str]]:
    """The entry to write, and notes for the user. `shared_in` is the root, for a project's file."""
    entry, notes = old or LoomEntry([], [], {}), []
    if not entry.is_wrapped:
        words, caveat = launcher.personal(), None
        if shared_in:
            words, caveat = launcher.shared(client, shared_in, options.name)
        entry = entry._replace(launcher=words)
        notes += [caveat] if caveat else []
    if client.pins == "never":
        if client.workspace and not entry.project:
            entry = entry.serving(client.workspace)
        if options.project and not shared_in:
            notes.append("--project is not written: this file serves whichever project is open.")
    elif options.project or (client.pins == "always" and not entry.project):
        entry = entry.serving(str(require_root(options.project)))
    elif not entry.project:
        notes.append(
            f"{client.name} may start servers in /, where Loom has no project. If the tools answer "
            f"not_configured, pin one: loom install {client.name} --project DIR"
        )
    try:
        "".join([*entry.launcher, entry.project or ""]).encode()
    except UnicodeError:
        raise SettingsError("A config can only hold a path that is UTF-8. Rename it.") from None
    return entry, notes


def _remove(options: Namespace, config: ClientConfig, root: Path | None) -> None:
    client, name, path = config.client, options.name, config.file.path
    if name in config.loom_entries():
        config.remove(name)
        diff = config.diff()
        if not options.print:
            config.file.save()
        say(*diff.splitlines())
        say("Nothing was written." if options.print else f"Removed {name} from {path}.")
    elif name in config.servers:
        raise SettingsError(f"{name} in {path} does not run `loom mcp`. Take it out by hand.")
    else:
        say(f"There is no {name} in {path}. Nothing changed.")
        if held := _installed(client, root):
            say(f"{client.name} has: {', '.join(held)}. Choose with --scope and --name.")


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
    return held
