"""The actor that owns one language server's process."""

import time
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple

from loom.project.port_owner import PortClient, cause_of_death
from loom.project.project import Project
from loom.services.feed.follower import Follower
from loom_supervisors import ChannelClosed, Port, settle
from loom_tools.api.requests import Data

IDLE_SECONDS = 600.0
_RETIRE = "retire"


class Inquiry(NamedTuple):
    recipe: Data
    questions: list[Any]
    texts: dict[str, str]
    deadline: float
    """On the monotonic clock."""


class ServerFault(Exception):
    """The server has ended, or must be ended. The text says why."""


class LanguageServer(PortClient):
    """It puts one inquiry at a time to its process, and crashes if that process ends.

    The first inquiry starts the process, so a server that cannot start fails only when asked.
    """

    def __init__(self, project: Project, follower: Follower) -> None:
        super().__init__()
        self.last_asked = time.monotonic()
        self.answer_due: float | None = None
        """When the process should have answered the inquiry that it has now."""
        self.state = "idle"
        """That of its last answer. An idle one has no process yet."""
        self.fault = ""
        """Why another thread killed it."""
        self._project = project
        self._follower = follower
        self._recipe: Data = {}

    def on_start(self) -> None:
        super().on_start()
        self.send_after(IDLE_SECONDS, _RETIRE)

    def describe(self) -> Data:
        return {**super().describe(), "server": self._recipe.get("server"), "answers": self.state}

    def on_call(self, inquiry: Inquiry, reply: Future[Data]) -> None:
        if inquiry.recipe != self._recipe:
            self._launch(inquiry.recipe)
        changes = self._follower.changes(max(0, inquiry.deadline - time.monotonic()))
        self.answer_due = max(inquiry.deadline, time.monotonic())
        answer = self._exchange([changes, inquiry.questions, inquiry.texts, inquiry.deadline])
        self.answer_due, self.last_asked, self.state = None, time.monotonic(), answer["state"]
        settle(reply, answer)

    def on_message(self, message: str | Port) -> None:
        if message is self._port:
            self._exchange(None)
        elif message == _RETIRE:
            if (left := self.last_asked + IDLE_SECONDS - time.monotonic()) > 0:
                self.send_after(left, _RETIRE)
            else:
                self.finish()

    def _launch(self, recipe: Data) -> None:
        self._close_port()
        self._recipe, self.state = recipe, "starting"
        self._follower.start_again()
        port = self._adopt(self._project.fork_port("loom.services.languages.process:main"))
        port.monitor(lambda _: self.tell(port))
        with suppress(ChannelClosed):
            port.send(recipe)

    def _exchange(self, message: object) -> Data:
        if port := self._port:
            with suppress(ChannelClosed):  # Its last words may still be there to read.
                port.send(message)
            with suppress(ChannelClosed):
                answer: Data = port.receive()
                if "fault" in answer:
                    raise ServerFault(answer["fault"])
                return answer
            if port is self._port:
                raise ServerFault(cause_of_death(port))
        return {"state": "failed", "why": "it was stopped"}
