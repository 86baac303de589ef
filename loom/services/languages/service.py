"""The service that answers questions for language servers, and starts them on first need."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from loom.dispatch.catalog import ToolSpec
from loom.dispatch.service import FOR_EVER, Service
from loom.project.project import Project
from loom.services.feed.service import Feed
from loom_supervisors import Address, ChildSpec, DynamicSupervisor
from loom_tools.api.requests import LANGUAGE_SERVER, Data, Handler
from loom_tools.lsp.asking import Answers, Question

if TYPE_CHECKING:
    from loom.services.languages.servers import Servers


class Languages(Service):
    def __init__(self, project: Project, feed: Feed) -> None:
        self._project = project
        self._feed = feed
        self._supervisor: Address[DynamicSupervisor] = Address()
        self._made: dict[str, Servers] = {}
        """At most one, made on first need. `setdefault` picks one of two threads' with no lock."""

    def child_spec(self) -> ChildSpec:
        return ChildSpec("languages", DynamicSupervisor, backoff=FOR_EVER, address=self._supervisor)

    def handlers(self) -> list[Handler]:
        return [LANGUAGE_SERVER.handled_by(self._answer)]

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        if self._project.settings.languages:
            from loom.services.languages.known import incomplete_entries

            warnings += incomplete_entries(self._project.settings)
        for servers in self._made.values():
            servers.retire_outdated()

    def ask(
        self,
        path: str | os.PathLike[str],
        questions: Sequence[Question],
        texts: Mapping[Any, str] | None = None,
        seconds: float = 20,
    ) -> Answers:
        """As `loom_tools.lsp.ask`, for code inside the server. Any thread may call it."""
        deadline = time.monotonic() + seconds
        from loom.services.languages.servers import Servers  # A start does not pay for it.

        servers = self._made.setdefault("", Servers(self._project, self._feed, self._supervisor))
        return servers.ask(os.fspath(path), list(questions), texts or {}, deadline)

    def _answer(
        self, call: object, path: str, questions: list[Any], texts: dict[str, str], seconds: float
    ) -> Data:
        return self.ask(path, questions, texts, seconds).to_json()
