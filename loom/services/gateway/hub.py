"""Every upstream of one server. To the router it is the pool of all their tools.

A change to `include`, `exclude`, `expose` or `timeout_ms` keeps a connection. After any other, a
new one is made while the old one finishes its calls. An upstream that dies is restarted after 0.1
s, backing off to 30 s. A Loom that is itself a local upstream starts none, so no chain forms.
"""

import itertools
import os
import time
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

from loom.dispatch.call import Call
from loom.dispatch.catalog import Remote, ToolSpec
from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.limits import open_to
from loom.dispatch.outcomes import outcome
from loom.dispatch.reloader import Reloader
from loom.dispatch.service import FOR_EVER, Service
from loom.errors import UnknownTool
from loom.project.project import Project
from loom.services.gateway import finder, names
from loom.services.gateway.expand import problem
from loom.services.gateway.footing import footing, footing_files
from loom.services.gateway.link import Job, Link
from loom.services.gateway.offers import Offers
from loom.services.gateway.subscriptions import Subscriptions
from loom.telemetry.observe import Observer
from loom_supervisors import Address, Backoff, ChildSpec, DynamicSupervisor, settle
from loom_tools import Result

_BACKOFF = Backoff(first=0.1, cap=30, reset_after=5)
_DISCOVERY_SECONDS = 20


class Gateway(Service):
    def __init__(
        self,
        project: Project,
        dispatcher: Dispatcher,
        reloader: Reloader,
        offers: Offers,
        serving: bool,
    ) -> None:
        offers.has_gateway = True
        self._offers = offers
        self.address: Address[DynamicSupervisor] = Address()
        self._project = project
        self._dispatcher = dispatcher
        self._reloader = reloader
        self._serving = serving
        self._links: dict[str, Link] = {}
        self._observers: dict[str, Observer] = {}
        self._subscriptions: dict[str, Subscriptions] = {}
        self._numbers = itertools.count(1)

    @property
    def waiting(self) -> int:
        return sum(link.waiting for link in self._links.values())

    def child_spec(self) -> ChildSpec:
        def start() -> DynamicSupervisor:
            return _Upstreams([self._child_spec(link) for link in self._links.values()])

        return ChildSpec("upstreams", start, address=self.address, backoff=FOR_EVER)

    def observers(self) -> list[Observer]:
        return list(self._observers.values())

    def sources(self) -> list[Path]:
        return [file for link in self._links.values() for file in footing_files(link.expanded)]

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        """Start and retire upstreams to match the settings, and add their last known tools."""
        settings, links = self._project.settings, {}
        for server in settings.mcp.servers:
            if not server.enabled or os.environ.get(names.INSIDE_A_GATEWAY):
                continue
            if why := problem(server, self._project.root):
                warnings.append(f"The server {server.name} is disabled: {why}.")
                continue
            link, rests_on = self._links.get(server.name), footing(server, self._project)
            if link and link.reaches(server) and link.footing == rests_on:
                link.server, link.budget = server, settings.supervisor
            else:
                link = Link(server, self._project.root, settings.supervisor)
                # A client's subscriptions outlast any change to the server's settings.
                link.subscriptions = self._subscriptions.setdefault(server.name, link.subscriptions)
                link.footing = rests_on
                if self._serving:
                    link.wanted.set()
                if supervisor := self.address.current:
                    supervisor.start_child(self._child_spec(link))
            links[server.name] = link
        old, self._links = self._links, links
        for name, link in old.items():
            if links.get(name) is not link:
                link.retire()
        offered = [
            (link.server, tool)
            for link in links.values()
            for tool in names.picked(link.server, link.tools or [])
        ]
        specs = names.specs(offered, {*(each.name for each in tools), finder.SEARCH, finder.CALL})
        behind = [link.server.name for link in links.values() if link.server.expose == "search"]
        specs += finder.specs(behind, settings.mcp.read_only) if behind else []
        servers = [link.server for link in links.values()]
        requests = names.request_specs(servers, {each.name for each in (*tools, *specs)})
        tools += [replace(spec, relay=self) for spec in (*specs, *requests)]
        routes = {
            (remote.server, spec.method): spec.name
            for spec in requests
            if isinstance(remote := spec.function, Remote)
        }
        self._offers.install(links, routes)

    def reloaded(self) -> None:
        self._offers.announce_changes()

    def unlisted(self, tool: str | None) -> list[Link]:
        """The upstreams whose lists a call of `tool`, or a listing, would have to wait for."""
        return [link for link in self._links.values() if self._awaited(link, tool)]

    def is_discovering(self, tool: str | None) -> bool:
        return not self._serving and bool(self.unlisted(tool))

    def discover(self, tool: str | None) -> None:
        """A serving Loom does not wait, because it tells its clients of new tools later."""
        unknown = [] if self._serving else self.unlisted(tool)
        deadline = time.monotonic() + _DISCOVERY_SECONDS
        for link in unknown:
            link.wanted.set()
        for link in unknown:
            link.tried.wait(max(0, deadline - time.monotonic()))
        if unknown:
            self._reloader.reload()

    def why_unknown(self, tool: str) -> str | None:
        for link in self._links.values():
            if link.tools is None and link.cause and names.may_offer(link.server, tool):
                return f"The tools of the server {link.server.name} are not known: {link.cause}"
        return None

    def troubles(self) -> list[str]:
        links = self._links.values()
        down = [f"The server {it.server.name} is down: {it.cause}" for it in links if it.cause]
        return down + [said for link in links for said in link.left_out]

    def submit(self, spec: ToolSpec, call: Call) -> Future[Result]:
        assert isinstance(spec.function, Remote)
        (server, tool), method = spec.function, spec.method
        job = Job(call, tool, (spec.published or spec.signature).schema, method)
        link = self._links.get(server)
        if link and method == names.SUBSCRIBE and not link.is_up:
            settle(job.future, Result())  # Its next session takes the subscriptions up.
        elif link:
            link.submit(job)
        elif server:
            settle(job.future, Result(f"The server {server} was removed.", error="unavailable"))
        elif tool == finder.SEARCH:
            found = finder.search(
                self._hidden(call), self._absent_notes(), call.budget, **call.arguments
            )
            settle(job.future, found)
        else:
            self._forward(call, job.future)
        return job.future

    def _awaited(self, link: Link, tool: str | None) -> bool:
        if tool is None or tool in (finder.SEARCH, finder.CALL):
            return link.tools is None and (not tool or link.server.expose == "search")
        return tool not in self._dispatcher.routes and names.may_offer(link.server, tool)

    def _absent_notes(self) -> list[str]:
        """A note on each server behind `mcp_search` whose tools are not known."""
        return [
            f"{link.server.name} is "
            + (f"down: {link.cause}" if link.cause else "still connecting. Search again soon.")
            for link in self.unlisted(finder.SEARCH)
        ]

    def _hidden(self, call: Call) -> list[ToolSpec]:
        specs = open_to(call.caller, self._dispatcher.routes.values())
        return [spec for spec in specs if spec.is_behind_search]

    def _forward(self, call: Call, future: Future[Result]) -> None:
        """`mcp_call` goes through the router again, so the tool's own policy and span apply."""
        name, route = call.arguments["name"], self._dispatcher.routes.get(call.arguments["name"])
        remote = route and route.spec.function
        if not (isinstance(remote, Remote) and remote.server and remote.tool):
            unknown = UnknownTool(name, [each.name for each in self._hidden(call)])
            settle(future, Result.failure(unknown))
            return
        inner = call.nested(name, call.arguments.get("arguments", {}), None, None)
        inner.internal, inner.on_progress, call.pid = True, call.on_progress, os.getpid()
        self._dispatcher.submit(inner).add_done_callback(lambda done: settle(future, outcome(done)))

    def _child_spec(self, link: Link) -> ChildSpec:
        from loom.services.gateway.upstream import UpstreamActor  # It imports asyncio.

        name = link.server.name
        observer = self._observers.setdefault(name, Observer(name))
        start = partial(UpstreamActor, link, self._project, self._reloader, self._offers, observer)
        return ChildSpec(
            f"{name}.{next(self._numbers)}", start, restart="transient", backoff=_BACKOFF
        )


class _Upstreams(DynamicSupervisor):
    """A supervisor that begins with the upstreams in force, also after its own restart."""

    def __init__(self, specs: list[ChildSpec]) -> None:
        super().__init__()
        self._first = specs

    def on_start(self) -> None:
        super().on_start()
        for spec in self._first:
            self._add(spec)
