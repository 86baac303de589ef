"""Following the records of allowances, so that a revocation also ends what is running."""

from pathlib import Path
from typing import Any

from loom.dispatch.call import Call
from loom.dispatch.catalog import ToolSpec
from loom.dispatch.reloader import Reloader
from loom.dispatch.service import Service
from loom.project.project import Project
from loom_supervisors import settle
from loom_tools import Result

_ENDED = Result(
    "The call was ended, because the user revoked an allowance that it ran with. "
    "It may have done part of its work.",
    error="denied",
)


class Revocation(Service):
    """The kernel cannot take a grant back from a process, so the process is ended.

    A guest's calls pass through its host's, so one of these sees them all.
    """

    def __init__(self, project: Project, reloader: Reloader) -> None:
        self._project = project
        self._reloader = reloader
        self._running: dict[Call, frozenset[tuple[str, bool]]] = {}

    def sources(self) -> list[Path]:
        return list(map(Path, self._project.reach.records))

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        for call, held in self._running.copy().items():
            if held - self._project.sandbox.allowed:
                settle(call.reply, _ENDED)

    def before_call(self, call: Call) -> list[str]:
        # Without waiting for the watcher, which would miss an allowance that came and went.
        if self._project.allowed_to_write() != self._project.sandbox.allowed:
            self._reloader.reload()
        if call.options.sandboxed and self._project.sandbox.on:
            self._running[call] = self._project.sandbox.allowed
        return []

    def after_call(self, call: Call, result: Result) -> Result:
        self._running.pop(call, None)
        return result

    def describe(self) -> dict[str, Any]:
        reach = self._project.reach
        allowed = [each._asdict() for each in reach.allowances()]
        return {"reach": {"allowed": allowed, "readable": list(reach.readable())}}
