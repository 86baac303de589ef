"""The router: the one way in. It owns every pending call, its deadline and its cancellation.

If a tool's `timeout` function raises, gives no positive number or takes over 5 s, its call fails
unrun, as `crashed` or `timeout`. While 32 calls are stuck in it, the tool answers `unavailable`.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from functools import partial
from numbers import Real
from typing import Any

from loom.dispatch import limits
from loom.dispatch.absent_tools import reworded
from loom.dispatch.call import BOOT_SECONDS, Call
from loom.dispatch.middleware import Chain, Passage
from loom.dispatch.outcomes import error_kind, job_outcome, too_slow
from loom.dispatch.policy import check_policy
from loom.dispatch.schema.check import check
from loom.dispatch.schema.size import weigh
from loom.dispatch.steps import attempt, attempt_in_thread, in_thread
from loom.dispatch.tool_pools import Route
from loom.errors import UnknownTool
from loom.telemetry import log
from loom_supervisors import Actor, ActorDied, settle
from loom_tools import Result, ToolError

WAITING_LIMIT = 1000
WAITING_BYTES = 128 << 20
"""The memory that the arguments of waiting large calls may take."""
LARGE_BYTES = 64 << 10
TIMEOUT_FUNCTION_SECONDS = 5
STUCK_LIMIT = 32
"""How many threads one tool's `timeout` function, or its middleware, may keep past their calls."""


class Router(Actor):
    """Admits calls on their callers' threads. Its own thread only watches their deadlines.

    So nothing that a tool, a user or an upstream supplied runs on that thread, or under its lock.
    An answer goes from the worker straight to the reply.
    """

    def __init__(
        self,
        routes: Callable[[], Mapping[str, Route]],
        locate: Callable[[Call], Callable[[], None] | None],
        middleware: Chain,
    ) -> None:
        super().__init__()
        self._routes = routes
        self._locate = locate
        self._middleware = middleware
        self._passages: dict[Call, Passage] = {}
        self._pending: set[Call] = set()
        self._timing: set[Call] = set()
        """The calls that are inside their tool's `timeout` function."""
        self._alarm = math.inf
        self._lock = threading.Lock()
        """Guards the alarm, the waiting size, and queuing in a pool that a reload may replace."""
        self.own(self._fail_pending)

    def describe(self) -> dict[str, int]:
        return {"pending": len(self._pending)}

    def submit(self, call: Call) -> Future[Result]:
        """The reply is a Result, or a ToolError if the call was refused unrun."""
        call.reply = Future()
        attempt(call, self._open)
        return call.reply

    def on_message(self, alarm: float) -> None:
        """One timer serves all calls: it is set for the earliest deadline."""
        with self._lock:
            if alarm != self._alarm:
                return
            self._alarm = math.inf
        now, following = time.monotonic(), math.inf
        for call in self._pending.copy():
            if now < call.deadline + BOOT_SECONDS * call.booting:
                following = min(following, max(call.deadline, now + 0.02))
                continue
            self._pending.discard(call)
            late = Result(self._too_slow(call), error="timeout")
            # Settling a reply runs span processors and telemetry handlers.
            if not in_thread(settle, call.reply, late):
                settle(call.reply, late)  # With no thread to be had, the deadline still holds.
        self._wake_at(following)

    def _too_slow(self, call: Call) -> str:
        if (passage := self._passages.get(call)) and passage.is_in_middleware:
            return passage.too_slow()
        if call in self._timing:
            return (
                f"The timeout function of {call.tool} took over {TIMEOUT_FUNCTION_SECONDS} s, "
                "so the tool did not run. Make it return at once."
            )
        return too_slow(call, self._routes().get(call.tool))

    def _wake_at(self, moment: float) -> None:
        with self._lock:
            if moment < self._alarm:
                self._alarm = moment
                self.send_after(min(moment - time.monotonic(), 86_400), moment)

    def _fail_pending(self) -> None:
        if self.exit:
            for call in self._pending.copy():
                settle(call.reply, ActorDied(self.name, self.exit))

    def _open(self, call: Call) -> None:
        route = self._route(call)
        end = route.observer.begin(call)

        def close(reply: Future[Result]) -> None:
            self._pending.discard(call)
            if call.job:
                call.job.cancel()
            try:
                end(error_kind(reply))
            except BaseException:
                log.exception("A call of %s could not be recorded", call.tool)

        self._pending.add(call)
        call.reply.add_done_callback(close)
        self._fail_pending()  # In case the router ended before this call was pending.
        if call.parent:
            call.parent.reply.add_done_callback(lambda _: call.reply.cancel())
        self._admit(call, route)

    def _route(self, call: Call) -> Route:
        with self._lock:  # A reload makes a call to wait here for `_dispatch`.
            routes = self._routes()
        route = routes.get(call.tool)
        if route and call.parent and route.spec.nested_only:
            return route
        if route is None or not (route.spec.listed or call.internal):
            known = limits.open_to(call.caller, routes.values())
            raise UnknownTool(call.tool, [spec.name for spec in known if spec.listed])
        return route

    def _admit(self, call: Call, route: Route) -> None:
        """What may be slow gets a thread, because the caller's may serve other calls too."""
        check_policy(call, route)
        self._check_room(call, weigh(call.arguments))
        if self._awaits_middleware(call, route):
            attempt_in_thread(call, self._through_middleware, route)
        elif call.size < LARGE_BYTES and not _has_own_timeout_function(route):
            self._prepare(call, route)
        else:
            attempt_in_thread(call, self._prepare, route)

    def _check_room(self, call: Call, size: int) -> None:
        full = None
        if len(self._pending) > WAITING_LIMIT:
            queues = {route.pool or route.spec.relay for route in self._routes().values()}
            if sum(queue.waiting for queue in queues if queue) >= WAITING_LIMIT:
                full = f"{WAITING_LIMIT:,} calls are waiting, which is the limit."
        with self._lock:
            call.size = size
            if size >= LARGE_BYTES:
                waiting = [each.size for each in self._pending.copy() if each.pid is None]
                if sum(each for each in waiting if each >= LARGE_BYTES) > max(size, WAITING_BYTES):
                    call.size = 0
                    full = f"Waiting calls may hold {WAITING_BYTES >> 20} MiB of arguments in all."
        if full:
            raise ToolError(f"{full} Try again when some have answered.", "busy")

    def _awaits_middleware(self, call: Call, route: Route) -> bool:
        """The events of an editor's hooks are Loom's own business, and pass it by."""
        is_hook = call.internal and route.spec.built_in
        return bool(self._middleware.functions) and not call.answer and not is_hook

    def _through_middleware(self, call: Call, route: Route) -> None:
        """It sees the arguments as the tool would, so that no other spelling gets past it."""
        call.arguments = check(call.tool, route.spec.signature.schema, call.arguments)
        _refuse_if_stuck(call, self._passages.copy(), "middleware")
        queue = partial(attempt, call, self._prepare, route)
        self._passages[call] = passage = Passage(self._middleware, call, queue, self._wake_at)
        try:
            result = passage.run()
        finally:
            del self._passages[call]
        settle(call.reply, result)

    def _prepare(self, call: Call, route: Route) -> None:
        call.arguments = check(call.tool, route.spec.signature.schema, call.arguments)
        if call.options.takes_claim and "claim" in call.arguments:
            take = call.arguments.pop if route.spec.adds_claim else call.arguments.get
            call.claim = take("claim") or call.claim
        seconds = self._seconds(call, route)
        call.seconds = min(seconds, call.seconds or seconds)
        if (call.answer or call.reply).done():
            return
        if queue := self._locate(call):
            attempt_in_thread(call, self._dispatch_elsewhere, route, queue)
        else:
            self._dispatch(call, route)

    def _dispatch_elsewhere(self, call: Call, route: Route, queue: Callable[[], None]) -> None:
        """It has a thread, because the other project's tree may have to start."""
        queue()
        assert call.job
        self._follow(call, route, call.job)

    def _seconds(self, call: Call, route: Route) -> float:
        timeout = route.spec.options.timeout
        if _has_own_timeout_function(route):
            _refuse_if_stuck(call, self._timing.copy(), "timeout function")
            self._timing.add(call)
            call.deadline = time.monotonic() + TIMEOUT_FUNCTION_SECONDS
            self._wake_at(call.deadline)
        try:
            seconds: Any = timeout(call.arguments, route.settings) if callable(timeout) else timeout
        finally:
            call.deadline = math.inf
            self._timing.discard(call)
        if isinstance(seconds, bool) or not (isinstance(seconds, Real) and float(seconds) > 0):
            raise ValueError(f"its timeout must be seconds above 0, not {seconds!r:.60}")
        return float(seconds)

    def _dispatch(self, call: Call, route: Route) -> None:
        call.start_clock()
        if route.spec.relay:
            call.job = route.spec.relay.submit(route.spec, call)
        elif call.parent and (loan := call.loan_from(route.pool)):
            call.job = loan.submit(call)
        elif route.pool:
            own_pool = any(ancestor.tool == call.tool for ancestor in call.ancestors())
            with self._lock:
                if self._routes().get(call.tool) is route:
                    call.job = route.pool.submit(call, urgent=own_pool)
        if not (job := call.job):  # A reload has replaced the route since it was looked up.
            self._admit(call, self._route(call))
            return
        self._follow(call, route, job)

    def _follow(self, call: Call, route: Route, job: Future[Result]) -> None:
        answer = call.answer or call.reply
        job.add_done_callback(
            lambda _: job.cancelled() or settle(answer, self._answer(call, route, job))
        )
        answer.add_done_callback(lambda _: job.cancel())
        self._wake_at(call.deadline)

    def _answer(self, call: Call, route: Route, job: Future[Result]) -> Result:
        result = job_outcome(call, job)
        if call.place:
            where = f"in {call.place}: names are relative to that, and undo needs it as cwd"
            result = result._replace(notes=[where, *result.notes])
        if (result.error or result.notes) and route.spec.built_in and not call.parent:
            absent = [name for name, each in self._routes().items() if each.spec.nested_only]
            return reworded(result, absent) if absent else result
        return result


def _refuse_if_stuck(call: Call, inside: Iterable[Call], what: str) -> None:
    stuck = sum(each.tool == call.tool and each.reply.done() for each in inside)
    if stuck >= STUCK_LIMIT:
        said = f"The {what} of {call.tool} is stuck in {stuck} earlier calls."
        raise ToolError(f"{said} Make it return at once.", "unavailable")


def _has_own_timeout_function(route: Route) -> bool:
    """Whether its `timeout` is a function, and not one of Loom's."""
    timeout = route.spec.options.timeout
    return callable(timeout) and not str(getattr(timeout, "__module__", "")).startswith(
        "loom_tools."
    )
