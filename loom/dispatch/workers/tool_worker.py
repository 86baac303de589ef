"""What a worker does in either isolation: a call's stages, the limit on `setup`, and loans."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from loom.dispatch.call import Call
from loom.dispatch.loan import Loan
from loom.dispatch.workers.failures import Crash, SetupCrash
from loom.dispatch.workers.plan import PoolPlan, Preload
from loom.dispatch.workers.requests import Requests, Surroundings
from loom_supervisors import ActorDied, Exit, Worker, settle
from loom_supervisors.exits import Reason
from loom_tools import ErrorKind, Result, ToolError


class ToolWorker(Worker):
    """Other threads end it by settling its job's future, which costs no restart budget."""

    def __init__(self, surroundings: Surroundings, plan: PoolPlan) -> None:
        super().__init__()
        self._surroundings = surroundings
        self._project = surroundings.project
        self._plan = plan
        self._calls: list[Call] = []
        """The call that it runs, then those nested calls that it is lent to."""
        self._ready = False
        """Whether it has its state."""
        self._lent_crash: Crash | None = None
        self._given_up: str | None = None

    def on_start(self) -> None:
        self.own(self._report)  # Owned last, so it runs before the call's span is closed.
        self.monitor(self._preload_another)

    def work(self, call: Call) -> Result:
        if not isinstance(call, Preload):
            result = self._serve(call)
            if self._lent_crash:  # The tool caught it, but the state cannot be trusted.
                raise self._lent_crash
            return result
        self._calls.append(call)
        self._preload(call)
        self._calls.remove(call)
        return Result()

    def finish(self, reason: Reason = "normal", error: BaseException | None = None) -> None:
        """A stop does not wait for a `setup` that no call is waiting for."""
        super().finish(reason, error)
        if not self._ready and any(isinstance(call, Preload) for call in self._calls[:1]):
            self.kill("shutdown")

    def describe(self) -> dict[str, Any]:
        return {"busy": self.busy}

    def _perform(self, call: Call, requests: Requests) -> Result:
        raise TypeError("Use a subclass.")

    def _preload(self, call: Call) -> None:
        raise TypeError("Use a subclass.")

    def _serve(self, call: Call) -> Result:
        self._calls.append(call)
        services, result = self._surroundings.services, Result()
        lend = self._lend if self._plan.options.pool else None
        call.start_clock()
        call.booting = True
        notes: list[str] = []
        try:
            notes += [note for service in services for note in service.before_call(call)]
            call.start_clock()
            call.booting = False
            if not call.reply.done():
                result = self._perform(call, Requests(self._surroundings, call, lend))
        except ToolError as refusal:
            result = Result.failure(refusal)
        finally:
            call.booting = True
            for service in services:
                result = service.after_call(call, result)
        self._calls.remove(call)
        return result._replace(notes=[*notes, *result.notes]) if notes else result

    def _lend(self) -> Loan:
        return Loan(self.pool, self._serve_lent)

    def _serve_lent(self, call: Call, job: Future[Result]) -> None:
        """The two calls have one worker, so what ends it for the nested one fails both."""
        if job.done():
            return
        outer = self.future
        said = f"{call.tool} was called in the same worker, and ran out of time or was cancelled."
        stopped = f"{self._calls[0].tool} was stopped: {said}"

        def stop_if_cancelled(_: object) -> None:
            if job.cancelled():
                self._give_up(outer, stopped, "timeout")

        job.add_done_callback(stop_if_cancelled)
        try:
            settle(job, self._serve(call))
        except Crash as crash:
            settle(job, ActorDied(self.name, Exit("crashed", crash)))
            said = f"{call.tool} was called in the same worker, and crashed"
            self._lent_crash = self._lent_crash or Crash(f"{said}: {crash}")
            raise self._lent_crash from crash

    @contextmanager
    def _setting_up(self, call: Call) -> Iterator[None]:
        """The block runs `setup`. Its time is not charged to the call, and has its own limit."""
        plan, seconds = self._plan, self._plan.setup_seconds(call)
        late = (
            f"{call.tool} did not run: {plan.its_setup} took over {seconds:.3g} s. "
            "Check what it waits for, or raise setup_timeout."
        )
        call.booting, call.deadline = True, time.monotonic() + seconds
        plan.setting_up.add(self)
        try:
            with self._limited(seconds, late):
                yield
        except Crash as crash:
            raise SetupCrash(f"{plan.its_setup} failed: {crash}") from crash
        finally:
            plan.setting_up.discard(self)
        call.start_clock()
        call.booting = False

    @contextmanager
    def _limited(self, seconds: float, text: str) -> Iterator[None]:
        timer = threading.Timer(seconds, self._give_up, [self.future, text, "timeout"])
        timer.name, timer.daemon = "loom setup", True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _give_up(self, job: Future[Result], text: str, kind: ErrorKind) -> None:
        """From any thread: answer the job with this failure, and so end the worker."""
        if not job.done():
            self._given_up = text
            settle(job, Result(text, error=kind))

    def _report(self) -> None:
        call = next(iter(self._calls[-1:]), None)
        observer = (self._plan.member_for(call) if call else self._plan.first).observer
        if self.exit and self.exit.abnormal:
            observer.restarted(str(self.exit.error or self.exit), call)
        elif call and (self._given_up or not isinstance(call, Preload)):
            observer.restarted(self._given_up or "its call was cancelled or ran out of time", call)

    def _preload_another(self, exit: Exit) -> None:
        """Only a ready worker is made good, so a `setup` that fails is not tried over and over."""
        if self._ready and exit.reason != "normal":
            self._plan.preload(self.pool)
