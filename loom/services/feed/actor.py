"""The actor that owns the feed's process."""

import socket
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from loom.project.port_owner import PortClient
from loom.project.project import Project
from loom_supervisors import ChannelClosed, Port, settle
from loom_tools.feed.lull import Lulls

Data = dict[str, Any]

_WORK_SECONDS = 0.05
ADJUST, _WORK = "adjust", "work"


class FeedActor(PortClient):
    def __init__(self, project: Project, wanted: Callable[[], Data | None]) -> None:
        super().__init__()
        self.status: Data | None = None
        """The index's latest. Until there is one, the process cannot answer a search."""
        self._project = project
        self._wanted = wanted
        self._recipe: Data | None = None
        self._index_folder: str | None = None
        self._work_due = False
        self._lulls: Lulls | None = None

    def on_start(self) -> None:
        super().on_start()
        self.tell(ADJUST)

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

    def _adjust(self) -> None:
        """An index can join a running process. Any other change replaces the process."""
        recipe = self._wanted()
        folder = recipe.pop("index_folder") if recipe else None
        if recipe != self._recipe or self._index_folder not in (None, folder):
            self._close_port()
            self._recipe, self._index_folder = recipe, None
        if recipe and not self._port:
            port = self._adopt(self._project.fork_port("loom.services.feed.process:main"))
            port.monitor(lambda _: self.tell(port))
            self._boot_process(port, recipe)
        if folder != self._index_folder:
            self._index_folder = folder
            self._exchange("index", folder)

    def _boot_process(self, port: Port, recipe: Data) -> None:
        with suppress(ChannelClosed, OSError):  # The port's monitor tells of a death.
            port.send(["boot", recipe])
            for events in socket.recv_fds(port.socket, 1, 1)[1]:
                self._lulls = Lulls(recipe["root"], events)

    def _exchange(self, kind: str, data: object = None) -> Data:
        if lulls := self._lulls:
            lulls.end()
        if (reply := self._request([kind, data])) is None:
            return {}
        answer, busy, status = reply
        if lulls and answer.get("unwatched"):
            answer["still_true"] = lulls.begin(*answer["unwatched"])
        self.status = status or self.status
        if busy and not self._work_due:
            self._work_due = True
            self.send_after(_WORK_SECONDS, _WORK)
        return dict(answer)

    def _close_port(self) -> None:
        lulls, self._lulls, self.status = self._lulls, None, None
        if lulls:
            lulls.end()
        super()._close_port()
