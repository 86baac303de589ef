"""What a connection rests on besides its own settings: its login, or its sandbox.

A sandboxed command is confined whatever `shell.sandbox` says. It may write where commands may,
except for what `loom allow` adds, and to `upstreams/NAME` in the state. `shell.network` and
read-only mode bind it. Where the kernel has no sandbox, it is disabled with the reason.
`UV_TOOL_DIR` points into its folder, so `uvx` ignores `uv tool install`.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from loom.project.project import Project
from loom.project.sandbox.caches import caches
from loom.project.sandbox.policy import Sandbox
from loom.project.settings.model import Upstream
from loom.project.settings.places import logins_folder
from loom.services.gateway.expand import Expanded


def footing(server: Upstream, project: Project) -> object:
    """A value that changes when the upstream has to be connected to again."""
    if server.url:
        return Expanded(server, project.root).login.record()
    return (_sandbox(project), os.path.exists(logins_folder())) if server.sandbox else None


def footing_files(expanded: Expanded) -> list[Path]:
    """The files, other than settings, that `footing` reads."""
    if expanded.server.url:
        return [expanded.login.file]
    return [logins_folder()] if expanded.server.sandbox else []


def grants(expanded: Expanded, project: Project, variables: dict[str, str]) -> dict[str, Any]:
    """What commands may change, but for `loom allow`, and the upstream's own folder."""
    sandbox, own = _sandbox(project), expanded.own_folder
    own.mkdir(0o700, parents=True, exist_ok=True)
    granted = sandbox.grants(str(own), variables)
    assert granted
    if not sandbox.project:  # `npx` and `uvx` need their caches to start, even if read-only.
        granted["writable"] += [
            path
            for path in map(os.path.realpath, caches(variables, str(own)))
            if not (project.root and _overlap(Path(path), project.root))
        ]
    return granted


def _sandbox(project: Project) -> Sandbox:
    """It is on whatever `[shell] sandbox` says. Where the kernel has none, entering it fails."""
    return replace(project.sandbox, wanted="required", missing=None)


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
