"""Why an actor ended, and the errors that carry that to others."""

import errno
from dataclasses import dataclass
from typing import Literal

Reason = Literal["normal", "shutdown", "killed", "crashed"]

_LACKING: dict[int | None, str] = {
    errno.EAGAIN: "processes (see `ulimit -u`)",
    errno.EMFILE: "file descriptors (see `ulimit -n`)",
    errno.ENFILE: "file descriptors",
    errno.ENOMEM: "memory",
    errno.ENOBUFS: "memory",
}


@dataclass(frozen=True)
class Exit:
    """An actor's end. Each actor has exactly one."""

    reason: Reason
    error: BaseException | None = None

    @property
    def abnormal(self) -> bool:
        """Whether a transient child returns after this."""
        return self.reason in ("killed", "crashed")

    def __str__(self) -> str:
        if self.error is None:
            return self.reason
        return f"{self.reason}: {str(self.error) or type(self.error).__name__}"


def shortage(error: BaseException | None) -> str | None:
    """Words for `error`, if it or its cause is the system's lack of something. That may pass."""
    if error is None:
        return None
    lacking = _LACKING.get(error.errno) if isinstance(error, OSError) else None
    if isinstance(error, MemoryError):
        lacking = _LACKING[errno.ENOMEM]
    if isinstance(error, RuntimeError) and str(error) == "can't start new thread":
        lacking = "threads (see `ulimit -u`, and free memory)"
    return f"the system is out of {lacking}" if lacking else shortage(error.__cause__)


class ActorDied(Exception):
    """A call found its actor dead, or the actor died before it answered."""

    def __init__(self, name: str, exit: Exit) -> None:
        super().__init__(f"{name} ended ({exit})")
        self.exit = exit


class StartError(Exception):
    """An actor did not become ready. `__cause__` is what it raised."""


class RestartLimit(Exception):
    """A supervisor spent its restart budget. `exit` is the one that was too many."""

    def __init__(self, child: str, exit: Exit) -> None:
        super().__init__(f"{child} restarted too often (last {exit})")
        self.exit = exit
