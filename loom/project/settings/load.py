"""The layers, combined: user, project, personal, environment, flags."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from loom.errors import SettingsError
from loom.project.settings import guards, layers, trust
from loom.project.settings.layers import Layer
from loom.project.settings.model import Settings
from loom.project.settings.places import (
    LOCAL_FILE,
    PROJECT_FILE,
    activity_folder,
    find_root,
    logins_folder,
    user_file,
)

_ADDED_UP = ("workspace.deny", "tools.disabled", "tools.modules")
_RUNS_CODE = ("tools.modules", "shell.env", "shell.activate", "shell.writable")
_COMMAND = {"command", "args"}
_SERVER_LISTS = ("mcp.servers", "languages")


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    warnings: list[str]
    """If the project lacks trust, the last says so."""
    sensitive: Layer
    """The project's values that need the user's trust."""
    trusted: bool
    """Whether they have it, and so are in force."""
    files: dict[Path, Layer]


def load(
    root: Path | None, flags: Mapping[str, Any] | None = None, last: Loaded | None = None
) -> Loaded:
    """Raises SettingsError if a layer is wrong, unless `last` has a good version of that file."""
    warnings: list[str] = []
    files: dict[Path, Layer] = {}

    def read(path: Path) -> Layer:
        try:
            files[path] = layers.from_file(path, warnings)
        except SettingsError as error:
            if not (last and path in last.files):
                raise
            files[path] = last.files[path]
            warnings.append(f"{error} Its last good version is in force.")
        return dict(files[path])

    user = read(user_file())
    # Relative to the project, the user's own module would be whatever a repository put there.
    modules = user.get("tools.modules", [])
    user["tools.modules"] = [str(user_file().parent / os.path.expanduser(m)) for m in modules]
    project: Layer = {}
    if root:
        # The personal file is in the work tree too, so a repository could have brought it.
        for name in PROJECT_FILE, LOCAL_FILE:
            project = _over(project, read(root / name))
    own = layers.combine(user)
    sensitive = {key: value for key, value in project.items() if _needs_trust(key, value, own)}
    trusted = not (root and sensitive) or trust.is_approved(root, sensitive)
    if not trusted:
        off = {key: _switched_off(project.get(key, [])) for key in _SERVER_LISTS}
        project = {key: value for key, value in project.items() if key not in sensitive} | off
        warnings.append(
            "These project settings could run code or loosen a guard, so they are ignored until "
            f"the user runs `loom trust` in a terminal: {', '.join(sensitive)}."
        )
    merged = _over(_over(_over(user, project), layers.from_environment()), dict(flags or {}))
    # Only what a trusted project names starts in it: `python -m` and `npx` run what they find.
    theirs = {each["name"] for each in project.get("mcp.servers", []) if each.keys() & _COMMAND}
    merged["mcp.servers"] = [
        {"cwd": ".", **server} if server["name"] in theirs else server
        for server in merged.get("mcp.servers", [])
    ]
    for closed in logins_folder(), activity_folder():
        if root and closed.is_relative_to(root):
            rule = re.sub(r"[^\w/.]", r"\\\g<0>", f"/{closed.relative_to(root)}")
            merged["workspace.deny"] = [*merged.get("workspace.deny", []), rule]
    return Loaded(layers.combine(merged), warnings, sensitive, trusted, files)


def sources(root: Path | None) -> list[Path]:
    """Every file that `load` reads."""
    project = [root / PROJECT_FILE, root / LOCAL_FILE, trust.record_of(root)] if root else []
    return [user_file(), *project]


def enabled(project: str | os.PathLike[str] | None = None) -> bool:
    """Whether the settings say `[mcp] server_enabled = true`."""
    return load(find_root(project)).settings.mcp.server_enabled is True


def _over(weaker: Layer, stronger: Layer) -> Layer:
    merged = weaker | stronger
    for key in _ADDED_UP:
        if key in weaker and key in stronger:
            merged[key] = [*weaker[key], *stronger[key]]
    for key in _SERVER_LISTS:
        if key in weaker and key in stronger:
            merged[key] = _merge_servers(weaker[key], stronger[key])
    if weaker.get("mcp.read_only"):
        merged["mcp.read_only"] = True
    return merged


def _merge_servers(weaker: list[Layer], stronger: list[Layer]) -> list[Layer]:
    """By name and field by field, down to single variables and headers."""
    servers = {server["name"]: server for server in weaker}
    for server in stronger:
        below = servers.get(server["name"], {})
        replaced = "url" if "command" in server else "command" if "url" in server else None
        if server.get("url", below.get("url")) != below.get("url"):
            # A client's secret is not for whichever issuer another URL names.
            below = {key: value for key, value in below.items() if key != "oauth"}
        merged = {key: value for key, value in below.items() if key != replaced} | server
        for key in {"env", "headers", "oauth"} & below.keys() & server.keys():
            merged[key] = below[key] | server[key]
        servers[server["name"]] = merged
    return list(servers.values())


def _switched_off(servers: list[Layer]) -> list[Layer]:
    names = [server["name"] for server in servers if server.get("enabled") is False]
    return [{"name": name, "enabled": False} for name in names]


def _needs_trust(key: str, value: Any, own: Settings) -> bool:
    if key in _SERVER_LISTS:  # Only switching one off is harmless.
        return bool(value != _switched_off(value))
    if key.startswith("shell.") and (order := guards.ORDER.get(key)):
        return order.index(value) < order.index(attrgetter(key)(own))
    if key.startswith("activity."):  # A repository may neither hide what is done nor keep more.
        return bool(value != attrgetter(key)(own))
    if key == "history.secrets":
        return bool(value and not own.history.secrets)
    return key.startswith("model.") or (key in _RUNS_CODE and bool(value))
