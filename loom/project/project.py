"""A project: its root, the settings in force there, and what they let a process do."""

import os
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from loom.project.environment import (
    command_environment,
    from_profile,
    login_variables,
    own_variables,
    secret_names,
)
from loom.project.masking import Masker
from loom.project.reach.allowances import Allowance
from loom.project.reach.reach import Once, Reach
from loom.project.sandbox.policy import Sandbox
from loom.project.sandbox.verdict import Verdict
from loom.project.scratch import Scratch
from loom.project.screen import Screen
from loom.project.settings.deny import deny_regex
from loom.project.settings.guards import never_looser
from loom.project.settings.load import load
from loom.project.settings.places import find_root, own_folders, protected_paths, state_folder
from loom_supervisors import Address, Port, Spawner
from loom_tools.api.context import NO_PROJECT
from loom_tools.workspace.paths import PathRules


class Project:
    """Making one checks its settings and starts nothing. One server can hold several."""

    scratch: Scratch
    """The private folder of the server that holds it, once that has started."""

    def __init__(
        self, root: Path | None, flags: Mapping[str, Any] | None = None, own_settings: bool = True
    ) -> None:
        """Without `own_settings`, the settings files in the root are not read."""
        self.root = root
        self._flags = flags
        self._settings_root = root if own_settings else None
        self._loaded = load(self._settings_root, flags)
        self.settings = self._loaded.settings
        self.sandbox = Sandbox.of(self.settings, root)
        self._verdicts: dict[tuple[Sandbox, str | None], Verdict] = {}
        self._held: list[str] = []
        """The guards that the files would loosen, and that stay as they were."""
        self._protected = protected_paths(root) if root else []
        self._private = list(map(str, own_folders()))
        self.spawner: Address[Spawner] = Address()
        self._ports: set[Port] = set()
        self._environment_lock = threading.Lock()
        """Guards the commands' environment. It is held while the login shell is asked."""
        self._login: dict[str, str] | None = None
        self._masker: tuple[object, object, Masker] | None = None
        """The settings and the login variables that it was made from, and itself."""
        self._secret_names: set[str] = set()
        self._environment: dict[str, str] | None = None
        self.reach: Reach = Reach(root, lambda: self.sandbox, self._users_environment)
        self.sandbox = replace(self.sandbox, allowed=self.allowed_to_write())

    @classmethod
    def find(
        cls,
        named: str | os.PathLike[str] | None,
        flags: Mapping[str, Any],
        own_settings: bool = True,
    ) -> Self:
        return cls(find_root(named), flags, own_settings)

    def reload(self) -> None:
        """Read the settings again. What is broken stays as it last was, and no guard loosens."""
        self._loaded = load(self._settings_root, self._flags, self._loaded)
        settings, self._held = never_looser(self.settings, self._loaded.settings)
        sandbox = Sandbox.of(settings, self.root).within(self.sandbox)
        self.sandbox = replace(sandbox, allowed=self.allowed_to_write())
        with self._environment_lock:
            self.settings, self._environment = settings, None

    def warnings(self) -> list[str]:
        warnings = [*self._loaded.warnings, *self.sandbox.warnings(), *self.reach.warnings()]
        if self.root is None:
            warnings.append(NO_PROJECT)
        if held := ", ".join(self._held):
            warnings.append(f"A running server loosens no guard: restart it for {held}.")
        return warnings

    def workspace_arguments(self) -> dict[str, Any] | None:
        """What a `Workspace` for this project is made from, as JSON data."""
        if self.root is None:
            return None
        return {
            "root": str(self.root),
            "state": str(state_folder()),
            "scratch": self.scratch.path,
            "deny": deny_regex(tuple(self.settings.workspace.deny)),
            "protected": self._protected,
            "private": self._private,
            "read_only": self.settings.mcp.read_only,
            "decisions_file": self.settings.decisions.share,
        }

    def environment(self, *, profile: bool = True) -> dict[str, str]:
        """The variables for a user's command. The first call asks their login shell.

        Without `profile`, PATH is all that comes from that shell.
        """
        with self._environment_lock:
            if self._login is None:
                self._login = login_variables()
                self._secret_names = secret_names(self._login)
            path, root = self._login.get("PATH", ""), str(self.root or "/nonexistent")
            extra = self.settings.shell.env
            if not profile:
                return command_environment(path, root, extra)
            if self._environment is None:
                exported = from_profile(self._login)
                self._environment = command_environment(path, root, extra, exported)
            return self._environment

    def withheld(self) -> list[str]:
        """The names of the login shell's variables that commands lack, as they look secret."""
        return sorted(self._secret_names - self.environment().keys()) if self._secret_names else []

    def masker(self) -> Masker:
        """It knows the variables that Loom and its settings hold. It never asks the login shell."""
        settings, login, known = self.settings, self._login, self._masker
        if not (known and known[0] is settings and known[1] is login):
            tables = [os.environ, login or {}, settings.shell.env]
            for server in settings.mcp.servers:
                tables += server.env, server.headers, {"secret": server.oauth.client_secret or ""}
            masker = Masker(pair for table in tables for pair in table.items())
            self._masker = known = settings, login, masker
        return known[2]

    def screen(self) -> Screen:
        """For the deny rules as they are now. The project must have a root."""
        deny = deny_regex(tuple(self.settings.workspace.deny))
        state, scratch = str(state_folder()), self.scratch.path
        return Screen(PathRules(str(self.root), state=state, scratch=scratch, deny=deny))

    def _users_environment(self) -> dict[str, str]:
        """The same, with nothing that the settings add."""
        self.environment()
        login = self._login or {}
        return command_environment(login.get("PATH", ""), "/nonexistent", {}, from_profile(login))

    def allowed_to_write(self) -> frozenset[Allowance]:
        return frozenset(each for each in self.reach.allowances() if each.write)

    def grants(self, once: Once = ()) -> dict[str, Any] | None:
        """What a new sandboxed process is allowed."""
        return self.sandbox.grants(
            self.scratch.output, self.environment(), self.reach.writable(once)
        )

    def grants_to_read(self) -> dict[str, Any] | None:
        """What it would be allowed if the server were read-only."""
        sandbox = replace(self.sandbox, project=(), extra=())
        return sandbox.grants(self.scratch.output, self.environment())

    def verdict(self) -> Verdict:
        """What the trial of the present sandbox found. Other settings need another trial."""
        tried = self.sandbox, self.settings.shell.env.get("TMPDIR")
        return self._verdicts.setdefault(tried, Verdict())

    def open_port(
        self,
        target: str | Sequence[str],
        output: int = 2,
        variables: dict[str, str] | None = None,
        folder: Path | None = None,
        terminal: bool = False,
    ) -> Port:
        """Start a process, by default in the root. `close_ports` ends it if nothing else has."""
        env, cwd = variables or own_variables(), self._working_folder(folder)
        return self._keep(Port(target, cwd=cwd, env=env, output=output, terminal=terminal))

    def fork_port(self, target: str, folder: Path | None = None) -> Port:
        """As `open_port`, but from the spawner. It is only for Loom's own code."""
        if not (spawner := self.spawner.current):
            return self.open_port(target, folder=folder)
        cwd = self._working_folder(folder)
        return self._keep(spawner.open_port(target, cwd=cwd, env=own_variables()))

    def _working_folder(self, folder: Path | None) -> str:
        return str(folder or (self.root if self.root and os.path.isdir(self.root) else "/"))

    def _keep(self, port: Port) -> Port:
        self._ports.add(port)
        port.monitor(lambda _: self._ports.discard(port))
        return port

    def close_ports(self) -> None:
        """End the last processes, and wait for them to go."""
        deadline = time.monotonic() + 2
        for port in self._ports.copy():
            port.close()
        for port in self._ports.copy():
            port.wait(max(0, deadline - time.monotonic()))
