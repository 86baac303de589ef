"""The service that settles interrupted changes: as a worker ends, and before a tool runs.

A read-only server tells of an unfinished change in the log, the instructions and `server_info`.
"""

from loom.dispatch.call import Call
from loom.dispatch.catalog import ToolSpec
from loom.dispatch.service import Service
from loom.project.project import Project
from loom.project.settings.places import state_folder
from loom.telemetry import log
from loom_supervisors import shortage
from loom_tools import ToolError
from loom_tools.workspace.changeset.store import Store

_COMMIT_WAIT = 10.0
"""Seconds that a tool waits for a change which is being written or repaired in its project."""


class Repairs(Service):
    """A read-only server reports an unfinished change, and leaves it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._root = project.root and str(project.root)
        self._store = Store(state_folder())

    @property
    def _may_write(self) -> bool:
        return not self._project.settings.mcp.read_only

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        if self._may_write:
            self._store.recover()
        else:
            warnings += self._review(wait=0)

    def before_call(self, call: Call) -> list[str]:
        # A tool that writes waits for its own files alone, when it locks them.
        wait = 0 if call.options.takes_claim else min(_COMMIT_WAIT, (call.seconds or 0) / 2)
        notes = self._review(wait, refuse=True)
        is_from_a_client = not (call.parent or call.internal)
        if self._root and self._may_write and call.returns == "tool" and is_from_a_client:
            for notice in self._store.take_notices(self._root):
                log.warning("%s", notice)
                notes.append(notice)
        return notes

    def worker_ended(self) -> None:
        if self._may_write:
            self._store.recover()

    def close(self) -> None:
        self._review(wait=2)

    def _review(self, wait: float, *, refuse: bool = False) -> list[str]:
        if not self._root:
            return []
        try:
            return self._store.review(self._root, repair=self._may_write, wait=wait)
        except OSError as error:
            if refuse and (lack := shortage(error)):  # A change may be half made just now.
                raise ToolError(
                    f"The call did not run: {lack}. Try again soon.", "unavailable"
                ) from None
            return [f"{self._store.subject} cannot be read ({error}), so files may be mixed."]
