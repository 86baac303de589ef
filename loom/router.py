"""The router: the one way in. It owns every pending call, its deadline and its cancellation."""

import math
import time
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from typing import TYPE_CHECKING

from loom.builtin import WRITERS
from loom.call import Call
from loom.catalog import ToolSpec
from loom.errors import UnknownTool
from loom.schema.check import check
from loom.telemetry.observe import Observer
from loom_supervisors import Actor, ActorDied, Pool, Unavailable, settle
from loom_tools import Result, ToolError, ToolSettings

if TYPE_CHECKING:
    from loom.gateway.hub import Gateway

WAITING_LIMIT = 1000
NESTING_LIMIT = 8
BOOT_SECONDS = 30
"""How far past a call's deadline its process may take to start."""


@dataclass(frozen=True)
class Route:
    id: str
    """Its pool's, under the supervisor, where an older pool of the same tool may be finishing."""
    spec: ToolSpec
    settings: ToolSettings
    pool: Pool | None
    """None for a tool that the gateway relays."""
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


class Router(Actor):
    """Takes a Call. Its reply is a Result, or a ToolError if the call was refused unrun.

    An answer goes from the worker straight to the reply, without passing this thread again.
    """

    def __init__(self, routes: Callable[[], Mapping[str, Route]], gateway: "Gateway") -> None:
        super().__init__()
        self._routes = routes
        self._gateway = gateway
        self._pending: set[Call] = set()
        self._alarm = math.inf

    def describe(self) -> dict[str, int]:
        return {"pending": len(self._pending)}

    def on_call(self, call: Call, reply: Future[Result]) -> None:
        call.reply = reply
        routes = self._routes()
        route = routes.get(call.tool)
        if route is None or not (route.spec.listed or call.internal):
            offered = [name for name, route in routes.items() if route.listed]
            settle(reply, UnknownTool(call.tool, offered))
            return
        end = route.observer.begin(call)
        reply.add_done_callback(lambda _: end(_error_kind(reply)))
        try:
            self._admit(call, route, routes)
        except ToolError as refusal:
            settle(reply, refusal)
            return
        timeout = route.spec.options.timeout
        seconds = timeout(call.arguments, route.settings) if callable(timeout) else timeout
        call.seconds = min(seconds, call.seconds or seconds)
        call.start_clock()
        if call.parent:
            call.parent.reply.add_done_callback(lambda _: reply.cancel())
        self._pending.add(call)
        own_pool = any(ancestor.tool == call.tool for ancestor in call.ancestors())
        job = (
            route.pool.submit(call, urgent=own_pool)
            if route.pool
            else self._gateway.submit(route.spec, call)
        )
        job.add_done_callback(lambda _: job.cancelled() or settle(reply, _outcome(call, job)))
        reply.add_done_callback(lambda _: self._pending.discard(call))
        reply.add_done_callback(lambda _: job.cancel())
        self._wake_at(call.deadline)

    def on_message(self, alarm: float) -> None:
        """One timer serves all calls: it is set for the earliest deadline."""
        if alarm != self._alarm:
            return
        self._alarm, now, following = math.inf, time.monotonic(), math.inf
        for call in self._pending.copy():
            if now < call.deadline + BOOT_SECONDS * call.booting:
                following = min(following, max(call.deadline, now + 0.02))
            else:
                settle(call.reply, Result(_too_slow(call), error="timeout"))
        self._wake_at(following)

    def _wake_at(self, moment: float) -> None:
        if moment < self._alarm:
            self._alarm = moment
            self.send_after(min(moment - time.monotonic(), 86_400), moment)

    def _admit(self, call: Call, route: Route, routes: Mapping[str, Route]) -> None:
        if not route.allowed:
            raise ToolError(
                f"This server is read-only on purpose, and {call.tool} can change things. "
                "Describe the change to the user instead.",
                "read_only",
            )
        if route.refusal:
            raise ToolError(route.refusal, "not_configured")
        call.origin, options = route.spec.origin, route.spec.options
        if call.scope and (options.open_world or not options.read_only):
            raise ToolError(f"A sub-agent only reads the project, so not {call.tool}.", "denied")
        call.arguments = check(call.tool, route.spec.signature.schema, call.arguments)
        if route.spec.built_in and "claim" in call.arguments:
            take = call.arguments.pop if call.tool in WRITERS else call.arguments.get
            call.claim = take("claim") or call.claim
        if call.parent and len(list(call.ancestors())) >= NESTING_LIMIT:
            raise ToolError(f"Tools may call tools {NESTING_LIMIT} deep, no more.", "too_large")
        if len(self._pending) >= WAITING_LIMIT and (
            sum(each.pool.waiting for each in routes.values() if each.pool) + self._gateway.waiting
            >= WAITING_LIMIT
        ):
            raise ToolError(
                f"{WAITING_LIMIT:,} calls are waiting, which is the limit. "
                "Try again when some have answered.",
                "busy",
            )


def outcome(reply: Future[Result]) -> Result:
    """Wait for the router's reply, and turn any failure into a Result."""
    try:
        return reply.result()
    except ToolError as refusal:
        return Result.failure(refusal)
    except (ActorDied, CancelledError):
        return Result("The server stopped or restarted during this call.", error="crashed")


def _outcome(call: Call, job: Future[Result]) -> Result:
    try:
        return job.result()
    except Unavailable as down:
        if not (down.exit and down.exit.error):
            return Result(f"{call.tool} is restarting. Try again.", error="unavailable")
        cause = _first_line(down.exit.error)
        text = f"{call.tool} keeps failing, and will be tried again shortly. Last cause: {cause}"
        return Result(text, error="unavailable")
    except ActorDied as died:
        text = (
            f"{call.tool} crashed: {_first_line(died.exit.error or died.exit)}\n"
            "Its worker is replaced. The call was not repeated, and may have done part of its work."
        )
        return Result(text, error="crashed")


def _first_line(cause: object) -> str:
    """The rest is a traceback, which is for the log."""
    return str(cause).partition("\n")[0]


def _too_slow(call: Call) -> str:
    if call.booting:
        return f"The process of {call.tool} took too long to start. Check what its module imports."
    if call.pid is None and call.origin.startswith("upstream "):
        return f"The {call.origin} was still connecting after {call.seconds:.3g} s. Try again."
    if call.pid is None:
        return f"{call.tool} had no free worker for {call.seconds:.3g} s, so it did not run."
    return f"{call.tool} ran past {call.seconds:.3g} s and was stopped. Ask for less at a time."


def _error_kind(reply: Future[Result]) -> str | None:
    if reply.cancelled():
        return "cancelled"
    if error := reply.exception():
        return error.kind if isinstance(error, ToolError) else "crashed"
    return reply.result().error
