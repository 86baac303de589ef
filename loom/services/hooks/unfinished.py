"""The editor's commands and writes that have begun, and whose "after" event may never come.

None comes if the tool is declined or the editor dies. So after `FOREGROUND_SECONDS`, at the
conversation's next command or write, or when the turn ends, changes are recorded as `job or
outside`. The result of a command that was recorded in parts still names all its files and changes.
"""

import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from loom_supervisors import Actor
from loom_tools import Result

FOREGROUND_SECONDS = 20.0
"""How long one may hold back the recording of outside edits."""
LONGEST_SECONDS = 900.0
"""How long a command may still be running, as far as Loom supposes."""


class Recording(Protocol):
    """The part of the history that hooks use."""

    def begin(self, tool: str, label: str, *, token: str = "") -> Callable[[], Result]: ...

    def put_in_background(self, token: str) -> None: ...

    def record(self, tool: str, label: str) -> Result: ...

    def catch_up(self, prompt: str | None = None) -> list[str]: ...


class Begun(NamedTuple):
    token: str
    conversation: str
    call: str
    end: Callable[[], Result]
    give_up_at: float


class Unfinished:
    """Any thread may use it. Whoever takes an entry out of the table is the one to end it."""

    def __init__(self, history: Recording) -> None:
        self._history = history
        self._begun: dict[str, Begun] = {}

    def add(self, begun: Begun) -> None:
        self._begun[begun.token] = begun

    def finish(self, conversation: str, call: str) -> Result | None:
        """End the latest such call. An earlier one, if there is any, was declined."""
        for each in reversed(self._begun.copy().values()):
            is_it = (each.conversation, each.call) == (conversation, call)
            if is_it and (taken := self._begun.pop(each.token, None)):
                return taken.end()
        return None

    def doubt_all(self, conversation: str) -> None:
        """Another call begins, so these may have been declined, and a person may have edited."""
        for each in self._begun.copy().values():
            if each.conversation == conversation:
                self._history.put_in_background(each.token)

    def abandon_all(self, conversation: str) -> None:
        for each in self._begun.copy().values():
            if each.conversation == conversation:
                self._abandon(each.token)

    def review(self, token: str) -> float | None:
        """Deal with one that is overdue. Returns the seconds until it should be reviewed again."""
        if not (begun := self._begun.get(token)):
            return None
        if (left := begun.give_up_at - time.monotonic()) > 0:
            self._history.put_in_background(token)
            return left
        self._abandon(token)
        return None

    def _abandon(self, token: str) -> None:
        """It may never have run, so what has changed is recorded as a job's or an outside edit."""
        if begun := self._begun.pop(token, None):
            self._history.put_in_background(token)
            self._history.catch_up()
            begun.end()


class Reviewer(Actor):
    """The timer for overdue calls. Its message is a token."""

    def __init__(self, unfinished: Unfinished) -> None:
        super().__init__()
        self._unfinished = unfinished

    def on_message(self, token: str) -> None:
        if seconds := self._unfinished.review(token):
            self.send_after(seconds, token)
