"""How a supervisor starts, restarts and stops one child."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, get_args

import pykka

from loom_supervisors.actor import Actor
from loom_supervisors.address import Address
from loom_supervisors.pykka_child import check_start_function

Restart = Literal["permanent", "transient", "temporary"]


@dataclass(frozen=True)
class Backoff:
    """Seconds before each restart: doubling from `first` up to `cap`."""

    first: float = 0.5
    cap: float = 30
    reset_after: float = 30
    """A child that lived this long starts again from `first`."""

    def delay(self, failures: int) -> float:
        return min(self.cap, self.first * 2.0 ** min(failures, 64))


@dataclass(frozen=True)
class ChildSpec:
    """A recipe for a child. A bad one is refused here, before anything has started."""

    id: str
    start: Callable[[], Actor | pykka.ThreadingActor]
    """Makes a new actor that has not been started: a class, say, or a `functools.partial`."""
    _: KW_ONLY
    restart: Restart = "permanent"
    """Return after any exit, after a crash or a kill only, or never."""
    shutdown: float | Literal["brutal_kill", "infinity"] | None = None
    """Seconds between asking and killing. By default 5 for a worker, no limit for a supervisor."""
    significant: bool = False
    """When this child ends and is not restarted, its supervisor ends too."""
    backoff: Backoff | None = None
    """Restart after a delay, for ever. Such restarts cost the supervisor no budget."""
    address: Address[Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not self.id:
            raise ValueError(f"A child's id must be a non-empty string, not {self.id!r}.")
        if not callable(self.start):
            raise TypeError(
                f"Child {self.id!r}: start must make an actor, not be one. "
                "Pass the class, or `lambda: MyActor(...)`."
            )
        check_start_function(self.start)
        if self.restart not in get_args(Restart):
            raise ValueError(
                f"Child {self.id!r}: restart must be one of {get_args(Restart)}, "
                f"not {self.restart!r}."
            )
        seconds = isinstance(self.shutdown, int | float) and 0 <= self.shutdown < math.inf
        if not seconds and self.shutdown not in (None, "brutal_kill", "infinity"):
            raise ValueError(
                f'Child {self.id!r}: shutdown must be seconds, "brutal_kill" or "infinity", '
                f"not {self.shutdown!r}."
            )
        if self.significant and self.restart == "permanent":
            raise ValueError(
                f"Child {self.id!r} is permanent, so it never finishes and cannot be significant. "
                'Add restart="transient".'
            )
