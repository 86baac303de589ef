"""The actor that owns the feed's process."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from loom.project.project import Project
from loom_supervisors import Actor, ChannelClosed, Port, settle

Data = dict[str, Any]

_WORK_SECONDS = 0.05
ADJUST, _WORK = "adjust", "work"


class FeedActor(Actor):
    """It puts one message at a time to its process, and crashes if that process ends."""

    def __init__(self, project: Project, wanted: Callable[[], Data | None]) -> None:
        super().__init__()
        self.status: Data | None = None
        """The index's latest. Until there is one, the process cannot answer a search."""
        self._project = project
        self._wanted = wanted
        self._recipe: Data | None = None
        self._index_folder: str | None = None
        self._port: Port | None = None
        self._work_due = False

    def on_start(self) -> None:
        self.own(self._close)
        self.tell(ADJUST)

    def describe(self) -> Data:
        port = self._port
        return {"pid": port.pid if port else None}

    def on_call(self, message: tuple[str, Any], reply: Future[Data]) -> None:
        if not self._port:  # A follower's first request is what starts the process.
            self._adjust()
        settle(reply, self._exchange(*message))

    def on_message(self, message: str | Port) -> None:
        if message == ADJUST:
            self._adjust()
        elif message == _WORK:
            self._work_due = False
            self._exchange(_WORK)
        elif message is self._port:
            self._exchange(_WORK)

    def finish(self, *arguments: Any, **options: Any) -> None:
        """It has nothing to save, so a stop need not wait for a long listing to end."""
        super().finish(*arguments, **options)
        self._close()

    def _adjust(self) -> None:
        """An index can join a running process. Any other change replaces the process."""
        recipe = self._wanted()
        folder = recipe.pop("index_folder") if recipe else None
        if recipe != self._recipe or self._index_folder not in (None, folder):
            self._close()
            self._recipe, self._index_folder = recipe, None
        if recipe and not self._port:
            port = self._port = self._project.open_port("loom.services.feed.process:main")
            port.monitor(lambda _: self.tell(port))
            if not self.alive:  # Killed meanwhile, when there was no port yet to close.
                port.close()
            self._exchange("boot", recipe)
        if folder != self._index_folder:
            self._index_folder = folder
            self._exchange("index", folder)

    def _exchange(self, kind: str, data: object = None) -> Data:
        if not (port := self._port):
            return {}
        try:
            port.send([kind, data])
            answer, busy, status = port.receive()
        except ChannelClosed:
            if port is not self._port:
                return {}
            code = port.stop(grace=0.5)
            said = "stopped answering" if code is None else Port.explain(code)
            raise ChildProcessError(f"its process {said}") from None
        self.status = status or self.status
        if busy and not self._work_due:
            self._work_due = True
            self.send_after(_WORK_SECONDS, _WORK)
        return dict(answer)

    def _close(self) -> None:
        port, self._port, self.status = self._port, None, None
        if port:
            port.close()
