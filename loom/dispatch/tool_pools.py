"""The tools in force, each with its pool, and how one set of them gives way to the next."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from loom.dispatch.catalog import ToolSpec
from loom.dispatch.service import FOR_EVER
from loom.dispatch.workers.actors import ProcessWorker, ThreadWorker
from loom.dispatch.workers.plan import Member, PoolPlan
from loom.dispatch.workers.requests import Surroundings
from loom.project.settings.model import Settings
from loom.telemetry.observe import Observer, pooled_figures
from loom_supervisors import Address, ChildSpec, Pool, StartError, Supervisor
from loom_tools import Tool, ToolSettings

IDLE_SECONDS = 300


@dataclass(frozen=True)
class Route:
    """A tool in force, and where its calls go."""

    id: str
    """The pool's child id. It is unique, since an older pool of this tool may still be stopping."""
    spec: ToolSpec
    settings: ToolSettings
    pool: Pool | None
    """None for a tool that a service relays. The tools of a ToolPool have the same one."""
    observer: Observer
    recipe: object
    """All that its workers are made from."""
    refusal: str | None
    """Why it may not run on this machine."""
    plan: PoolPlan | None = None

    @property
    def allowed(self) -> bool:
        return self.spec.options.read_only or not self.settings.read_only


class ToolPools:
    def __init__(self, surroundings: Surroundings, *, shared: bool) -> None:
        self.routes: dict[str, Route] = {}
        """Replaced, never changed in place, so that the router reads it with no lock."""
        self.address: Address[Supervisor] = Address()
        self.preloading = False
        """Whether `preload` is honoured. It would not repay a worktree or a single command."""
        self._surroundings = surroundings
        self._project = surroundings.project
        self._shared = shared
        self._retiring: list[Route] = []
        self._generations = itertools.count()

    def child_spec(self) -> ChildSpec:
        def start() -> Supervisor:
            return Supervisor(_pool_specs(self.routes))

        return ChildSpec("tools", start, backoff=FOR_EVER, address=self.address)

    def install(self, specs: Sequence[ToolSpec]) -> None:
        """New pools start before the switch, and old ones go on until `retire` finds them idle."""
        generation, settings = next(self._generations), self._project.settings
        groups: dict[str, list[ToolSpec]] = {}
        for spec in specs:
            shared = spec.options.pool
            groups.setdefault(f"pool:{shared}" if shared else spec.name, []).append(spec)
        made = {
            route.spec.name: route
            for name, group in groups.items()
            for route in self._routes(name, group, settings, generation)
        }
        routes = {spec.name: made[spec.name] for spec in specs}
        if generation:
            supervisor = self.address.wait()
            running = {child.id for child in supervisor.which_children()}
            try:
                for child in _pool_specs(routes):
                    if child.id not in running:
                        supervisor.start_child(child)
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

    def _routes(
        self, name: str, specs: list[ToolSpec], settings: Settings, generation: int
    ) -> list[Route]:
        """The routes of one pool: those in force, if nothing that it is made from has changed."""
        options, boots = specs[0].options, [self._boot(spec, settings) for spec in specs]
        sandbox = self._project.sandbox if options.sandboxed else None
        recipe = specs, boots, settings.supervisor, sandbox and (sandbox, settings.shell.env)
        if (old := self.routes.get(specs[0].name)) and old.recipe == recipe:
            return [self.routes[spec.name] for spec in specs]
        members = [
            Member(spec, boot, self._observer(spec.name))
            for spec, boot in zip(specs, boots, strict=True)
        ]
        if specs[0].relay:
            [(spec, boot, observer)] = members
            return [Route(name, spec, boot["settings"], None, observer, recipe, None)]
        refusal = sandbox.refusal if sandbox else None
        allowed = not settings.mcp.read_only or any(spec.options.read_only for spec in specs)
        preloads = options.preload and self.preloading and allowed and not refusal
        plan = PoolPlan(members, preloads=preloads)
        pool = self._pool(name, plan, settings)
        id = f"{name}.{generation}" if generation else name
        return [
            Route(id, spec, boot["settings"], pool, observer, recipe, refusal, plan)
            for spec, boot, observer in members
        ]

    def _observer(self, tool: str) -> Observer:
        return old.observer if (old := self.routes.get(tool)) else Observer(tool)

    def _pool(self, name: str, plan: PoolPlan, settings: Settings) -> Pool:
        options, observers = plan.options, [each.observer for each in plan.members.values()]
        figures = partial(pooled_figures, observers) if options.pool else observers[0].figures
        worker = ThreadWorker if isinstance(plan.first.spec.function, Tool) else ProcessWorker
        keep_alive = options.preload if options.keep_alive is None else options.keep_alive
        return Pool(
            partial(worker, self._surroundings, plan),
            options.workers,
            idle_seconds=math.inf if keep_alive is True else keep_alive or IDLE_SECONDS,
            max_restarts=settings.supervisor.max_restarts,
            max_seconds=settings.supervisor.max_seconds,
            describe=lambda: {"id": name, **figures()},
            on_open=plan.preload,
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
            "structured": spec.options.structured and spec.name,
        }


def _pool_specs(routes: dict[str, Route]) -> list[ChildSpec]:
    pools = {route.id: route.pool for route in routes.values() if route.pool}
    return [pool.child_spec(id) for id, pool in pools.items()]
