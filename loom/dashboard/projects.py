"""The projects that the page may ask about. It names them by ID, so it cannot name a path."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from loom.services.control.client import servers
from loom_tools import ToolError, Workspace


class Projects:
    """The project that the command was given, and each that a server has been seen to serve."""

    def __init__(self, first: Path | None, opener: Callable[[Path], Workspace]) -> None:
        self._roots = {_project_id(first): first} if first else {}
        self._opener = opener

    def survey(self) -> dict[str, Any]:
        """The running servers, oldest first, and every project."""
        found = sorted(servers(), key=lambda server: server.get("started", 0))
        for server in found:
            if root := server.get("root"):
                server["project"] = _project_id(root)
                self._roots.setdefault(server["project"], Path(root))
        projects = [
            {"id": id, "name": root.name or "/", "path": _with_tilde(root)}
            for id, root in self._roots.copy().items()
        ]
        return {"servers": found, "projects": projects}

    def workspace(self, id: str) -> Workspace:
        """A project's workspace. It is made each time, so that a new deny rule holds at once."""
        if id not in self._roots:
            raise ToolError("The dashboard knows no such project. Reload the page.", "not_found")
        return self._opener(self._roots[id])


def _project_id(root: str | Path) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:12]


def _with_tilde(root: Path) -> str:
    home = os.path.realpath(Path.home())
    return str("~" / root.relative_to(home) if root.is_relative_to(home) else root)
