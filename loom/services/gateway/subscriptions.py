"""The resources of one upstream that clients follow. They outlast its sessions and its settings.

One subscription serves all clients. It is made again after a restart, and clients are then told to
read again.
"""

import threading
from collections.abc import Callable


class Subscriptions:
    def __init__(self) -> None:
        self.on_drop: Callable[[], object] = lambda: None
        """The session's, so that it stops following what nobody does."""
        self._holds: dict[object, tuple[str, str]] = {}
        self._lock = threading.Lock()
        """Guards what clients follow."""

    def hold(self, theirs: str, asked_as: str) -> Callable[[], None]:
        """Follow the upstream's URI for a client that names it `asked_as`. Returns how to stop."""
        key = object()
        with self._lock:
            self._holds[key] = theirs, asked_as

        def drop() -> None:
            with self._lock:
                self._holds.pop(key, None)
            self.on_drop()

        return drop

    def wanted(self) -> set[str]:
        with self._lock:
            return {theirs for theirs, _ in self._holds.values()}

    def names_of(self, uris: set[str]) -> set[str]:
        """What the clients that follow these URIs of the upstream call them."""
        with self._lock:
            return {asked_as for theirs, asked_as in self._holds.values() if theirs in uris}
