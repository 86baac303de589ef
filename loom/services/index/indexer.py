"""The indexer: an actor whose process starts once the project has proved large."""

import hashlib
import os
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from loom.project.settings.deny import deny_regex
from loom.project.settings.places import cache_folder
from loom_supervisors import Actor, ActorDied, Address, ChannelClosed, Port, settle

if TYPE_CHECKING:
    from loom.app.runtime import Runtime

Data = dict[str, Any]

_PATIENCE = 10
"""Seconds that a search waits for an answer, before it scans and has the indexer replaced."""
_WORK_SECONDS = 0.05
_ADJUST, _WORK = "adjust", "work"


class Index:
    """The server's handle on the indexer. It outlives each actor, and any thread may use it."""

    def __init__(self, runtime: "Runtime") -> None:
        self.address: Address[Indexer] = Address()
        self.walks_to_wait = 2
        """Walks of a large project before indexing, which a single call is not worth."""
        self._runtime = runtime

    def walked(self, count: int) -> None:
        if self.walks_to_wait > 0 and count >= self._runtime.settings.search.min_files:
            self.walks_to_wait -= 1
            self.adjust()

    def adjust(self) -> None:
        """Have the process started, stopped or replaced, as the settings now require."""
        if indexer := self.address.current:
            indexer.tell(_ADJUST)

    def recipe(self) -> Data | None:
        """What the process should be running with, or None if there should be none."""
        runtime = self._runtime
        settings, root = runtime.settings, runtime.root
        if self.walks_to_wait > 0 or not settings.search.index or not root:
            return None
        key = hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
        return {
            "root": str(root),
            "folder": str(cache_folder() / "index" / key),
            "deny": deny_regex(tuple(settings.workspace.deny)),
            "environment": runtime.environment(),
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

    def describe(self) -> Data:
        if not self._runtime.settings.search.index:
            return {"ready": False, "state": "off"}
        if self.walks_to_wait > 0:
            return {"ready": False, "state": "unneeded"}
        indexer = self.address.current
        return (indexer and indexer.status) or {"ready": False, "state": "starting"}


class Indexer(Actor):
    """It puts one message at a time to its process, and crashes if that process ends."""

    def __init__(self, runtime: "Runtime") -> None:
        super().__init__()
        self.status: Data | None = None
        """The process's latest. Until there is one, it is listing the project and cannot answer."""
        self._runtime = runtime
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
        recipe = self._runtime.index.recipe()
        if recipe == self._recipe:
            return
        self._close()
        self._recipe = recipe
        if recipe:
            port = self._port = self._runtime.open_port("loom.services.index.process:main")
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
