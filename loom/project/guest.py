"""A worktree or another allowed folder, as a project that a server holds beside its own."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from loom.project.project import Project
from loom.project.reach.reach import Once, own_rules
from loom.project.settings.model import Settings
from loom.project.settings.places import protected_paths
from loom_supervisors import Port


class Guest(Project):
    """It has its own root, and so its own history. Its guards and its reach are its host's.

    Commands can write its settings files, so those add deny rules and do nothing else.
    """

    def __init__(self, host: Project, place: str) -> None:
        """`place` is a real path. For a file, the root is its folder, of which no more is shown."""
        super().__init__(None)
        self._host, self._place = host, place
        self.root = Path(place) if os.path.isdir(place) else Path(place).parent
        self.scratch, self.reach = host.scratch, host.reach
        self._protected = [*protected_paths(self.root), *host._protected]
        self._rules: tuple[str, ...] = ()
        self._is_checkout = os.path.exists(f"{place}/.git") or place in host.reach.worktrees.roots()
        self.reload()

    def reload(self) -> None:
        """Raises SettingsError if its own settings file is broken."""
        self._rules = tuple(dict.fromkeys((*self._rules, *own_rules(self._place))))
        values = self._host.settings.model_dump()
        values["workspace"]["deny"] += self._rules
        # Loom copies and indexes no folder such as ~/Documents, nor one that was allowed only once.
        if not (self._is_checkout and self._place in self.reach.writable()):
            values["history"]["enabled"] = values["search"]["index"] = False
            values["code"]["diagnostics"] = False
        self.settings, self.sandbox = Settings.model_validate(values), self._host.sandbox

    def warnings(self) -> list[str]:
        return []

    def workspace_arguments(self) -> dict[str, Any] | None:
        arguments = {**(super().workspace_arguments() or {}), "guest_of": str(self._host.root)}
        if self._place != str(self.root):
            arguments["only"] = os.path.basename(self._place)
        return arguments

    def environment(self, *, profile: bool = True) -> dict[str, str]:
        return self._host.environment(profile=profile)

    def open_port(
        self,
        target: str | Sequence[str],
        output: int = 2,
        variables: dict[str, str] | None = None,
        folder: Path | None = None,
        terminal: bool = False,
    ) -> Port:
        """The port is the host's, since a command that goes on as a job may outlast the guest."""
        root = self.root if self.root and os.path.isdir(self.root) else None
        return self._host.open_port(target, output, variables, folder or root, terminal)

    def fork_port(self, target: str, folder: Path | None = None) -> Port:
        return self._host.fork_port(target, Path(self._working_folder(folder)))

    def grants(self, once: Once = ()) -> dict[str, Any] | None:
        return self._host.grants(once)
