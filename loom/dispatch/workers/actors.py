"""The worker actors: one that owns a process, and one that runs its tool on its own thread."""

import os
import traceback
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from opentelemetry import context, propagate, trace

from loom.dispatch.call import BOOT_SECONDS, Call
from loom.dispatch.workers.execute import OUTDATED, CallHost, Data, Executor
from loom.dispatch.workers.failures import Crash
from loom.dispatch.workers.handover import Handover
from loom.dispatch.workers.plan import PoolPlan
from loom.dispatch.workers.requests import Requests, Surroundings
from loom.dispatch.workers.state import WorkerState
from loom.dispatch.workers.tool_worker import ToolWorker
from loom.project.port_owner import PortOwner, cause_of_death
from loom.project.project import Project
from loom_supervisors import ChannelClosed, Port, shortage
from loom_tools import Result, ToolError
from loom_tools.api.context import Suspended


def _job(call: Call, project: Project) -> Data:
    carrier: dict[str, str] = {}
    if trace.get_current_span(call.trace).is_recording():
        propagate.inject(carrier, call.trace)
    # The monotonic clock is the machine's, so a deadline means the same in another process.
    return {
        "arguments": call.arguments,
        "deadline": call.deadline,
        "client": call.client,
        "caller": call.caller,
        # What a nested call is told reaches no model.
        "listener": None if call.parent else f"{call.client} {call.session}",
        "budget": call.budget,
        "scope": call.scope,
        "claim": call.claim,
        "readable": project.reach.readable(call.once),
        "returns": call.returns,
        "trace": carrier,
    }


class ProcessWorker(PortOwner, ToolWorker):
    """Its process starts with its first call, and is replaced if it dies between calls."""

    _granted: list[str] | None = None
    """What the process for callers who may write is granted by the user's allowance."""
    _serves_reader = False
    _set_aside: Port | None = None
    """A sandbox cannot be changed, so read-only callers have a process of their own. This is the
    one for the other kind of caller than the last, which keeps its state meanwhile."""

    def __init__(self, surroundings: Surroundings, plan: PoolPlan) -> None:
        super().__init__(surroundings, plan)
        self._boot_data = plan.process_boot

    def on_start(self) -> None:
        self.own(self._close_set_aside)
        super().on_start()

    def on_message(self, message: str) -> None:
        """A process has ended. The message does not name its port, or the mailbox would keep it."""
        if (port := self._port) and not port.alive:
            self._discard(port)

    def on_stop(self) -> None:
        for port in filter(None, [self._port, self._set_aside]):
            port.stop(grace=1)  # Lets the tool's `setup` generator finish.

    def _perform(self, call: Call, requests: Requests) -> Result:
        if len(self._calls) > 1 and (port := self._port):  # It is lent, and awaits an answer.
            with suppress(ChannelClosed):  # The wait for the result then says why.
                port.send(self._job_for(call))
            return self._converse(port, call, requests)
        with self._within_memory(call):
            return self._begin(call, requests)

    def _preload(self, call: Call) -> None:
        seconds = BOOT_SECONDS + self._plan.setup_seconds(call)
        late = f"The process of {call.tool} took too long to start. Check what its module imports."
        if not self._port:
            with self._within_memory(call), self._limited(seconds, late):
                self._port_for(call)

    def _begin(self, call: Call, requests: Requests) -> Result:
        try:
            port = self._hand_over(call)
        except Exception as error:
            if not (lack := shortage(error)):
                raise
            self._close_port()
            return Result(f"{call.tool} did not run: {lack}. Try again soon.", error="unavailable")
        return self._converse(port, call, requests)

    def _converse(self, port: Port, call: Call, requests: Requests) -> Result:
        call.pid = port.pid or -1
        while True:
            kind, *fields = self._receive_from(port)
            if kind == "result":
                result, sandboxed = Result(*fields), self._boot_data["sandboxed"]
                return self._project.verdict().noted(result) if sandboxed else result
            arguments, keywords = fields
            answer: list[Any]
            try:
                try:
                    answer = [None, requests(*arguments, **keywords), {}]
                except Handover as handover:
                    result, self._port = handover.take(port), None
                    return result
            except ToolError as error:
                answer = [error.kind, error.message, error.facts]
            except Suspended:
                answer = ["suspended", None, {}]
            if kind == "ask":
                port.send(answer)

    def _hand_over(self, call: Call) -> Port:
        """A process that dies before it says `begun` has not run the call, so a new one may."""
        for last_try in False, False, True:
            port = self._port_for(call)
            try:
                port.send(self._job_for(call))
                while port.receive() != ["begun"]:  # Progress from a thread of an earlier call.
                    continue
                break
            except ChannelClosed:
                if last_try or not self.alive:
                    raise Crash(cause_of_death(port)) from None
                self._discard(port)
        return port

    def _job_for(self, call: Call) -> Data:
        return _job(call, self._project) | {"tool": self._plan.member_for(call).spec.name}

    def _port_for(self, call: Call) -> Port:
        """Its process, or a new one if it has none with this call's grants."""
        if self._boot_data["sandboxed"]:
            if call.is_by_a_reader != self._serves_reader:
                self._change_process()
            if not call.is_by_a_reader:
                allowed = self._project.reach.writable(call.once)
                if allowed != self._granted and (outdated := self._port):
                    self._port = None
                    outdated.stop(grace=1)
                self._granted = allowed
        return self._port or self._start_process(call)

    def _change_process(self) -> None:
        self._serves_reader = not self._serves_reader
        self._port, self._set_aside = self._set_aside, self._port
        if not self.alive:  # Killed meanwhile, and the exchange may have hidden one from that.
            self._close_port()
            self._close_set_aside()

    def _close_set_aside(self) -> None:
        port, self._set_aside = self._set_aside, None
        if port:
            port.close()

    def _start_process(self, call: Call) -> Port:
        call.booting, self._ready = True, False
        # A user's tool gets a new Python, in which nothing has been imported before its module.
        start = self._project.fork_port if self._boot_data["built_in"] else self._project.open_port
        port = self._adopt(start("loom.dispatch.workers.child:main"))
        port.monitor(self._process_ended)
        port.monitor(lambda _: self.tell("ended"))
        verdict = self._project.verdict()
        with suppress(ChannelClosed):  # The wait for its answer then says why.
            trial = verdict.faults is None and not call.is_by_a_reader
            port.send(self._boot_data | self._confinement(call) | {"trial": trial})
        _, faults = self._receive_from(port)
        if faults is not None:
            verdict.faults = faults
        if self._boot_data["setup"]:
            with self._setting_up(call):
                self._receive_from(port)
        call.start_clock()
        call.booting, self._ready = False, True
        return port

    def _within_memory(self, call: Call) -> AbstractContextManager[None]:
        if not (limit := self._plan.options.memory_mb):
            return nullcontext()
        from loom.dispatch.workers.memory import watched

        exceeded = partial(self._out_of_memory, self.future, call.tool)
        return watched(lambda: port.pid if (port := self._port) else None, limit, exceeded)

    def _out_of_memory(self, job: Future[Result], tool: str) -> None:
        limit = f"{self._plan.options.memory_mb:g} MiB of memory"
        if self._ready:
            said = f"{tool} went past its {limit} and was stopped. Ask for less at a time."
        else:
            cause = (
                f"{self._plan.its_setup} or an import" if self._boot_data["setup"] else "an import"
            )
            said = f"{tool} did not run: {cause} went past its {limit}. Raise memory_mb."
        self._give_up(job, said, "too_large")

    def _process_ended(self, code: int) -> None:
        for service in self._surroundings.services:
            service.worker_ended()

    def _confinement(self, call: Call) -> Data:
        """The sandbox's grants. Each process gets its own, since folders come and go."""
        if not self._boot_data["sandboxed"]:
            return {"sandbox": None, "environment": None}
        project = self._project
        grants = project.grants_to_read() if call.is_by_a_reader else project.grants(call.once)
        settings = self._boot_data["settings"]
        if grants:
            settings = settings._replace(writable=grants["writable"], network=grants["network"])
        return {"sandbox": grants, "settings": settings, "environment": self._project.environment()}

    def _receive_from(self, port: Port) -> list[Any]:
        try:
            message: list[Any] = port.receive()
        except ChannelClosed:
            raise Crash(cause_of_death(port)) from port.start_error
        if message[0] == "crashed":
            raise Crash(message[1])
        if message[0] == "out_of_memory":
            self._out_of_memory(self.future, self._calls[0].tool)
            raise Crash("its process went past memory_mb")
        return message

    def _discard(self, port: Port) -> None:
        self._port = None
        if port.stop(grace=0.5) != OUTDATED:
            self._plan.first.observer.restarted(f"{cause_of_death(port)} while idle")


class ThreadWorker(ToolWorker):
    """Killing it cancels an async function. Any other is abandoned, and runs on."""

    def __init__(self, surroundings: Surroundings, plan: PoolPlan) -> None:
        super().__init__(surroundings, plan)
        self._state = WorkerState(plan.config and plan.config.value)
        self._executors: dict[str, Executor] = {}
        self.own(self._state.cancel)

    def on_stop(self) -> None:
        self._state.close()

    def work(self, call: Call) -> Result:
        """No process ends with it, so it must let go of what `setup` holds, such as a lock."""
        lives = False
        try:
            result = super().work(call)
            lives = self.alive
            return result
        finally:
            if not lives:
                self._state.abandon()

    def _preload(self, call: Call) -> None:
        if self._ready:
            return
        with _crashing():
            for name, (spec, boot, _) in self._plan.members.items():
                tool: Any = spec.function
                self._executors[name] = Executor(tool.function, self._state, boot, spec.errors)
        if setup := self._plan.options.setup:
            with self._setting_up(call), _crashing():
                self._state.set_up(setup)
        self._ready = True

    def _perform(self, call: Call, requests: Requests) -> Result:
        call.pid = os.getpid()
        token = context.attach(call.trace)
        try:
            self._preload(call)
            if not self.alive:
                return Result()
            executor = self._executors[self._plan.member_for(call).spec.name]
            # The server's descendants are not this tool's to end.
            host = CallHost(requests, requests, lambda: 0)
            with _crashing():
                return executor.run(_job(call, self._project), host)
        finally:
            context.detach(token)


@contextmanager
def _crashing() -> Iterator[None]:
    """Whatever the user's code raises in the block is its worker's crash."""
    try:
        yield
    except Crash:  # That of a nested call in this worker.
        raise
    except BaseException as error:
        raise Crash(f"{type(error).__name__}: {error}\n{traceback.format_exc()}") from error
