"""The indexer: an actor whose process starts once the project has proved large."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from loom.dispatch.catalog import ToolSpec
from loom.dispatch.service import Service
from loom.project.project import Project
from loom.project.settings.deny import deny_regex
from loom.project.settings.places import cache_folder
from loom_supervisors import (
    Actor,
    ActorDied,
    Address,
    Backoff,
    ChannelClosed,
    ChildSpec,
    Port,
    settle,
)
from loom_tools.api.requests import INDEX, WALKED, Handler

Data = dict[str, Any]

_PATIENCE = 10
"""Seconds that a search waits for an answer, before it scans and has the indexer replaced."""
_WORK_SECONDS = 0.05
_ADJUST, _WORK = "adjust", "work"


class Index(Service):
    """The server's handle on the indexer. It outlives each actor, and any thread may use it."""

    def __init__(self, project: Project, serving: bool) -> None:
        self.address: Address[Indexer] = Address()
        self.walks_to_wait = 1 if serving else 2
        """How many searches to run before building an index. One search does not repay it."""
        self._project = project

    def child_spec(self) -> ChildSpec:
        start, backoff = partial(Indexer, self._project, self.recipe), Backoff(first=0.1)
        return ChildSpec("indexer", start, shutdown=0.5, backoff=backoff, address=self.address)

    def handlers(self) -> list[Handler]:
        return [
            INDEX.handled_by(lambda _, request, seconds: self.consult(request, seconds)),
            WALKED.handled_by(lambda _, count: self.walked(count)),
        ]

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        self.adjust()

    def describe(self) -> Data:
        return {"index": self._status()}

    def walked(self, count: int) -> None:
        if self.walks_to_wait > 0 and count >= self._project.settings.search.min_files:
            self.walks_to_wait -= 1
            self.adjust()

    def adjust(self) -> None:
        """Have the process started, stopped or replaced, as the settings now require."""
        if indexer := self.address.current:
            indexer.tell(_ADJUST)

    def recipe(self) -> Data | None:
        """What the process should be running with, or None if there should be none."""
        settings, root = self._project.settings, self._project.root
        if self.walks_to_wait > 0 or not settings.search.index or not root:
            return None
        key = hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
        return {
            "root": str(root),
            "folder": str(cache_folder() / "index" / key),
            "deny": deny_regex(tuple(settings.workspace.deny)),
            "environment": self._project.environment(),
            "watch": settings.search.watch,
        }

    def consult(self, request: Data, seconds: float) -> Data:
        """The indexer's answer. It is empty if there is none to be had within `seconds`."""
        indexer = self.address.current
        if not (indexer and indexer.status):
            return {}
        try:
            return dict(indexer.ask(request, min(seconds, _PATIENCE)))
        except TimeoutError:
            if seconds >= _PATIENCE:
                indexer.kill()
        except ActorDied:
            pass
        return {}

    def _status(self) -> Data:
        if not self._project.settings.search.index:
            return {"ready": False, "state": "off"}
        if self.walks_to_wait > 0:
            return {"ready": False, "state": "unneeded"}
        indexer = self.address.current
        return (indexer and indexer.status) or {"ready": False, "state": "starting"}


class Indexer(Actor):
    """It puts one message at a time to its process, and crashes if that process ends."""

    def __init__(self, project: Project, wanted: Callable[[], Data | None]) -> None:
        super().__init__()
        self.status: Data | None = None
        """The process's latest. Until there is one, it is listing the project and cannot answer."""
        self._project = project
        self._wanted = wanted
        self._recipe: Data | None = None
        self._port: Port | None = None
        self._work_due = False

    def on_start(self) -> None:
        self.own(self._close)
        self.tell(_ADJUST)

    def describe(self) -> Data:
        port = self._port
        return {"pid": port.pid if port else None}

    def on_call(self, request: Data, reply: Future[Data]) -> None:
        settle(reply, self._exchange(request) if self._port else {})

    def on_message(self, message: str | Port) -> None:
        if message == _ADJUST:
            self._adjust()
        elif message == _WORK:
            self._work_due = False
            if self._port:
                self._exchange(None)
        elif message is self._port:
            self._exchange(None)

    def finish(self, *arguments: Any, **options: Any) -> None:
        """It has nothing to save, so a stop need not wait for a long listing to end."""
        super().finish(*arguments, **options)
        self._close()

    def _adjust(self) -> None:
        recipe = self._wanted()
        if recipe == self._recipe:
            return
        self._close()
        self._recipe = recipe
        if recipe:
            port = self._port = self._project.open_port("loom.services.index.process:main")
            port.monitor(lambda _: self.tell(port))
            if not self.alive:  # Killed meanwhile, when there was no port yet to close.
                port.close()
            self._exchange(recipe)

    def _exchange(self, message: Data | None) -> Data:
        if not (port := self._port):
            return {}
        try:
            port.send(message)
            answer, busy, self.status = port.receive()
        except ChannelClosed:
            if port is not self._port:
                return {}
            code = port.stop(grace=0.5)
            said = "stopped answering" if code is None else Port.explain(code)
            raise ChildProcessError(f"its process {said}") from None
        if busy and not self._work_due:
            self._work_due = True
            self.send_after(_WORK_SECONDS, _WORK)
        return dict(answer)

    def _close(self) -> None:
        port, self._port, self.status = self._port, None, None
        if port:
            port.close()
