"""The spawner service. Without its actor, each process starts as a new Python."""

from collections.abc import Iterable

from loom.dispatch.service import Service
from loom.project.environment import own_variables
from loom.project.project import Project
from loom_supervisors import Backoff, ChildSpec, Spawner

_FOR_EVERY_WORKER = ["loom.services.spawner.prelude", "loom.project.sandbox.kernel"]
_FOR_SEVERAL = [
    "loom.services.feed.process",
    "loom.services.history.process",
    "loom_tools.syntax.checks",
    "loom_tools.documents.checks",
    "loom_tools.syntax.source",
    "loom_tools.memory.reminders",
    "rignore",
    "wcmatch.glob",
    "re2",
    "ast_grep_py",
    "loom.project.sandbox.trial",
    "loom_tools.code.callers",
    "loom_tools.code.navigation",
    "loom_tools.decisions.queries",
    "loom_tools.documents.json.document",
]
"""What tools import late, and the services' own processes."""


class Spawning(Service):
    def __init__(self, project: Project, tool_modules: Iterable[str], serving: bool) -> None:
        """A server that is not `serving` may make just one call, so it prepares for no others."""
        self._project = project
        self._serving = serving
        more = [*dict.fromkeys(tool_modules), *_FOR_SEVERAL] if serving else []
        self._modules = [*_FOR_EVERY_WORKER, *more]
        self._spawners: list[Spawner] = []
        """Those whose process is left. A stopped one's waits for the keepers that it forked."""

    def child_spec(self) -> ChildSpec:
        backoff = Backoff(first=0.01, cap=30, reset_after=2)
        return ChildSpec("spawner", self._new, backoff=backoff, address=self._project.spawner)

    def close(self) -> None:
        for spawner in self._spawners:
            spawner.end_process(grace=0.25)

    def _new(self) -> Spawner:
        spawner = Spawner(self._modules, own_variables(), at_once=self._serving)
        self._spawners = [*(each for each in self._spawners if each.pid), spawner]
        return spawner
