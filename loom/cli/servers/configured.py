"""The servers that the settings files name, and which of them are in force."""

from pathlib import Path
from typing import Any

from loom.errors import SettingsError, suggest
from loom.project.settings.load import load
from loom.project.settings.places import LOCAL_FILE, PROJECT_FILE, find_root, user_file

SCOPES = ("user", "project", "local")

ServerTable = dict[str, Any]
"""One `[[mcp.servers]]` table, as written."""


class Configured:
    def __init__(self, project: str | None) -> None:
        self.root = find_root(project)
        self.loaded = load(self.root)
        self.in_force = {server.name: server for server in self.loaded.settings.mcp.servers}

    def file(self, scope: str) -> Path:
        if scope == "user":
            return user_file()
        if not self.root:
            raise SettingsError("This folder is not a project. Go to one, or pass --project DIR.")
        return self.root / (PROJECT_FILE if scope == "project" else LOCAL_FILE)

    def entries(self, scope: str) -> dict[str, ServerTable]:
        layer = self.loaded.files[self.file(scope)]
        return {entry["name"]: entry for entry in layer.get("mcp.servers", [])}

    def names(self, scope: str | None) -> list[str]:
        return list({name: None for each in self._scopes(scope) for name in self.entries(each)})

    def scopes_with(self, name: str, scope: str | None = None) -> list[str]:
        """The scopes that have this server, weakest first. There is at least one."""
        if found := [each for each in self._scopes(scope) if name in self.entries(each)]:
            return found
        names = self.names(scope)
        advice = suggest(name, names) if names else "Add one with `loom servers add`."
        where = f" in {self.file(scope)}" if scope else ""
        raise SettingsError(f"There is no server {name!r}{where}. {advice}")

    def untrusted(self, name: str, scope: str | None) -> bool:
        """Whether every entry for this server, in `scope` or anywhere, waits for `loom trust`."""
        return not self.loaded.trusted and "user" not in self.scopes_with(name, scope)

    def _scopes(self, scope: str | None) -> tuple[str, ...]:
        return (scope,) if scope else SCOPES if self.root else ("user",)
