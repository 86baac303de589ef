"""What every transport has in common."""

from typing import Protocol

from loom.protocol.offering import Offering
from loom_supervisors import Actor

GRACE_SECONDS = 3
"""How long calls in flight may go on once a stdio server has been told to stop."""


class Transport(Protocol):
    """A transport holds what outlives the transport actor: pipes, or a listening socket.

    One that many clients can reach says `is_shared = True`.
    """

    def open(self, offering: Offering) -> None: ...

    def actor(self, offering: Offering) -> Actor:
        """A new actor to serve it. The actor finishes when the transport has drained."""

    def drain(self) -> None:
        """Take no new calls, and let those in flight finish. Safe in a signal handler."""

    def close(self) -> None: ...
