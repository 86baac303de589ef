"""The layers, combined: user, project, personal, environment, flags."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from loom.settings import layers
from loom.settings.layers import Layer
from loom.settings.model import Settings
from loom.settings.places import LOCAL_FILE, PROJECT_FILE, find_root, user_file

_ADDED_UP = ("workspace.deny", "tools.disabled")
_RUNS_CODE = ("tools.modules", "mcp.servers", "shell.env", "shell.writable")
_STRICTNESS = {"shell.sandbox": (False, True, "required"), "shell.network": (True, False)}


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    warnings: list[str]
    withheld: Layer
    """The project's values that are not in force, because they need the user's trust."""


def load(root: Path | None, flags: Mapping[str, Any] | None = None) -> Loaded:
    """Raises SettingsError if any layer is wrong."""
    warnings: list[str] = []
    user = layers.from_file(user_file(), warnings)
    project: Layer = {}
    if root:
        # The personal file is in the work tree too, so a repository could have brought it.
        for name in PROJECT_FILE, LOCAL_FILE:
            project = _over(project, layers.from_file(root / name, warnings))
    own = layers.combine(user)
    withheld = {key: value for key, value in project.items() if _needs_trust(key, value, own)}
    if withheld:
        warnings.append(
            "These project settings could run code or loosen a guard, so they are ignored: "
            f"{', '.join(withheld)}. Put them in {user_file()} to use them."
        )
    merged = _over(user, {key: value for key, value in project.items() if key not in withheld})
    merged = _over(_over(merged, layers.from_environment()), dict(flags or {}))
    return Loaded(layers.combine(merged), warnings, withheld)


def enabled(project: str | os.PathLike[str] | None = None) -> bool:
    """Whether the settings say `[mcp] server_enabled = true`."""
    return load(find_root(project)).settings.mcp.server_enabled is True


def _over(weaker: Layer, stronger: Layer) -> Layer:
    merged = weaker | stronger
    for key in _ADDED_UP:
        if key in weaker and key in stronger:
            merged[key] = [*weaker[key], *stronger[key]]
    if weaker.get("mcp.read_only"):
        merged["mcp.read_only"] = True
    return merged


def _needs_trust(key: str, value: Any, own: Settings) -> bool:
    if order := _STRICTNESS.get(key):
        return order.index(value) < order.index(getattr(own.shell, key.removeprefix("shell.")))
    return bool(value) and (key in _RUNS_CODE or key.startswith("model."))
