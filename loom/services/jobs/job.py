"""What every job is: an actor that owns a command's processes, and collects its output.

Stopping it sends TERM to all of those processes, and KILL a second later. When the command exits,
what it started is ended too.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from loom.project.port_owner import PortOwner
from loom.services.jobs.log import Log
from loom_tools import Result, ToolError

_BYTES_A_SECOND = 4e6
"""A job that prints faster is slowed to this, so that it cannot starve the server."""


class Activity(NamedTuple):
    """What a job is doing at one moment."""

    quiet: float
    """Seconds since it printed or was typed at."""
    accepting: bool | None = False
    """Whether it waits for input. None if the system does not tell."""
    busy: bool = False
    """Whether any of its threads is running."""
    unread_input: bool = False


class Job(PortOwner):
    def __init__(self, command: str, log: Log, report: Callable[[], Result]) -> None:
        super().__init__()
        self.command = " ".join(command[:200].split())
        self.log = log
        self.owner: str | None = None
        """The identity of the caller that started it, if one did."""
        self.effects = Result()
        """What it changed, from its end until someone has been told."""
        self.failed_stages: list[str] = []
        self.advice: list[str] = []
        """Notes for the case that it fails."""
        self._report = report
        self._exit_code: Future[int] = Future()
        self._why: str | None = None

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "command": self.command}

    def on_stop(self) -> None:
        """It stops itself only once it has ended, so any other stop is its server's."""
        self._why = self._why or "stopped with its server"

    def end(self, why: str) -> None:
        """TERM for all its processes, then KILL. `log.ending` tells when they have gone."""
        self._why = self._why or why
        if port := self._port:
            port.close()

    def type(self, text: str) -> None:
        raise ToolError(
            "This job began as an ordinary command, so it has no terminal to type at. "
            "Start one that takes input with background=true."
        )

    def interrupt(self) -> None:
        raise TypeError("Use a subclass.")

    def activity(self) -> Activity:
        return Activity(self.log.quiet())

    def _start_collecting(self) -> None:
        threading.Thread(target=self._collect, name=self.name, daemon=True).start()

    def _collect(self) -> None:
        """On a thread of its own: fill the log until every process has gone, then end it."""
        raise TypeError("Use a subclass.")

    def _pace(self, chunk: bytes) -> None:
        time.sleep(len(chunk) / _BYTES_A_SECOND)

    def _ending(self, code: int) -> str:
        return self._why or f"exit code {code if code >= 0 else 128 - code}"
