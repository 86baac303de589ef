"""What one running server shares among its actors, and keeps while they come and go."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loom import catalog
from loom.call import Call
from loom.environment import command_environment, login_path
from loom.errors import SettingsError
from loom.modules.loader import Modules
from loom.router import Route, Router
from loom.scratch import Scratch, sweep
from loom.settings.deny import deny_regex
from loom.settings.guards import never_looser
from loom.settings.load import Loaded, load, sources
from loom.settings.places import find_root, state_folder
from loom.telemetry import log
from loom.toolbox import Toolbox
from loom_supervisors import ActorDied, Address, Port, Supervisor
from loom_tools import Result, ToolError
from loom_tools.changeset.store import Store
from loom_tools.context import NO_PROJECT

if TYPE_CHECKING:
    from loom.server import Server


_START_PATIENCE, _PATIENCE = 5, 60
"""Seconds for a module to import. A client that is waiting for the server gives it less."""


class Runtime:
    """Making one checks the settings and the tools, and starts nothing."""

    scratch: Scratch

    def __init__(self, server: "Server") -> None:
        self.server = server
        self.root = find_root(server.project)
        self._loaded = self._load()
        self.settings = self._loaded.settings
        self.warnings: list[str] = []
        self.router: Address[Router] = Address()
        self.supervisor: Supervisor | None = None
        self.toolbox = Toolbox(self)
        self._own_tools = catalog.describe_all(server.tools or [], server.internal)
        self._modules: Modules | None = None
        self._listeners: set[Callable[[], object]] = set()
        self._ports: set[Port] = set()
        self._login_lock = threading.Lock()
        self._login_path: str | None = None
        self._environment: dict[str, str] | None = None

    @property
    def routes(self) -> dict[str, Route]:
        return self.toolbox.routes

    def open(self, supervisor: Supervisor, *, serving: bool) -> None:
        self.supervisor = supervisor
        self.scratch = Scratch()
        supervisor.own(self._close)
        if self.root and self.server.tools is None:
            self._modules = Modules(self.root, self.scratch.path, self.open_port)
        if not self.settings.mcp.read_only:
            Store(state_folder()).recover()
        self._apply([], _START_PATIENCE if serving else _PATIENCE)

    def reload(self) -> None:
        """Read the settings and modules again. What is broken stays as it last was."""
        before, problems = self.listings(), []
        try:
            self._loaded = self._load()
        except SettingsError as error:
            problems.append(f"{error} The last good settings are in force.")
        self._apply(problems, _PATIENCE)
        # Once the router has answered, it hands no call to a pool that has been replaced.
        self.perform(Call("", {}))
        if self.listings() != before:
            for listener in self._listeners.copy():
                listener()

    def sources(self) -> list[Path]:
        """The files whose change calls for `reload`."""
        modules = self._modules.paths(self.settings.tools.modules) if self._modules else []
        return sources(self.root) + modules

    def on_change(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener`, on any thread, when the tool list has changed. Returns its undoing."""
        self._listeners.add(listener)
        return lambda: self._listeners.discard(listener)

    def warm(self) -> None:
        """Do in the background what a long-lived server should not make a call wait for."""

        def chores() -> None:
            self.environment()
            sweep()

        threading.Thread(target=chores, name="loom warm-up", daemon=True).start()

    def submit(self, call: Call) -> Future[Result]:
        """Cancel the future to cancel the call. It fails with ActorDied if the router does."""
        if not (self.supervisor and self.supervisor.alive):
            raise ToolError("The server has stopped. Start it again.", "unavailable")
        try:
            return (self.router.current or self.router.wait()).call(call)
        except TimeoutError:
            raise ToolError("The server is not running. Try again.", "unavailable") from None

    def perform(self, call: Call) -> Result:
        """Submit and wait. The router's deadline bounds the wait, and every failure is a Result."""
        try:
            reply = self.submit(call)
        except ToolError as refusal:
            return Result.failure(refusal)
        try:
            return outcome(reply)
        finally:
            reply.cancel()

    def listings(self) -> list[dict[str, Any]]:
        return [route.spec.listing for route in self.routes.values() if route.listed]

    def tree(self) -> dict[str, Any]:
        return self.supervisor.tree() if self.supervisor else {}

    def environment(self) -> dict[str, str]:
        with self._login_lock:
            if self._login_path is None:
                self._login_path = login_path()
            if self._environment is None:
                root, extra = str(self.root or "/nonexistent"), self.settings.shell.env
                self._environment = command_environment(self._login_path, root, extra)
            return self._environment

    def open_port(self, target: str) -> Port:
        variables = {k: v for k, v in os.environ.items() if k != "LOOM_MCP_AUTH_TOKEN"}
        folder = self.root if self.root and os.path.isdir(self.root) else "/"
        port = Port(target, cwd=str(folder), env=variables)
        self._ports.add(port)
        port.monitor(lambda _: self._ports.discard(port))
        return port

    def _load(self) -> Loaded:
        loaded = load(self.root, self.server.settings)
        deny_regex(tuple(loaded.settings.workspace.deny))
        return loaded

    def _apply(self, problems: list[str], patience: float) -> None:
        settings, held = never_looser(self.settings, self._loaded.settings)
        warnings = problems + self._loaded.warnings + [NO_PROJECT] * (self.root is None)
        if held:
            warnings.append(f"A running server loosens no guard: restart it for {', '.join(held)}.")
        specs = catalog.surface(settings.mcp.surface) if self.server.tools is None else []
        specs += self._own_tools
        if self._modules:
            specs += self._modules.load(settings.tools.modules, patience, warnings)
        self.toolbox.install(catalog.in_force(specs, settings, warnings), settings)
        with self._login_lock:
            self.settings, self._environment = settings, None
        for warning in warnings:
            if warning not in self.warnings:
                log.warning("%s", warning)
        self.warnings = warnings

    def _close(self) -> None:
        """After the tree has stopped: wait for the last processes to go."""
        deadline = time.monotonic() + 2
        for port in self._ports.copy():
            port.close()
        for port in self._ports.copy():
            port.wait(max(0, deadline - time.monotonic()))
        self.scratch.remove()


def outcome(reply: Future[Result]) -> Result:
    """Wait for a reply, and turn any failure into a Result."""
    try:
        return reply.result()
    except ToolError as refusal:
        return Result.failure(refusal)
    except (ActorDied, CancelledError):
        return Result("The server stopped or restarted during this call.", error="crashed")
