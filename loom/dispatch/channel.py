"""What a call has to say to its client before it ends. This module imports no SDK."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from loom_supervisors import settle

Json = dict[str, Any]

ANSWER_SECONDS = 300
"""How long a client has to answer an upstream's question."""
ONLY_CLIENT = "stdio"
"""The `client` of every channel on a transport that has one client."""
LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
_QUESTIONS = ("elicitation", "roots", "sampling")
_BACKLOG = 100
"""Progress and log lines beyond this are dropped, so that a slow client costs no memory."""


class Unreachable(Exception):
    """The request that would have carried a question has ended."""


class Questions(NamedTuple):
    """An upstream's requests to the client. The answers have the same keys."""

    requests: dict[str, Json]
    answers: Future[dict[str, Json]]


class Channel:
    """Any thread may write to a channel. The request that holds it at the time reads it."""

    def __init__(self, client: object, declared: Json, log_level: str | None) -> None:
        self.client = client
        """It equals another channel's only if both are sure to lead to the same client."""
        self.capabilities = {key: declared[key] for key in _QUESTIONS if key in declared}
        """The kinds of question that the client can be asked, as it declared them."""
        self.log_level = log_level
        self.unsent: deque[Json | Questions] = deque()
        self.wake: Callable[[], object] = lambda: None
        """The reader's. It is called on the writer's thread."""
        self._closed = False
        self._lock = threading.Lock()
        """Guards a question against the end of its request."""

    def notify(self, notification: Json) -> None:
        if len(self.unsent) < _BACKLOG and not self._closed:
            self.unsent.append(notification)
            self.wake()

    def log(self, params: Json) -> None:
        if is_logged(params["level"], self.log_level):
            self.notify({"method": "notifications/message", "params": params})

    def put(self, requests: dict[str, Json]) -> Future[dict[str, Json]]:
        """Ask, while the call goes on. Cancelling the future withdraws the questions."""
        questions = Questions(requests, Future())
        with self._lock:
            if self._closed:
                raise Unreachable
            self.unsent.append(questions)
        self.wake()
        return questions.answers

    def close(self) -> None:
        """No request will read it again."""
        with self._lock:
            self._closed = True
        for item in self.unsent.copy():
            if isinstance(item, Questions):
                settle(item.answers, Unreachable())


def is_logged(level: str, least: str | None) -> bool:
    return least is not None and LOG_LEVELS.index(level) >= LOG_LEVELS.index(least)
