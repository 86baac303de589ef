"""Why an actor ended, and the errors that carry that to others."""

from dataclasses import dataclass
from typing import Literal

Reason = Literal["normal", "shutdown", "killed", "crashed"]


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
