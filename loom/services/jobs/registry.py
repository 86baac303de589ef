"""A server's jobs, and the requests that `shell` and `shell_job` make of them.

They belong to the server, so they survive a restart of the shell's worker. `shell`'s time limit
does not apply to them. A sandbox cannot be changed once entered, so stricter settings end them.
"""

import itertools
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakSet

from loom.dispatch.call import Call
from loom.dispatch.catalog import ToolSpec
from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.service import FOR_EVER, Service
from loom.dispatch.workers.handover import Handover
from loom.project.project import Project
from loom.services.jobs.continued_job import ContinuedJob
from loom.services.jobs.dialogue import Dialogue, input_notes, keystrokes
from loom.services.jobs.job import Job
from loom.services.jobs.log import Log
from loom.services.jobs.terminal_job import TerminalJob
from loom_supervisors import Address, ChildSpec, DynamicSupervisor, Port, StartError, shortage
from loom_tools import Result, ToolError
from loom_tools.api.caller import identity_of
from loom_tools.api.requests import JOB, Handler
from loom_tools.commands import pipelines
from loom_tools.commands.raw_copy import RawCopy
from loom_tools.commands.sandbox_hints import sandbox_notes

RUNNING_LIMIT = 16
ENDED_KEPT = 16
_FOLLOW = "follow it with shell_job; it ends when Loom does"


class Begin(Protocol):
    def __call__(self, tool: str, label: str, *, is_job: bool) -> Callable[[], Result]:
        """Tell the history that a command begins. Call what it returns at that command's end."""


Record = Callable[[Call, str, str], Callable[[str, str, Result], None]]
"""Tells the activity of a job's ID and command, and then of its ending, output and effects."""


class Jobs(Service):
    def __init__(
        self, project: Project, dispatcher: Dispatcher, begin: Begin, record: Record
    ) -> None:
        self.address: Address[DynamicSupervisor] = Address()
        self._project = project
        self._dispatcher = dispatcher
        self._begin = begin
        self._record = record
        self._sandbox = project.sandbox
        self._jobs: dict[str, Job] = {}
        self._numbers = itertools.count(1)
        self._starting = threading.Lock()
        """Keeps the limit on jobs, and lets none start while changed settings end them."""
        self._under_present_settings: WeakSet[Call] = WeakSet()
        """The commands that began since jobs were last ended. Only these may go on as jobs."""

    def child_spec(self) -> ChildSpec:
        return ChildSpec("jobs", DynamicSupervisor, address=self.address, backoff=FOR_EVER)

    def handlers(self) -> list[Handler]:
        return [JOB.handled_by(partial(self.request, self._begin))]

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        before, self._sandbox = self._sandbox, self._project.sandbox
        if self._project.settings.mcp.read_only or self._sandbox.tighter_than(before):
            is_revoked = before.allowed - self._sandbox.allowed
            why = "the user revoked an allowance" if is_revoked else "the settings became stricter"
            self.end_all(f"stopped, because {why}")

    def before_call(self, call: Call) -> list[str]:
        if call.options.command:
            self._under_present_settings.add(call)
        return []

    def describe(self) -> dict[str, Any]:
        return {"jobs": self.listing()}

    def request(self, begin: Begin, call: Call, action: str, fields: dict[str, Any]) -> Result:
        """`begin` is that of the project in which a new job would run."""
        if not call.origin.startswith("loom_tools.shell."):
            raise ToolError("Reach jobs by calling shell and shell_job.", "denied")
        if action == "start":
            return self._start(begin, call, **fields)
        if action == "continue":
            raise Handover(partial(self._continue, begin, call, **fields))
        if action == "list":
            rows = (_row(id, job) for id, job in self._open_to(call).items())
            return Result("\n".join(rows) or "No jobs. Start one with shell and background=true.")
        job, notes = self._find(fields["job"], call), []
        dialogue = Dialogue(job, call, fields["seconds"], fields["until"])
        if action == "write":
            notes = dialogue.write(fields["input"])
        if action == "interrupt":
            notes = dialogue.interrupt()
        if action == "stop":
            job.end("stopped")
        if action in ("wait", "stop"):
            notes = dialogue.wait()
        return self._tell(fields["job"], job, call, notes)

    def listing(self) -> list[dict[str, str]]:
        return [
            {"job": id, "state": job.log.ending or "running", "command": job.command}
            for id, job in self._jobs.copy().items()
        ]

    def end_all(self, why: str) -> None:
        with self._starting:  # One that is starting may already have the old grants.
            self._under_present_settings = WeakSet()
            for job in self._jobs.values():
                job.end(why)

    def _open_to(self, call: Call) -> dict[str, Job]:
        """A named caller reaches its own jobs, and the server's owner reaches all."""
        asker = identity_of(call.caller)
        return {id: job for id, job in self._jobs.copy().items() if asker in (None, job.owner)}

    def _find(self, id: str, call: Call) -> Job:
        jobs = self._open_to(call)
        if job := jobs.get(id):
            return job
        known = ", ".join(jobs) or "none"
        raise ToolError(f"There is no job {id!r}. The jobs are: {known}.", "not_found")

    def _tell(self, id: str, job: Job, call: Call, notes: list[str]) -> Result:
        """Its unread output and its state."""
        if call.reply.done():  # A call that was given up must not use up what nobody will see.
            return Result()
        now = job.activity()
        with job.log.changed:
            output, ending, effects = job.log.take(call.budget), job.log.ending, Result()
            if ending:
                effects, job.effects = job.effects, Result()
        notes = [*notes, *output.notes]
        if not ending:
            notes += input_notes(now)
        elif job.failed_stages or ending not in ("stopped", "exit code 0"):
            notes += job.failed_stages
            notes += sandbox_notes(output.text, self._sandbox.on, self._sandbox.network)
            notes += self._project.verdict().faults or []
            notes += job.advice
        notes += [f"job {id}: {ending or 'still running'}", *effects.notes]
        return Result(output.text, notes=notes, facts=effects.facts)

    def _start(
        self,
        begin: Begin,
        call: Call,
        argv: list[str],
        folder: str,
        environment: dict[str, str],
        stdin: str,
        seconds: float = 0,
        advice: Sequence[str] = (),
    ) -> Result:
        keys = stdin and keystrokes(stdin)
        with self._starting:
            self._make_room()
            grants = self._project.grants(call.once)
            watching = pipelines.watch(argv, Path(self._project.scratch.output), environment)
            launch = [grants, argv, folder, environment | watching]
            kind = partial(
                TerminalJob, launch=launch, open_port=self._project.open_port, watching=watching
            )
            id, job = self._add(begin, call, argv[-1], kind)
        job.advice = list(advice)
        notes = [_FOLLOW]
        if keys:
            try:
                job.type(keys)
            except ToolError as error:  # The job has started, so the caller needs its id.
                notes.append(f"stdin: {error}")
        if seconds <= 0:
            return Result(f"job: {id}", notes=notes, facts={"job": id})
        Dialogue(job, call, seconds).wait_for_prompt()
        told = self._tell(id, job, call, notes[1:] if job.log.ending else notes)
        return told._replace(text=f"job: {id}\n{told.text}", facts={**told.facts, "job": id})

    def _continue(
        self,
        begin: Begin,
        call: Call,
        worker: Port,
        command: str,
        was_asked: bool,
        group: int,
        text: str,
        notes: list[str],
    ) -> Result:
        """Make a job of the command that this worker's process is running."""
        if call.parent and not was_asked:  # It would take the command for finished.
            raise ToolError("Another tool is waiting for it.")
        with self._starting:
            if call not in self._under_present_settings or call.reply.done():
                raise ToolError("The settings became stricter while it ran.", "denied")
            self._make_room()
            id, _ = self._add(
                begin, call, command, partial(ContinuedJob, worker=worker, group=group)
            )
        notes = [*notes, _FOLLOW, f"job {id}: still running"]
        return Result(f"job: {id}\n{text}", notes=notes, facts={"job": id})

    def _make_room(self) -> None:
        """Refuse a job that there is no room for, and forget the oldest that have ended."""
        if "shell_job" not in self._dispatcher.routes:
            raise ToolError(
                "This server has no shell_job tool to read or stop a job with. Start, use and stop "
                "it within one command, or ask the user for the full surface.",
                "not_configured",
            )
        ended = [id for id, job in self._jobs.items() if job.log.ending]
        if len(self._jobs) - len(ended) >= RUNNING_LIMIT:
            said = f"{RUNNING_LIMIT} jobs are running, which is the limit. Stop one first."
            raise ToolError(said, "busy")
        for id in ended[:-ENDED_KEPT]:
            with suppress(OSError):
                self._jobs.pop(id).log.copy.path.unlink()

    def _add(
        self, begin: Begin, call: Call, command: str, kind: Callable[..., Job]
    ) -> tuple[str, Job]:
        id = str(next(self._numbers))
        # Not in the folder for output, where a command could put a link in the file's place.
        copy = RawCopy(Path(self._project.scratch.path, f"job-{id}-{os.urandom(4).hex()}.log"))
        report = begin("job", command, is_job=True)
        job = kind(command, Log(copy), report)
        job.owner = identity_of(call.caller)
        ended = self._record(call, id, command)
        job.log.on_end = lambda ending, last: ended(ending, last, job.effects)
        try:
            self.address.wait().start_child(ChildSpec(id, lambda: job, restart="temporary"))
        except (StartError, TimeoutError) as error:
            report()
            why = shortage(error) or error.__cause__ or error
            job.log.end(f"did not start: {why}")
            raise ToolError(f"The job did not start: {why}", "unavailable") from error
        self._jobs[id] = job
        return id, job


def _row(id: str, job: Job) -> str:
    state = job.log.ending or (
        "running, accepting input" if job.activity().accepting else "running"
    )
    return f"{id}  {state}  {job.command}"
