"""A server's jobs, and the requests that `shell` and `shell_job` make of them."""

import itertools
import re
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

from loom.dispatch.call import Call
from loom.dispatch.catalog import ToolSpec
from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.service import FOR_EVER, Service
from loom.project.project import Project
from loom.services.jobs.job import Job
from loom_supervisors import Address, ChildSpec, DynamicSupervisor, StartError, shortage
from loom_tools import Result, ToolError
from loom_tools.api.requests import JOB, Handler
from loom_tools.commands.sandbox_hints import sandbox_notes

RUNNING_LIMIT = 16
ENDED_KEPT = 16
_LINE_LIMIT = 4000
"""Bytes. A terminal cuts a longer line of input without a word."""


class Begin(Protocol):
    def __call__(self, tool: str, label: str, *, is_job: bool) -> Callable[[], Result]:
        """Tell the history that a command begins. Call what it returns at that command's end."""


class Jobs(Service):
    def __init__(self, project: Project, dispatcher: Dispatcher, begin: Begin) -> None:
        self.address: Address[DynamicSupervisor] = Address()
        self._project = project
        self._dispatcher = dispatcher
        self._begin = begin
        self._sandbox = project.sandbox
        self._jobs: dict[str, Job] = {}
        self._numbers = itertools.count(1)
        self._starting = threading.Lock()

    def child_spec(self) -> ChildSpec:
        return ChildSpec("jobs", DynamicSupervisor, address=self.address, backoff=FOR_EVER)

    def handlers(self) -> list[Handler]:
        return [JOB.handled_by(self._request)]

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        before, self._sandbox = self._sandbox, self._project.sandbox
        if self._project.settings.mcp.read_only or self._sandbox.tighter_than(before):
            self.end_all("stopped, because the settings became stricter")

    def describe(self) -> dict[str, Any]:
        return {"jobs": self.listing()}

    def _request(self, call: Call, action: str, fields: dict[str, Any]) -> Result:
        if not call.origin.startswith("loom_tools.shell."):
            raise ToolError("Reach jobs by calling shell and shell_job.", "denied")
        if action == "start":
            return self._start(**fields)
        if action == "list":
            rows = (f"{row['job']}  {row['state']}  {row['command']}" for row in self.listing())
            return Result("\n".join(rows) or "No jobs. Start one with shell and background=true.")
        job, notes = self._find(fields["job"]), []
        if action == "write":
            _write(job, fields["input"])
        if action == "stop":
            job.end("stopped")
        if action in ("wait", "stop"):
            notes = _wait(job, call, fields["until"], fields["seconds"])
        with job.log.changed:
            # A call that was given up must not use up output that nobody will see.
            text, dropped = ("", 0) if call.reply.done() else job.log.take()
            ending, effects = job.log.ending, Result()
            if ending and not call.reply.done():
                effects, job.effects = job.effects, Result()
        kept = call.budget.tail(text, call.budget.text)
        text, dropped = kept, dropped + len(text) - len(kept)
        if dropped:
            notes.append(f"{dropped:,} earlier characters were dropped")
        if ending not in (None, "stopped", "exit code 0"):
            notes += sandbox_notes(text, self._sandbox.on, self._sandbox.network)
            notes += self._project.verdict().faults or []
        notes += [f"job {fields['job']}: {ending or 'still running'}", *effects.notes]
        return Result(text, notes=notes, facts=effects.facts)

    def listing(self) -> list[dict[str, str]]:
        return [
            {"job": id, "state": job.log.ending or "running", "command": job.command}
            for id, job in self._jobs.copy().items()
        ]

    def end_all(self, why: str) -> None:
        with self._starting:  # One that is starting may already have the old grants.
            for job in self._jobs.values():
                job.end(why)

    def _find(self, id: str) -> Job:
        if job := self._jobs.get(id):
            return job
        known = ", ".join(self._jobs.copy()) or "none"
        raise ToolError(f"There is no job {id!r}. The jobs are: {known}.", "not_found")

    def _start(
        self, argv: list[str], folder: str, environment: dict[str, str], stdin: str
    ) -> Result:
        if "shell_job" not in self._dispatcher.routes:
            raise ToolError(
                "This server has no shell_job tool to read or stop a job with. Start, use and stop "
                "it within one command, or ask the user for the full surface.",
                "not_configured",
            )
        _check_input(stdin)
        with self._starting:
            ended = [id for id, job in self._jobs.items() if job.log.ending]
            if len(self._jobs) - len(ended) >= RUNNING_LIMIT:
                said = f"{RUNNING_LIMIT} jobs are running, which is the limit. Stop one first."
                raise ToolError(said, "busy")
            for id in ended[:-ENDED_KEPT]:
                del self._jobs[id]
            id = str(next(self._numbers))
            launch = [self._project.grants(), argv, folder, environment]
            report = self._begin("job", argv[-1], is_job=True)
            job = Job(argv[-1], launch, self._project.open_port, report)
            try:
                self.address.wait().start_child(ChildSpec(id, lambda: job, restart="temporary"))
            except (StartError, TimeoutError) as error:
                report()
                why = shortage(error) or error.__cause__ or error
                raise ToolError(f"The job did not start: {why}", "unavailable") from error
            self._jobs[id] = job
        notes = ["follow it with shell_job; it ends when Loom does"]
        if stdin:
            try:
                _write(job, stdin)
            except ToolError as error:  # The job has started, so the caller needs its id.
                notes.append(f"stdin: {error}")
        return Result(f"job: {id}", notes=notes, facts={"job": id})


def _write(job: Job, text: str) -> None:
    _check_input(text)
    if not text.endswith(("\n", "\x04")):
        text += "\n"
    elif re.search(r"[^\n\x04]\x04\Z", text):
        text += "\x04"  # In mid-line, the first only hands over the line.
    job.type(text)


def _check_input(text: str) -> None:
    if "\x03" in text:
        raise ToolError('Ctrl-C does not reach a job. Use shell_job with action="stop".')
    if any(len(line) > _LINE_LIMIT for line in text.encode(errors="replace").split(b"\n")):
        said = f"A job takes lines of up to {_LINE_LIMIT:,} bytes. Put longer input in a file."
        raise ToolError(said, "too_large")


def _wait(job: Job, call: Call, until: str | None, seconds: float) -> list[str]:
    """Until the unread output matches, the job ends, or time is up. Returns a note on which."""
    pattern = None
    if until:  # Stopping a job must need no import.
        from loom_tools.finding.pattern import compile_pattern

        pattern = compile_pattern(until, literal=False, ignore_case=False)
    log, deadline = job.log, time.monotonic() + seconds
    call.reply.add_done_callback(lambda _: log.wake())
    while True:
        with log.changed:
            unread = log.unread().encode(errors="replace") if pattern else b""
            if pattern and unread and pattern.search(unread, 0, len(unread)):
                return ["until matched"]
            if log.ending or call.reply.done() or (left := deadline - time.monotonic()) <= 0:
                return ["until did not match the output since the last read"] * bool(pattern)
            log.changed.wait(left)
        time.sleep(0.02)  # Each look reads all that is unread, so a flood is taken in batches.
