"""What one running server shares among its actors, and keeps while they come and go."""

import os
import threading
import time
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import TYPE_CHECKING, Any

from loom import catalog, scratch
from loom.call import Call
from loom.catalog import ToolSpec
from loom.environment import command_environment, login_path
from loom.router import Route, Router
from loom.settings.deny import deny_regex
from loom.settings.load import load
from loom.settings.places import find_root, state_folder
from loom.telemetry import log
from loom.telemetry.observe import Observer
from loom.workers.actors import ProcessWorker, ThreadWorker
from loom.workers.locate import refer
from loom_supervisors import ActorDied, Address, Pool, Port, Supervisor
from loom_tools import Result, ToolError, ToolSettings
from loom_tools.changeset.store import Store
from loom_tools.context import NO_PROJECT

if TYPE_CHECKING:
    from loom.server import Server


class Runtime:
    """Making one checks the settings and the tools, and starts nothing."""

    def __init__(self, server: "Server") -> None:
        self.server = server
        self.root = find_root(server.project)
        loaded = load(self.root, server.settings)
        self.settings = loaded.settings
        self.warnings = loaded.warnings + [NO_PROJECT] * (self.root is None)
        self.router: Address[Router] = Address()
        self.supervisor: Supervisor | None = None
        self._deny = deny_regex(self.settings.workspace.deny)
        self._scratch: scratch.Scratch | None = None
        self._ports: set[Port] = set()
        self._login_lock = threading.Lock()
        self._environment: dict[str, str] | None = None
        specs = catalog.choose(server.tools, self.settings)
        self.routes = {spec.tool.name: self._route(spec) for spec in specs}

    def open(self, supervisor: Supervisor) -> None:
        self.supervisor = supervisor
        self._scratch = scratch.Scratch()
        for warning in self.warnings:
            log.warning("%s", warning)
        if not self.settings.mcp.read_only:
            Store(state_folder()).recover()

    def close(self) -> None:
        """After the tree has stopped: wait for the last processes to go."""
        deadline = time.monotonic() + 2
        for port in self._ports.copy():
            port.close()
            port.wait(max(0, deadline - time.monotonic()))
        if self._scratch:
            self._scratch.remove()
            self._scratch = None

    def warm(self) -> None:
        """Do in the background what a long-lived server should not make a call wait for."""

        def chores() -> None:
            self.environment()
            scratch.sweep()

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
        return [route.spec.listing for route in self.routes.values() if route.offered]

    def tree(self) -> dict[str, Any]:
        return self.supervisor.tree() if self.supervisor else {}

    def environment(self) -> dict[str, str]:
        with self._login_lock:
            if self._environment is None:
                root, extra = str(self.root or "/nonexistent"), self.settings.shell.env
                self._environment = command_environment(login_path(), root, extra)
            return self._environment

    def open_port(self, target: str) -> Port:
        variables = {k: v for k, v in os.environ.items() if k != "LOOM_MCP_AUTH_TOKEN"}
        folder = self.root if self.root and os.path.isdir(self.root) else "/"
        port = Port(target, cwd=str(folder), env=variables)
        self._ports.add(port)
        port.monitor(lambda _: self._ports.discard(port))
        return port

    def _route(self, spec: ToolSpec) -> Route:
        tool, options = spec.tool, spec.tool.options
        observer = Observer(tool.name)
        settings = ToolSettings(
            read_only=self.settings.mcp.read_only,
            shell_timeout_ms=self.settings.shell.timeout_ms,
            model=self.settings.model.model_dump(),
        )
        boot: dict[str, Any] = {
            "settings": settings,
            "context": spec.signature.context,
            "rich": spec.signature.rich,
        }
        if options.isolation == "process":
            boot["function"] = refer(tool.function, tool.name)
            boot["setup"] = options.setup and refer(options.setup, tool.name)
        make = ProcessWorker if options.isolation == "process" else partial(ThreadWorker, tool=tool)
        pool = Pool(
            lambda: make(self, observer, boot | {"workspace": self._workspace()}),
            options.workers,
            max_restarts=self.settings.supervisor.max_restarts,
            max_seconds=self.settings.supervisor.max_seconds,
            describe=observer.figures,
        )
        return Route(spec, settings, pool, observer)

    def _workspace(self) -> dict[str, str] | None:
        if not (self.root and self._scratch):
            return None
        return {
            "root": str(self.root),
            "state": str(state_folder()),
            "scratch": self._scratch.path,
            "deny": self._deny,
        }


def outcome(reply: Future[Result]) -> Result:
    """Wait for a reply, and turn any failure into a Result."""
    try:
        return reply.result()
    except ToolError as refusal:
        return Result.failure(refusal)
    except (ActorDied, CancelledError):
        return Result("The server stopped or restarted during this call.", error="crashed")
