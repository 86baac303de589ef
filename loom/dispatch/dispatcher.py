"""The way to submit a call, and to learn which tools are in force."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from loom.dispatch.call import Call
from loom.dispatch.clients import budget_for
from loom.dispatch.consent import Consent
from loom.dispatch.limits import open_to
from loom.dispatch.middleware import Chain
from loom.dispatch.outcomes import outcome
from loom.dispatch.places import place_of
from loom.dispatch.router import Router
from loom.dispatch.service import FOR_EVER, Service
from loom.dispatch.tool_pools import Route, ToolPools
from loom.dispatch.workers.requests import Surroundings
from loom.project.project import Project
from loom_supervisors import Address, ChildSpec
from loom_tools import Caller, Result, ToolError


class Dispatcher:
    """It outlives each router, and any thread may use it."""

    def __init__(self, project: Project, middleware: Chain, *, shared: bool) -> None:
        """`shared` says whether many clients can reach the server."""
        self._project = project
        self._middleware = middleware
        self.open = False
        """Whether its tree is running."""
        self.services: list[Service] = []
        self.router: Address[Router] = Address()
        surroundings = Surroundings(project, self.services, self.perform, self._callable)
        self.pools = ToolPools(surroundings, shared=shared)
        self._listeners: set[Callable[[], object]] = set()
        self.consent = Consent(project.reach)
        self.submit_elsewhere: Callable[[str, Call], None] | None = None
        """Queues a call in the pool of another project of this server, and sets its `job`."""
        self.watch: Callable[[Call], Callable[[Future[Result]], None] | None] = lambda call: None
        """Hears of each call before the router does, and may return a callback for its reply."""

    @property
    def routes(self) -> dict[str, Route]:
        return self.pools.routes

    def router_spec(self) -> ChildSpec:
        start = partial(Router, lambda: self.routes, self._locate, self._middleware)
        return ChildSpec("router", start, backoff=FOR_EVER, address=self.router)

    def _locate(self, call: Call) -> Callable[[], None] | None:
        """How to queue a call that is about another project."""
        if self.submit_elsewhere:
            call.place = call.place or place_of(call, self._project.reach)
        call.once += self.consent.spend(call)
        if self.submit_elsewhere and call.place:
            return partial(self.submit_elsewhere, call.place, call)
        return None

    def listings(self, caller: Caller | None = None) -> list[dict[str, Any]]:
        """The entries of `tools/list`."""
        return [spec.listing for spec in open_to(caller, self.routes.values()) if spec.listed]

    def _callable(self, caller: Caller | None) -> list[dict[str, Any]]:
        """The listings of all that a tool can call."""
        specs = open_to(caller, self.routes.values())
        return [spec.listing for spec in specs if spec.listed or spec.nested_only]

    def submit(self, call: Call) -> Future[Result]:
        """Cancel the future to cancel the call. It fails with a refusal, or the router's death."""
        if call.protocol and not call.parent:
            call.budget = budget_for(call.client, self._project.settings.mcp.max_result_bytes)
        said = "The server has stopped. Start it again."
        if self.open and (why := self._why_unknown(call)):
            said = why
        elif self.open:
            try:
                router = self.router.current or self.router.wait()
            except TimeoutError:
                said = "The server is not running. Try again."
            else:
                on_reply = self.watch(call)
                reply = router.submit(call)
                if on_reply:
                    reply.add_done_callback(on_reply)
                return reply
        call.reply = Future()
        call.reply.set_exception(ToolError(said, "unavailable"))
        return call.reply

    def perform(self, call: Call) -> Result:
        """Submit and wait. The router's deadline bounds the wait, and every failure is a Result."""
        if call.tool:
            self.discover(call.tool)
        reply = self.submit(call)
        try:
            if call.loan:
                call.loan.serve_until(reply)
            return outcome(reply)
        finally:
            reply.cancel()

    def _why_unknown(self, call: Call) -> str | None:
        """A client or a tool calls only what it was shown, and may not be allowed to know more."""
        if call.protocol or call.parent or call.tool in self.routes:
            return None
        return next(filter(None, (each.why_unknown(call.tool) for each in self.services)), None)

    def is_discovering(self, tool: str | None) -> bool:
        return any(service.is_discovering(tool) for service in self.services)

    def discover(self, tool: str | None = None) -> None:
        """Wait for the services that do not know yet whether they offer this tool."""
        for service in self.services:
            service.discover(tool)

    def on_change(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener`, on any thread, when the tool list has changed. Returns its undoing."""
        self._listeners.add(listener)
        return lambda: self._listeners.discard(listener)

    def announce_change(self) -> None:
        for listener in self._listeners.copy():
            listener()
