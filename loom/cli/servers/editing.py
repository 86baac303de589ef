"""`add`, `import` and `remove`.

An edit is atomic, and keeps the file's comments and its style of tables. It keeps a project trusted
if it was trusted, or had nothing to approve. `add` with no URL or command changes only the given
fields of a known server. `import` skips Loom itself, and exits 1 if it could not understand a
server.
"""

import os
import re
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from loom.cli.config_file import ConfigFile
from loom.cli.servers import foreign, paths, secrets
from loom.cli.servers.configured import Configured, ServerTable
from loom.cli.servers.listing import target
from loom.cli.terminal import say, warn
from loom.errors import SettingsError
from loom.project.settings import trust
from loom.project.settings.load import load
from loom.services.gateway.expand import problem
from loom.services.gateway.logins import Login

_FORMS = "Write `loom servers add NAME URL`, or `loom servers add NAME -- COMMAND...`."
_TABLES = ("env", "headers", "oauth")


def add(options: Namespace, configured: Configured) -> int:
    scope = options.scope or "user"
    entry = foreign.checked(
        {
            "name": options.name,
            **_connection_fields(options, configured, scope),
            "cwd": options.cwd,
            "roots": options.roots or None,
            "include": options.include,
            "exclude": options.exclude,
            "expose": options.expose,
            "timeout_ms": options.timeout_ms,
            "enabled": False if options.disabled else None,
        }
    )
    held = configured.entries(scope).get(options.name)
    if held and not (options.words or options.command_line):
        tables = {key: held.get(key, {}) | entry[key] for key in _TABLES if key in entry}
        entry = held | entry | tables
    elif held and not options.force:
        raise SettingsError(
            f"{configured.file(scope)} already has a server {options.name}. "
            "Choose another name, or pass --force to replace it."
        )
    _store([entry], options, configured, scope)
    return 0


def import_file(options: Namespace, configured: Configured) -> int:
    scope = options.scope or "user"
    entries, notes, failed = foreign.read(options.file, configured.root)
    held, new = configured.entries(scope), []
    for written in entries:
        entry = (
            paths.pin_to_project(written, configured.root or Path.cwd())
            if scope == "user"
            else written
        )
        if held.get(name := entry["name"]) == entry:
            notes.append(f"{name} is there already.")
        elif name in held and not options.force:
            notes.append(f"{name} is skipped: that name is taken. Pass --force to replace it.")
        else:
            new.append(entry)
    for note in notes:
        warn(note)
    if new:
        _store(new, options, configured, scope)
    else:
        say("Nothing was imported.")
    return int(failed)


def remove(options: Namespace, configured: Configured) -> int:
    scope, *others = configured.scopes_with(options.name, options.scope)
    if others:
        choices = " or ".join(f"--scope {each}" for each in (scope, *others))
        raise SettingsError(f"{options.name} is in more than one file. Pass {choices}.")
    file, held = ConfigFile(configured.file(scope)), configured.entries(scope)
    index = list(held).index(options.name)
    file.edit("delete", f"mcp.servers[{index}]" if len(held) > 1 else "mcp.servers")
    if _save(file, [], options, configured, scope):
        say(f"Removed {options.name} from {file.path}.")
        if Login.all_named(options.name):
            say(f"Its login is kept. `loom servers logout {options.name}` deletes it.")
    return 0


def _store(
    entries: Sequence[ServerTable], options: Namespace, configured: Configured, scope: str
) -> None:
    file, held = ConfigFile(configured.file(scope)), list(configured.entries(scope))
    if configured.loaded.files[file.path].get("mcp.servers") == []:
        file.edit("delete", "mcp.servers")  # Or the new entry would be an inline table.
    for entry in entries:
        if (name := entry["name"]) in held:
            file.edit("set", f"mcp.servers[{held.index(name)}]", entry)
        else:
            file.edit("append", "mcp.servers", entry)
        for place in secrets.places(entry):
            warn(
                f"{name}: {place} looks like a literal secret. Keep it out of the file: put it "
                "in a variable, and write '${VARIABLE}' there, in single quotes."
            )
        for remark in paths.user_scope_warnings(entry, configured.root) if scope == "user" else ():
            warn(f"{name}: {remark}")
    if not _save(file, entries, options, configured, scope):
        return
    now = Configured(str(configured.root) if configured.root else None)
    for entry in entries:
        name = entry["name"]
        what = target(entry) if entry.keys() & {"command", "url"} else ", ".join([*entry][1:])
        say(f"{'Replaced' if name in held else 'Added'} {name} in {file.path}: {what}")
        if others := [str(now.file(each)) for each in now.scopes_with(name) if each != scope]:
            warn(f"{name} is also in {' and '.join(others)}. They merge, field by field.")
        if not now.untrusted(name, scope) and (why := problem(now.in_force[name], now.root)):
            warn(f"{name} cannot start yet: {why}.")
    if scope != "user" and not now.loaded.trusted:
        say("This project has other settings that wait for approval. Run `loom trust` to use it.")


def _save(
    file: ConfigFile,
    added: Sequence[ServerTable],
    options: Namespace,
    configured: Configured,
    scope: str,
) -> bool:
    """Save the file unless this is a dry run. The user's own change needs no second approval."""
    if options.dry_run:
        say(
            *secrets.hidden(file.diff(), [*configured.entries(scope).values(), *added]).splitlines()
        )
        return False
    is_new = not os.path.exists(file.path)
    file.save()
    if is_new and scope == "project":  # It is for the team to read.
        file.path.chmod(0o644)
    if scope != "user" and configured.root and configured.loaded.trusted:
        now = load(configured.root)
        if not now.trusted:
            trust.approve(configured.root, now.sensitive)
    return True


def _connection_fields(options: Namespace, configured: Configured, scope: str) -> ServerTable:
    words, command_line = options.words, options.command_line
    if flags := [word.partition("=")[0] for word in words if word.startswith("-")]:
        raise SettingsError(f"{flags[0]} is not an option of `loom servers add`. {_FORMS}")
    env = _pairs(options.env, r"([^=\s]+)=(.*)", "--env takes KEY=VALUE.")
    headers = _pairs(options.header, r"([\w-]+) *[:=] *([^\r\n]*)", "--header takes 'NAME: VALUE'.")
    way: ServerTable = {}
    if command_line and command_line[0] and not words:
        root = configured.root if scope != "user" else None
        way["command"] = paths.anchor_command(command_line[0], root, options.cwd)
        way["args"] = command_line[1:]
    elif len(words) == 1 and not command_line and re.match(r"https?://[^/\s]|\$\{", words[0]):
        way["url"] = words[0]
    elif words or command_line or options.name not in configured.names(None):
        raise SettingsError(f"A server needs one http(s) URL, or else a command. {_FORMS}")
    # With neither, some fields of a known server are being changed.
    reached = way or configured.entries(configured.scopes_with(options.name)[0])[options.name]
    transport = None if options.transport == "stdio" else options.transport
    if "url" in reached and options.transport == "stdio":
        raise SettingsError(f"--transport stdio is for a command, not a URL. {_FORMS}")
    if "command" in reached and (headers or transport):
        raise SettingsError("--header and --transport are for a URL. A command takes --env.")
    if "url" in reached and (env or options.cwd):
        raise SettingsError("--env and --cwd are for a command. A URL takes --header.")
    oauth = {key: getattr(options, key) for key in ("client_id", "client_secret", "redirect_uri")}
    oauth = {
        key: value for key, value in (oauth | {"scopes": options.oauth_scope}).items() if value
    }
    if "command" in reached and oauth:
        raise SettingsError("OAuth is for a URL. Give a command its credentials with --env.")
    if "url" in reached and options.sandbox:
        raise SettingsError("--sandbox is for a command. Loom cannot confine a remote server.")
    tables = {"env": env, "headers": headers, "oauth": oauth}
    return way | tables | {"transport": transport, "sandbox": options.sandbox or None}


def _pairs(given: list[str], form: str, complaint: str) -> dict[str, str]:
    matches = [re.fullmatch(form, each, re.DOTALL) for each in given]
    if not all(matches):
        raise SettingsError(complaint)  # Without the value, which may be a secret.
    return {match[1]: match[2] for match in matches if match}
