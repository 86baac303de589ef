"""A server's middleware: its author's functions around each call, on a thread of that call's.

Cancelling an `async` function's wait for `proceed` stops the tool. A call that stops at a question
returns no data, and comes again. While middleware is stuck in 32 calls of one tool, that tool
answers `unavailable`.
"""

import copy
import inspect
import json
import time
import traceback
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from loom.dispatch.call import Call
from loom.dispatch.middleware_results import ResultChecker
from loom.dispatch.outcomes import first_line, outcome
from loom.telemetry import log
from loom_supervisors import settle
from loom_tools import Caller, Result, ToolError

_CANCELLED = Result("The call was cancelled.", error="unavailable")


class ToolCall(NamedTuple):
    """A call, as middleware sees it. Its arguments have passed the tool's schema."""

    name: str
    arguments: dict[str, Any]
    caller: Caller | None
    """Whose token it came with."""
    client: str
    """The name that the client gave, which proves nothing."""
    kind: str
    """What is asked for: a "tool", a "resource" or a "prompt"."""
    read_only: bool
    """Whether its tool never changes anything."""
    parent: str | None
    """The tool that made this call, if the client did not."""

    def with_arguments(self, **changed: Any) -> "ToolCall":
        return self._replace(arguments=self.arguments | changed)


Proceed = Callable[[ToolCall], Result]
AsyncProceed = Callable[[ToolCall], Awaitable[Result]]
Middleware = (
    Callable[[ToolCall, Proceed], Result] | Callable[[ToolCall, AsyncProceed], Awaitable[Result]]
)


class Chain(NamedTuple):
    functions: Sequence[Middleware] = ()
    """The first is outermost."""
    seconds: float = 10
    """How long they may take before the tool runs, and again after it."""


class Passage:
    """One call's way through the chain, and back."""

    def __init__(
        self,
        chain: Chain,
        call: Call,
        queue: Callable[[], None],
        wake_at: Callable[[float], None],
    ) -> None:
        """`queue` sends the call on to its tool. `wake_at` has the router look at its deadline."""
        self._chain, self._call, self._queue, self._wake_at = chain, call, queue, wake_at
        self._inside: Middleware | None = chain.functions[0]
        self._answered = False
        self._answer: Future[Result] = Future()
        self._checker = ResultChecker(call)

    @property
    def is_in_middleware(self) -> bool:
        return self._inside is not None

    def run(self) -> Result:
        call = self._call
        self._start_clock()
        seen = ToolCall(
            call.tool,
            copy.deepcopy(call.arguments),  # The caller's own may be sent again, with consent.
            call.caller,
            call.client,
            call.returns,
            call.options.read_only,
            call.parent.tool if call.parent else None,
        )
        return self._through(self._chain.functions, seen)

    def too_slow(self) -> str:
        return self._blame(f"took over {self._chain.seconds:g} s")

    def _through(self, functions: Sequence[Middleware], seen: ToolCall) -> Result:
        """Every failure further in comes back as a Result, so that outer functions see it."""
        outer, self._inside = self._inside, functions[0] if functions else None
        try:
            if not functions:
                return self._reach_tool(seen)
            proceed = partial(self._proceed, functions[1:])
            return self._checker.checked(_apply(functions[0], seen, proceed, self._abandon))
        except ToolError as refusal:
            return Result.failure(refusal)
        except BaseException as error:
            log.exception("Middleware failed in a call of %s", self._call.tool)
            self._inside = self._inside or outer
            cause = first_line(traceback.format_exception_only(error)[0])
            return Result(self._blame(f"failed ({cause})"), error="crashed")
        finally:
            self._inside = outer

    def _proceed(self, functions: Sequence[Middleware], seen: ToolCall) -> Result:
        if not isinstance(seen, ToolCall) or seen.name != self._call.tool:
            raise TypeError("proceed takes the call, or call.with_arguments(...)")
        if self._call.answer:
            raise RuntimeError("proceed was called twice, and a call is never repeated")
        return self._through(functions, seen)

    def _reach_tool(self, seen: ToolCall) -> Result:
        call = self._call
        if time.monotonic() >= call.deadline:
            self._inside = self._chain.functions[-1]
            return Result(self.too_slow(), error="timeout")
        call.arguments = json.loads(json.dumps(seen.arguments))
        answer = call.answer = self._answer
        # A call that is cut short has its reply already, and the middleware only hears of it.
        call.reply.add_done_callback(lambda reply: settle(answer, _ending(reply)))
        try:
            self._queue()
            result = answer.result()
            self._answered = True
            self._checker.trust(result)
            return result
        finally:
            self._start_clock()

    def _abandon(self) -> None:
        """The router ends the tool's work, or never begins it, once the call has its answer."""
        settle(self._answer, _CANCELLED)

    def _start_clock(self) -> None:
        self._call.deadline = time.monotonic() + self._chain.seconds
        self._call.booting = False
        self._wake_at(self._call.deadline)

    def _blame(self, fault: str) -> str:
        name = getattr(self._inside, "__name__", type(self._inside).__name__)
        if self._answered:
            return f"The middleware {name} {fault} after {self._call.tool} had run."
        return f"The middleware {name} {fault}, so {self._call.tool} did not run."


def _apply(
    function: Callable[..., Any], seen: ToolCall, proceed: Proceed, abandon: Callable[[], None]
) -> object:
    if not any(map(inspect.iscoroutinefunction, (function, type(function).__call__))):
        return function(seen, proceed)
    import asyncio

    async def proceed_in_thread(call: ToolCall) -> Result:
        try:
            return await asyncio.to_thread(proceed, call)
        except asyncio.CancelledError:  # As by `asyncio.timeout`. A thread would run on.
            abandon()
            raise

    # A loop of its own, since a function that blocked a shared one would stall other calls.
    return asyncio.run(function(seen, proceed_in_thread))


def _ending(reply: Future[Result]) -> Result:
    return _CANCELLED if reply.cancelled() else outcome(reply)
