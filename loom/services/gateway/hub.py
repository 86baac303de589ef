"""Every upstream of one server. To the router it is the pool of all their tools."""

import itertools
import os
import time
from collections.abc import Collection
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING

from loom.dispatch.call import Call
from loom.dispatch.catalog import Remote, ToolSpec
from loom.dispatch.router import outcome
from loom.errors import UnknownTool
from loom.project.settings.model import Settings
from loom.services.gateway import finder, names
from loom.services.gateway.expand import problem
from loom.services.gateway.link import Job, Link
from loom.services.gateway.upstream import UpstreamActor
from loom.telemetry.observe import Observer
from loom_supervisors import Address, Backoff, ChildSpec, DynamicSupervisor, settle
from loom_tools import Result, ToolError

if TYPE_CHECKING:
    from loom.app.runtime import Runtime

_BACKOFF = Backoff(first=0.1, cap=30, reset_after=5)
_DISCOVERY_SECONDS = 20


class Gateway:
    def __init__(self, runtime: "Runtime") -> None:
        self.address: Address[DynamicSupervisor] = Address()
        self._runtime = runtime
        self._links: dict[str, Link] = {}
        self.observers: dict[str, Observer] = {}
        self._numbers = itertools.count(1)

    @property
    def waiting(self) -> int:
        return sum(link.waiting for link in self._links.values())

    def supervisor(self) -> DynamicSupervisor:
        return _Upstreams([self._child_spec(link) for link in self._links.values()])

    def configure(
        self, settings: Settings, taken: Collection[str], warnings: list[str]
    ) -> list[ToolSpec]:
        """Start and retire upstreams to match, and describe their last known tools."""
        links = {}
        for server in settings.mcp.servers:
            if not server.enabled or os.environ.get(names.INSIDE_A_GATEWAY):
                continue
            if why := problem(server, self._runtime.root):
                warnings.append(f"The server {server.name} is disabled: {why}.")
                continue
            link = self._links.get(server.name)
            if link and link.reaches(server):
                link.server, link.budget = server, settings.supervisor
            else:
                link = Link(server, self._runtime.root, settings.supervisor)
                if self._runtime.serving:
                    link.wanted.set()
                if supervisor := self.address.current:
                    supervisor.start_child(self._child_spec(link))
            links[server.name] = link
        old, self._links = self._links, links
        for name, link in old.items():
            if links.get(name) is not link:
                link.retire()
        offers = [
            (link.server, tool)
            for link in links.values()
            for tool in names.picked(link.server, link.tools or [])
        ]
        specs = names.specs(offers, {*taken, finder.SEARCH, finder.CALL})
        behind = [link.server.name for link in links.values() if link.server.expose == "search"]
        return specs + (finder.specs(behind, settings.mcp.read_only) if behind else [])

    def unlisted(self, tool: str | None) -> list[Link]:
        """The upstreams whose lists a call of `tool`, or a listing, would have to wait for."""
        return [link for link in self._links.values() if self._awaited(link, tool)]

    def discover(self, tool: str | None) -> bool:
        """Wait for the lists that a call of `tool` needs, or a listing. False: there are none."""
        unknown = self.unlisted(tool)
        deadline = time.monotonic() + _DISCOVERY_SECONDS
        for link in unknown:
            link.wanted.set()
        for link in unknown:
            link.tried.wait(max(0, deadline - time.monotonic()))
        return bool(unknown)

    def troubles(self) -> list[str]:
        links = self._links.values()
        return [
            f"The server {each.server.name} is down: {each.cause}" for each in links if each.cause
        ]

    def submit(self, spec: ToolSpec, call: Call) -> Future[Result]:
        assert isinstance(spec.function, Remote)
        server, tool = spec.function
        job = Job(call, tool, (spec.published or spec.signature).schema)
        if link := self._links.get(server):
            link.submit(job)
        elif server:
            settle(job.future, Result(f"The server {server} was removed.", error="unavailable"))
        elif tool == finder.SEARCH:
            settle(job.future, finder.search(self._hidden(), self._absent(), **call.arguments))
        else:
            self._forward(call, job.future)
        return job.future

    def _awaited(self, link: Link, tool: str | None) -> bool:
        if tool is None or tool in (finder.SEARCH, finder.CALL):
            return link.tools is None and (not tool or link.server.expose == "search")
        return tool not in self._runtime.routes and names.may_offer(link.server, tool)

    def _absent(self) -> list[str]:
        """A note on each server behind `mcp_search` whose tools are not known."""
        return [
            f"{link.server.name} is "
            + (f"down: {link.cause}" if link.cause else "still connecting. Search again soon.")
            for link in self.unlisted(finder.SEARCH)
        ]

    def _hidden(self) -> list[ToolSpec]:
        routes = self._runtime.routes.values()
        return [r.spec for r in routes if r.spec.relayed and r.allowed and not r.spec.listed]

    def _forward(self, call: Call, future: Future[Result]) -> None:
        """`mcp_call` goes through the router again, so the tool's own policy and span apply."""
        name, route = call.arguments["name"], self._runtime.routes.get(call.arguments["name"])
        if not (route and route.spec.relayed) or name in (finder.SEARCH, finder.CALL):
            settle(
                future, Result.failure(UnknownTool(name, [each.name for each in self._hidden()]))
            )
            return
        inner = call.nested(name, call.arguments.get("arguments", {}), None, None)
        inner.internal, inner.on_progress, call.pid = True, call.on_progress, os.getpid()
        try:
            self._runtime.submit(inner).add_done_callback(
                lambda done: settle(future, outcome(done))
            )
        except ToolError as refusal:
            settle(future, Result.failure(refusal))

    def _child_spec(self, link: Link) -> ChildSpec:
        name = link.server.name
        observer = self.observers.setdefault(name, Observer(name))
        start = partial(UpstreamActor, link, self._runtime, observer)
        return ChildSpec(
            f"{name}.{next(self._numbers)}", start, restart="transient", backoff=_BACKOFF
        )


class _Upstreams(DynamicSupervisor):
    """Begins with the upstreams in force, also after its own restart."""

    def __init__(self, specs: list[ChildSpec]) -> None:
        super().__init__()
        self._first = specs

    def on_start(self) -> None:
        super().on_start()
        for spec in self._first:
            self._add(spec)
