"""The actor that joins the feed of file changes to the history's process."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from itertools import islice
from typing import Any, NamedTuple

from loom.project.port_owner import PortClient
from loom.project.project import Project
from loom.services.feed.follower import Changes, Follower
from loom_supervisors import Port, settle
from loom_tools.history.commands import Command
from loom_tools.system.heap import shrink_server

Data = dict[str, Any]

_TICK = 1.0
_LONGEST_WAIT_FOR_QUIET = 10
_SWEEP_SHARE = 50
"""Where the feed goes by stats, looking for outside edits takes one part in so many of a core."""
_SAVE_SECONDS = 0.1
_ENTRIES_A_MESSAGE = 2000
"""A process keeps most of the memory that its largest message took."""
LOOK, SAVE, ADJUST, SHRINK = "look", "save", "adjust", "shrink"


class CatchUp(NamedTuple):
    """A request to record what has changed. Times are on the monotonic clock."""

    look_by: float
    """If the feed has not answered by then, the disk is not looked at."""
    save_by: float
    arguments: Data = {}  # noqa: RUF012
    only_if_changed: bool = False
    """Whether it is enough to note which commands run, if the feed reports nothing."""


class HistoryActor(PortClient):
    """Each transaction of its process is whole, however that process ends."""

    def __init__(
        self,
        project: Project,
        follower: Follower,
        recipe: Callable[[], Data | None],
        running: dict[str, Command],
        serving: bool,
    ) -> None:
        super().__init__()
        self.trouble: str | None = None
        self.has_looked = False
        """Whether its process has compared the whole project with the baseline."""
        self._project = project
        self._follower = follower
        self._wanted = recipe
        self._running = running
        self._serving = serving
        self._recipe: Data | None = None
        self._unrecorded_since: float | None = None
        self._save_due = False

    def on_start(self) -> None:
        super().on_start()
        if self._serving:
            self.send_after(_TICK / 2, LOOK)  # The first requests get the processor first.

    def on_call(self, request: CatchUp, reply: Future[Data]) -> None:
        seconds, changes = request.look_by - time.monotonic(), None
        if self._start() and seconds > 0:
            changes = self._follower.changes(seconds)
        if ended := request.arguments.get("ended"):  # Not sooner, or a look would take its changes.
            self._running.pop(ended.token, None)
        arguments = {"deadline": request.save_by, "look": bool(changes), **request.arguments}
        method = "mark" if changes and request.only_if_changed else "catch_up"
        answer = self._exchange(
            changes, method, arguments | {"running": list(self._running.values())}
        )
        if changes and "trouble" not in answer and not answer.get("postponed"):
            self._unrecorded_since = None
            answer["still_true"] = self._follower.still_true
        settle(reply, answer | {"looked": bool(changes)})

    def on_message(self, message: str | Port | Command) -> None:
        """A command is one that has ended, and during which nothing changed."""
        if isinstance(message, Command):
            self._exchange(None, "forget", {"token": message.token})
        elif message == LOOK:
            began = time.monotonic()
            cost = self._look() if self._start() else 0
            self.send_after(max(_TICK, cost * _SWEEP_SHARE) - (time.monotonic() - began), LOOK)
        elif message == SAVE:
            self._save_due = False
            self._exchange(None, "save", {"deadline": time.monotonic() + _SAVE_SECONDS})
        elif message == SHRINK:
            shrink_server()
        elif message == ADJUST and self._recipe != self._wanted():
            self._close_port()
        elif message is self._port:
            self._exchange(None, None, {})

    def _look(self) -> float:
        """Record outside edits once the files are quiet. Returns what an idle look cost."""
        began = time.monotonic()
        if not (changes := self._follower.changes(_TICK / 2)):
            return 0
        cost = 0 if changes.whole else time.monotonic() - began
        news = changes.whole or bool(changes.entries)
        if news and self._unrecorded_since is None:
            self._unrecorded_since = began
        if self._unrecorded_since is None:
            return cost
        if news and not changes.whole and began < self._unrecorded_since + _LONGEST_WAIT_FOR_QUIET:
            self._exchange(changes, None, {})
            return 0
        deadline = time.monotonic() + _SAVE_SECONDS
        arguments = {"running": list(self._running.values()), "deadline": deadline, "quietly": True}
        answer = self._exchange(changes, "catch_up", arguments)
        if "trouble" not in answer and not answer.get("postponed"):
            self._unrecorded_since = None
        return cost

    def _start(self) -> bool:
        """Have a process running, unless the history is switched off."""
        if not self._port and (recipe := self._wanted()):
            self._recipe, self.has_looked = recipe, False
            self._follower.start_again()
            port = self._adopt(self._project.fork_port("loom.services.history.process:main"))
            port.monitor(lambda _: self.tell(port))
            port.send(recipe)
        return bool(self._port)

    def _exchange(self, changes: Changes | None, method: str | None, arguments: Data) -> Data:
        *earlier, last = _in_parts(changes) if changes else [None]
        for part in earlier:
            self._request([part, None, {}])
        if earlier and self._serving:  # The whole of a long listing has passed through the server.
            self.send_after(_TICK, SHRINK)
        answer: Data | None = self._request([last, method, arguments])
        if answer is None:
            return {"trouble": "it is not running"}
        if method:
            self.trouble = answer.get("trouble")
            self.has_looked |= bool(changes)
        if answer.get("unsaved") and not self._save_due:
            self._save_due = True
            self.send_after(0.01, SAVE)
        return answer


def _in_parts(changes: Changes) -> list[Changes]:
    """Smaller changes that come to the same, if they are followed in order."""
    entries = iter(changes.entries.items())
    parts = [changes._replace(entries=dict(islice(entries, _ENTRIES_A_MESSAGE)))]
    while more := dict(islice(entries, _ENTRIES_A_MESSAGE)):
        parts.append(Changes(False, more, changes.gaps))
    return parts
