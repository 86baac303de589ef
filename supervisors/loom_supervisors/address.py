"""A name that stays good while the actors behind it come and go."""

import threading
from typing import Any, Generic, TypeVar

import pykka

from loom_supervisors.actor import Actor

A = TypeVar("A", bound=Actor | pykka.ActorRef[Any])


class Address(Generic[A]):
    """An address of a child. Give it to a ChildSpec, and it points at each new instance.

    For a plain pykka actor, it gives the `ActorRef`.
    """

    def __init__(self) -> None:
        self._actor: Actor | None = None
        self._changed = threading.Condition()
        """Guards which actor is at this address."""

    @property
    def current(self) -> A | None:
        """The living actor, if there is one at this moment."""
        actor = self._actor
        return actor._actor_handle() if actor is not None and actor.alive else None

    def wait(self, timeout: float = 5) -> A:
        """The living actor, waiting through a restart. Raises TimeoutError if none comes."""
        with self._changed:
            actor = self._changed.wait_for(lambda: self.current, timeout)
        if actor is None:
            raise TimeoutError(f"No actor came to this address within {timeout} s.")
        return actor

    def bind(self, actor: Actor) -> None:
        """Point here at `actor`. A dead one is ignored: its successor may be here already."""
        with self._changed:
            if actor.exit is None:
                self._actor = actor
                self._changed.notify_all()
