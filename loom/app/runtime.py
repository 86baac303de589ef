"""What one running server shares among its actors, and keeps while they come and go."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loom.dispatch import catalog
from loom.dispatch.call import Call
from loom.dispatch.router import Route, Router, outcome
from loom.dispatch.tool_pools import Toolbox
from loom.project.environment import command_environment, login_path
from loom.project.sandbox.policy import Sandbox
from loom.project.scratch import Scratch, sweep
from loom.project.settings.guards import never_looser
from loom.project.settings.load import load, sources
from loom.project.settings.places import find_root
from loom.services.gateway.hub import Gateway
from loom.services.index.indexer import Index
from loom.services.jobs.registry import Jobs
from loom.services.modules.loader import Modules
from loom.services.repairs.repairs import Repairs
from loom.telemetry import log
from loom_supervisors import Address, Port, Supervisor
from loom_tools import Result, ToolError
from loom_tools.api.context import NO_PROJECT

if TYPE_CHECKING:
    from loom.api.server import Server


_START_PATIENCE, _RELOAD_PATIENCE = 3, 0.5
"""Seconds that a serving Loom waits for modules. Slower ones are published when they are ready."""


class Runtime:
    """Making one checks the settings and the tools, and starts nothing."""

    scratch: Scratch

    def __init__(self, server: "Server") -> None:
        self.server = server
        self.root = find_root(server.project)
        self._loaded = load(self.root, server.settings)
        self.settings = self._loaded.settings
        self.warnings: list[str] = []
        self.router: Address[Router] = Address()
        self.supervisor: Supervisor | None = None
        self.toolbox = Toolbox(self)
        self.jobs = Jobs(self)
        self.repairs = Repairs(self.root)
        self.gateway = Gateway(self)
        self.started = time.time()
        self.serving = False
        self.shared = False
        """Whether many clients can reach it."""
        self._reloading = threading.Lock()
        self.index = Index(self)
        self.sandbox = Sandbox.of(self.settings, self.root)
        self.notices: list[str] = []
        """Warnings that no reload can lift."""
        self.request_reload: Callable[[], object] = lambda: None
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
        self.supervisor, self.serving = supervisor, serving
        self.scratch = Scratch()
        if serving:
            self.index.walks_to_wait = 1
        supervisor.own(self._close)
        if self.root and self.server.tools is None:
            self._modules = Modules(self, self.root)
        self.repairs.read_only = self.settings.mcp.read_only
        self.repairs.recover()
        self._apply(_START_PATIENCE if serving else None)

    def reload(self) -> None:
        """Read the settings and modules again. What is broken stays as it last was."""
        before = self.listings()
        with self._reloading:
            self._loaded = load(self.root, self.server.settings, self._loaded)
            self._apply(_RELOAD_PATIENCE)
        # Once the router has answered, it hands no call to a pool that has been replaced.
        self.perform(Call("", {}))
        if self.listings() != before:
            for listener in self._listeners.copy():
                listener()

    def discover(self, tool: str | None = None) -> None:
        """With no client to tell of them later, wait for the upstreams' lists that are needed."""
        if not self.serving and self.gateway.discover(tool):
            self.reload()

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
            return (self.router.current or self.router.wait()).submit(call)
        except TimeoutError:
            raise ToolError("The server is not running. Try again.", "unavailable") from None

    def perform(self, call: Call) -> Result:
        """Submit and wait. The router's deadline bounds the wait, and every failure is a Result."""
        if call.tool:
            self.discover(call.tool)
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

    def grants(self) -> dict[str, Any] | None:
        """What a new sandboxed process is allowed."""
        return self.sandbox.grants(self.scratch.output, self.environment())

    def open_port(
        self,
        target: str | Sequence[str],
        output: int = 2,
        variables: dict[str, str] | None = None,
        folder: Path | None = None,
    ) -> Port:
        variables = variables or {k: v for k, v in os.environ.items() if k != "LOOM_MCP_AUTH_TOKEN"}
        folder = folder or (self.root if self.root and os.path.isdir(self.root) else Path("/"))
        port = Port(target, cwd=str(folder), env=variables, output=output)
        self._ports.add(port)
        port.monitor(lambda _: self._ports.discard(port))
        return port

    def _apply(self, patience: float | None) -> None:
        settings, held = never_looser(self.settings, self._loaded.settings)
        before = self.sandbox
        sandbox = self.sandbox = Sandbox.of(settings, self.root).within(before)
        if settings.mcp.read_only or sandbox.tighter_than(before):
            self.jobs.end_all("stopped, because the settings became stricter")
        warnings = [*self._loaded.warnings, *sandbox.warnings(), *self.notices]
        warnings += [NO_PROJECT] * (self.root is None)
        if held:
            warnings.append(f"A running server loosens no guard: restart it for {', '.join(held)}.")
        specs = catalog.surface(settings.mcp.surface) if self.server.tools is None else []
        specs += self._own_tools
        if self._modules and not sandbox.refusal:
            specs += self._modules.load(settings.tools.modules, patience, warnings)
        if self.server.tools is None:
            specs += self.gateway.configure(settings, [spec.name for spec in specs], warnings)
        self.repairs.read_only = settings.mcp.read_only
        if settings.mcp.read_only:
            warnings += self.repairs.review(wait=0)
        with self._login_lock:
            self.settings, self._environment = settings, None
        self.index.adjust()
        self.toolbox.install(catalog.in_force(specs, settings, warnings), settings)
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
        self.repairs.review(wait=2)
        self.scratch.remove()
