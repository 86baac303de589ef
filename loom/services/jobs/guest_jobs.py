"""The jobs of an allowed worktree: numbered by the server, and recorded in its own history.

A job's changes go into the history of the project in which it began.
"""

from collections.abc import Callable
from functools import partial

from loom.dispatch.call import Call
from loom.dispatch.service import Service
from loom.project.project import Project
from loom.services.jobs.registry import Begin, Jobs
from loom_tools import Result
from loom_tools.api.requests import JOB, Handler


class GuestJobs(Service):
    def __init__(self, jobs: Jobs, guest: Project, begin: Begin) -> None:
        self._jobs = jobs
        self._root = guest.root
        self._begin_in_history = begin

    def handlers(self) -> list[Handler]:
        return [JOB.handled_by(partial(self._jobs.request, self._begin))]

    def before_call(self, call: Call) -> list[str]:
        return self._jobs.before_call(call)

    def _begin(self, tool: str, label: str, *, is_job: bool) -> Callable[[], Result]:
        end = self._begin_in_history(tool, label, is_job=is_job)

        def report() -> Result:
            """`shell_job` is a call about the server's own project, so this names the other."""
            notes = end().notes
            where = f"in {self._root}: these names are relative to that, and undo needs it as cwd"
            return Result(notes=[where, *notes] if notes else [])

        return report
