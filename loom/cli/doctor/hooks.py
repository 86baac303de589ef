"""Checking the clients' hooks. Only this Loom is run: a repository may have brought the file.

Every event must be registered, the launcher must exist, hook and server must share their folders,
and `loom hook` must refuse a sample use of `.env`.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from loom.cli.doctor.findings import Finding, failure, ok, skipped, warning
from loom.cli.install import hooks, launcher, variables
from loom.cli.install.client_file import ClientFile
from loom.cli.install.clients import CLIENTS, Client
from loom.cli.install.config import ClientConfig
from loom.errors import SettingsError

_SECONDS = 30
# A use of `.env`, which Loom refuses: the event's name, the tool, and its arguments.
_SAMPLES = {
    "claude-code": ("PreToolUse", "Read", {"file_path": ".env"}),
    "codex": ("PreToolUse", "apply_patch", {"command": "*** Delete File: .env\n"}),
    "cursor": ("preToolUse", "Read", {"file_path": ".env"}),
    "gemini": ("BeforeTool", "read_file", {"file_path": ".env"}),
    "opencode": ("before", "read", {"filePath": ".env"}),
}


def check(root: Path | None) -> list[Finding]:
    found: list[Finding] = []
    for client in CLIENTS.values():
        scopes = [scope for scope in client.scopes(root) if hooks.are_in(client, scope, root)]
        for scope in scopes:
            where = f"{client.name}: {client.hook_file(scope, root)}"
            try:
                faults = list(_check_file(client, scope, root))
            except SettingsError as error:
                faults = [failure(str(error))]
            found += [f._replace(text=f"{where}. {f.text}") for f in faults] or [ok(where)]
        if scopes:
            found.append(_try_sample(client))
    return found or [skipped("None is installed. `loom install CLIENT --hooks` adds them.")]


def _check_file(client: Client, scope: str, root: Path | None) -> Iterator[Finding]:
    config = ClientConfig(client, client.file(scope, root))
    registry, entries = hooks.registry(config, scope, root), config.loom_entries()
    repair = f"Run `{launcher.command(client, scope, next(iter(entries), 'loom'))} --hooks`."
    if missing := registry.missing():
        yield failure(f"It lacks {', '.join(missing)}. {repair}")
    if registry.can_block():
        yield warning(f"If Loom fails to start, {client.name} may block its own tools. {repair}")
    for words in registry.launchers():
        settings, program = hooks.split_launcher(words)
        if "/" in program:
            if not shutil.which(os.path.join(root or "/", program)):
                yield failure(f"There is no program {program}, so the hooks do nothing. {repair}")
        elif not (launcher.on_login_path(program) or shutil.which(program)):
            yield failure(f"`{program}` is not on PATH, so the hooks do nothing. {repair}")
        wanted = [variables.fixed_for_hooks(entry) for entry in entries.values()]
        if wanted and settings not in wanted:
            names = ", ".join(sorted({name for name, _ in settings.items() ^ wanted[0].items()}))
            yield failure(f"The hooks and the server disagree on {names}. {repair}")
    file = registry.file
    if file.path.suffix == ".json" and _is_switched_off(file):
        yield warning(f"It switches all hooks off. Switch them on in {client.name}.")
    if client.name == "codex" and client.hooks and not _codex_trusts(client, file.path):
        yield warning(client.hooks.note)


def _is_switched_off(file: ClientFile) -> bool:
    return file.value("disableAllHooks") is True or file.value("hooksConfig", "enabled") is False


def _codex_trusts(client: Client, path: Path) -> bool:
    """Whether the user has ever trusted a hook of this file. Only Codex can check the hashes."""
    state = ClientFile(client.file("user", None)).value("hooks", "state")
    starts = f"{path}:", f"{os.path.realpath(path)}:"
    return isinstance(state, dict) and any(key.startswith(starts) for key in state)


def _try_sample(client: Client) -> Finding:
    """Send an event from a scratch project, so that it leaves no trace in the user's."""
    command, (name, tool, arguments) = f"loom hook {client.name}", _SAMPLES[client.name]
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(os.path.realpath(scratch), "project")
        project.mkdir()
        for file in ".loom.toml", ".env":
            (project / file).touch()
        event = {"hook_event_name": name, "event": name, "tool_name": tool, "tool_input": arguments}
        folders = {f"XDG_{kind}_HOME": f"{scratch}/{kind}" for kind in ("CONFIG", "STATE", "CACHE")}
        try:
            done = subprocess.run(
                [sys.executable, "-Pm", "loom", "hook", client.name],
                input=json.dumps(event | {"cwd": str(project), "session_id": "doctor"}),
                env=os.environ | folders,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return failure(f"`{command}` did not answer within {_SECONDS} s. Reinstall Loom.")
    if done.returncode == 0 and ".env" in done.stdout:
        return ok(f"`{command}` refused a sample use of .env.")
    why = done.stderr.strip().rpartition("\n")[2] or f"It answered {done.stdout[:200]!r}."
    return failure(f"`{command}` did not refuse a sample use of .env. {why} Reinstall Loom.")
