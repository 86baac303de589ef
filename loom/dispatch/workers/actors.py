"""The worker actors: one that owns a process, and one that runs its tool on its own thread."""

import os
import traceback
from contextlib import suppress
from typing import Any

from opentelemetry import context, propagate, trace

from loom.dispatch.call import Call
from loom.dispatch.workers.execute import OUTDATED, CallHost, Data, Executor
from loom.dispatch.workers.handover import Handover
from loom.dispatch.workers.requests import Requests, Surroundings
from loom.project.port_owner import PortOwner, cause_of_death
from loom.project.project import Project
from loom.telemetry.observe import Observer
from loom_supervisors import ChannelClosed, Port, Worker, shortage
from loom_tools import Result, Tool, ToolError
from loom_tools.api.context import Suspended


class Crash(Exception):
    """The first line says what happened. A traceback may follow."""


class _ToolWorker(Worker):
    def __init__(self, surroundings: Surroundings, observer: Observer, boot: Data) -> None:
        super().__init__()
        self._surroundings = surroundings
        self._project = surroundings.project
        self._observer = observer
        self._boot_data = boot
        self._call: Call | None = None

    def on_start(self) -> None:
        self.own(self._report)  # Owned last, so it runs before the call's span is closed.

    def work(self, call: Call) -> Result:
        self._call = call
        services, result = self._surroundings.services, Result()
        call.start_clock()
        call.booting = True
        notes: list[str] = []
        try:
            notes += [note for service in services for note in service.before_call(call)]
            call.start_clock()
            call.booting = False
            if not call.reply.done():
                result = self._perform(call, Requests(self._surroundings, call))
        except ToolError as refusal:
            result = Result.failure(refusal)
        finally:
            call.booting = True
            for service in services:
                result = service.after_call(call, result)
        self._call = None
        return result._replace(notes=[*notes, *result.notes]) if notes else result

    def describe(self) -> dict[str, Any]:
        return {"busy": self.busy}

    def _perform(self, call: Call, requests: Requests) -> Result:
        raise TypeError("Use a subclass.")

    def _report(self) -> None:
        if self.exit and self.exit.abnormal:
            self._observer.restarted(str(self.exit.error or self.exit), self._call)
        elif self._call:
            self._observer.restarted("its call was cancelled or ran out of time", self._call)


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


class ProcessWorker(PortOwner, _ToolWorker):
    """Its process starts with its first call, and is replaced if it dies between calls."""

    _granted: list[str] | None = None
    """What its process may write to by the user's allowance. None: not even the project."""

    def on_message(self, message: str) -> None:
        """A process has ended. The message does not name its port, or the mailbox would keep it."""
        if (port := self._port) and not port.alive:
            self._discard(port)

    def on_stop(self) -> None:
        if port := self._port:
            port.stop(grace=1)  # Lets the tool's `setup` generator finish.

    def _perform(self, call: Call, requests: Requests) -> Result:
        try:
            port = self._hand_over(call)
        except Exception as error:
            if not (lack := shortage(error)):
                raise
            self._close_port()
            return Result(f"{call.tool} did not run: {lack}. Try again soon.", error="unavailable")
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
        if self._boot_data["sandboxed"]:
            allowed = None if call.is_by_a_reader else self._project.reach.writable(call.once)
            if allowed != self._granted and (outdated := self._port):
                self._port = None
                outdated.stop(grace=1)
            self._granted = allowed
        for last_try in False, False, True:
            port = self._port or self._start_process(call)
            try:
                port.send(_job(call, self._project))
                while port.receive() != ["begun"]:  # Progress from a thread of an earlier call.
                    continue
                break
            except ChannelClosed:
                if last_try or not self.alive:
                    raise Crash(cause_of_death(port)) from None
                self._discard(port)
        return port

    def _start_process(self, call: Call) -> Port:
        call.booting = True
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
        call.start_clock()
        call.booting = False
        return port

    def _process_ended(self, code: int) -> None:
        for service in self._surroundings.services:
            service.worker_ended()

    def _confinement(self, call: Call) -> Data:
        """The sandbox's grants. Each process gets its own, since folders come and go."""
        if not self._boot_data["sandboxed"]:
            return {"sandbox": None, "environment": None}
        project = self._project
        grants = project.grants_to_read() if call.is_by_a_reader else project.grants(call.once)
        settings = self._boot_data["settings"]._replace(**grants or {})
        return {"sandbox": grants, "settings": settings, "environment": self._project.environment()}

    def _receive_from(self, port: Port) -> list[Any]:
        try:
            message: list[Any] = port.receive()
        except ChannelClosed:
            raise Crash(cause_of_death(port)) from port.start_error
        if message[0] == "crashed":
            raise Crash(message[1])
        return message

    def _discard(self, port: Port) -> None:
        self._port = None
        if port.stop(grace=0.5) != OUTDATED:
            self._observer.restarted(f"{cause_of_death(port)} while idle")


class ThreadWorker(_ToolWorker):
    """Killing it cancels an async function. Any other is abandoned, and runs on."""

    _executor: Executor | None = None

    def __init__(
        self, surroundings: Surroundings, observer: Observer, boot: Data, tool: Tool[..., Any]
    ) -> None:
        super().__init__(surroundings, observer, boot)
        self._tool = tool
        self.own(lambda: self._executor.cancel() if self._executor else None)

    def on_stop(self) -> None:
        if self._executor:
            self._executor.close()

    def _perform(self, call: Call, requests: Requests) -> Result:
        call.pid = os.getpid()
        tool = self._tool
        token = context.attach(call.trace)
        try:
            if self._executor is None:
                self._executor = Executor(tool.function, tool.options.setup, self._boot_data)
            # The server's descendants are not this tool's to end.
            return self._executor.run(
                _job(call, self._project), CallHost(requests, requests, lambda: 0)
            )
        except BaseException as error:
            raise Crash(f"{type(error).__name__}: {error}\n{traceback.format_exc()}") from error
        finally:
            context.detach(token)
