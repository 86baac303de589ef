"""The tools in force, each with its pool, and how one set of them gives way to the next."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from loom.dispatch.catalog import ToolSpec
from loom.dispatch.service import FOR_EVER
from loom.dispatch.workers.actors import ProcessWorker, ThreadWorker
from loom.dispatch.workers.requests import Surroundings
from loom.project.settings.model import Settings
from loom.telemetry.observe import Observer
from loom_supervisors import Address, ChildSpec, Pool, StartError, Supervisor, Worker
from loom_tools import Tool, ToolSettings


@dataclass(frozen=True)
class Route:
    """A tool in force, and where its calls go."""

    id: str
    """The pool's child id. It is unique, since an older pool of this tool may still be stopping."""
    spec: ToolSpec
    settings: ToolSettings
    pool: Pool | None
    """None for a tool that a service relays."""
    observer: Observer
    recipe: object
    """All that its workers are made from."""
    refusal: str | None
    """Why it may not run on this machine."""

    @property
    def allowed(self) -> bool:
        return self.spec.options.read_only or not self.settings.read_only

    @property
    def listed(self) -> bool:
        return self.spec.listed and self.allowed


class ToolPools:
    def __init__(self, surroundings: Surroundings, *, shared: bool) -> None:
        self.routes: dict[str, Route] = {}
        """Replaced, never changed in place, so that the router reads it with no lock."""
        self.address: Address[Supervisor] = Address()
        self._surroundings = surroundings
        self._project = surroundings.project
        self._shared = shared
        self._retiring: list[Route] = []
        self._generations = itertools.count()

    def child_spec(self) -> ChildSpec:
        def start() -> Supervisor:
            return Supervisor(r.pool.child_spec(r.id) for r in self.routes.values() if r.pool)

        return ChildSpec("tools", start, backoff=FOR_EVER, address=self.address)

    def install(self, specs: Sequence[ToolSpec]) -> None:
        """New pools start before the switch, and old ones go on until `retire` finds them idle."""
        generation, settings = next(self._generations), self._project.settings
        routes = {spec.name: self._route(spec, settings, generation) for spec in specs}
        if generation:
            supervisor = self.address.wait()
            running = {child.id for child in supervisor.which_children()}
            try:
                for route in routes.values():
                    if route.pool and route.id not in running:
                        supervisor.start_child(route.pool.child_spec(route.id))
            except StartError:  # The old set stays in force, so no call will reach the new pools.
                self._retiring += [
                    new for n, new in routes.items() if self.routes.get(n) is not new
                ]
                raise
        self._retiring += [old for name, old in self.routes.items() if routes.get(name) is not old]
        self.routes = routes

    def retire(self) -> bool:
        """Stop the old pools that have no call left. Returns whether some are still busy."""
        supervisor = self.address.wait()
        for route in [route for route in self._retiring if not route.pool or route.pool.idle]:
            self._retiring.remove(route)
            if any(child.id == route.id for child in supervisor.which_children()):
                supervisor.terminate_child(route.id)
                supervisor.delete_child(route.id)
        return bool(self._retiring)

    def _route(self, spec: ToolSpec, settings: Settings, generation: int) -> Route:
        """The route in force, if nothing that its workers are made from has changed."""
        surroundings, old = self._surroundings, self.routes.get(spec.name)
        boot = self._boot(spec, settings)
        sandbox = self._project.sandbox if spec.options.sandboxed else None
        recipe = spec, boot, settings.supervisor, sandbox and (sandbox, settings.shell.env)
        if old and old.recipe == recipe:
            return old
        observer = old.observer if old else Observer(spec.name)
        if spec.relay:
            return Route(spec.name, spec, boot["settings"], None, observer, recipe, None)

        def worker() -> Worker:
            if isinstance(spec.function, Tool):
                return ThreadWorker(surroundings, observer, boot, spec.function)
            own = {"function": spec.function, "setup": spec.setup, "sandboxed": bool(sandbox)}
            return ProcessWorker(surroundings, observer, boot | own)

        pool = Pool(
            worker,
            spec.options.workers,
            max_restarts=settings.supervisor.max_restarts,
            max_seconds=settings.supervisor.max_seconds,
            describe=lambda: {"id": spec.name, **observer.figures()},
        )
        id = f"{spec.name}.{generation}" if generation else spec.name
        return Route(
            id, spec, boot["settings"], pool, observer, recipe, sandbox.refusal if sandbox else None
        )

    def _boot(self, spec: ToolSpec, settings: Settings) -> dict[str, Any]:
        values: dict[str, Any] = {
            "read_only": settings.mcp.read_only,
            "shell_timeout_ms": settings.shell.timeout_ms,
            "shell_on_timeout": settings.shell.on_timeout,
            "shell_activate": settings.shell.activate,
            "model": settings.model.model_dump(),
            "diagnostics": settings.code.diagnostics,
        }
        if spec.built_in:
            used = ("read_only", "diagnostics", *spec.options.uses_settings)
            values = {key: values[key] for key in used}
        workspace = self._project.workspace_arguments()
        return {
            "settings": ToolSettings(**values),
            "workspace": workspace and workspace | {"shared": self._shared},
            "built_in": spec.built_in,
            "context": spec.signature.context,
            "rich": spec.signature.rich,
        }
