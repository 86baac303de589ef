"""A service's handle on the feed, and what it is told.

    follower = feed.follow(wide=True)
    if changes := follower.changes(seconds=2):
        for name, entry in changes.entries.items(): ...

A service gets the feed as `it.feed`, in its line of `SERVICES`. The first call starts the process,
even with the index off. The first answer, and the first after a restart, is the whole listing.

A follower sees the files, links and folders that search sees. A `wide` one sees every entry of
those folders but `.git`, with ignored and denied ones flagged. An ignored folder is entered only if
git tracks a file in it, and a name that is not UTF-8 counts as ignored unless git tracks it.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Literal, NamedTuple

from loom.services.feed.actor import Data, FeedActor
from loom_supervisors import ActorDied, Address

_RESTART_WAIT = 0.25
"""Seconds to wait for a feed that is down. A failing one must not hold up its followers."""
_PATIENCE = 120
"""Seconds that a request may stay unanswered, before the process is replaced."""


class Entry(NamedTuple):
    kind: Literal["file", "link", "folder", "other", "gone"]
    """`gone` is gone from view: deleted, or now under a folder that is ignored or a gap."""
    stamp: list[int] | None
    """Size, mtime and ctime in ns (all 0 for a folder), inode and mode. None if `lstat` fails."""
    ignored: bool = False
    denied: bool = False


class Changes(NamedTuple):
    whole: bool
    """Whether `entries` is the whole listing, which replaces all that was told before."""
    entries: dict[str, Entry]
    """By project-relative name. One that has not changed may be among them."""
    gaps: dict[str, Literal["full", "unreadable"]]
    """Every folder whose entries may be missing at this moment. The root is ""."""


class Follower:
    """It lasts as long as the server. One thread at a time may use it."""

    def __init__(self, address: Address[FeedActor], wide: bool) -> None:
        self.has_asked = False
        self.still_true: Callable[..., bool] | None = None
        """Says whether nothing can have changed since the latest answer. Any thread may keep it."""
        self._address = address
        self._wide = wide
        self._wants_whole = False
        self._request: tuple[FeedActor, Future[Data], float] | None = None
        self._held: Changes | None = None

    def start_again(self) -> None:
        """Have the next answer be the whole listing."""
        self._wants_whole, self._request, self._held, self.still_true = True, None, None, None

    def changes(self, seconds: float) -> Changes | None:
        """All that changed between the last answer and now.

        None if there is no project, or no answer within `seconds`. Nothing is lost by that: a late
        answer is joined to the next one.
        """
        if self.still_true and self.still_true():
            return Changes(False, {}, {})
        self.has_asked, self.still_true = True, None
        deadline = time.monotonic() + seconds
        while True:
            is_late = self._request is not None
            try:
                if not self._request:
                    actor = self._address.wait(min(_RESTART_WAIT, deadline - time.monotonic()))
                    reply = actor.call(("changes", [id(self), self._wide, self._wants_whole]))
                    self._wants_whole = False
                    self._request = actor, reply, time.monotonic()
                actor, reply, _ = self._request
                answer = reply.result(deadline - time.monotonic())
            except TimeoutError:
                if self._request and time.monotonic() - self._request[2] > _PATIENCE:
                    self._request[0].kill()
                return None
            except ActorDied:
                answer = {}
            self._request = None
            if not answer:
                if actor.alive:  # There is no project.
                    return None
                continue
            # Taken out, because the feed's actor keeps its latest reply until its next message.
            entries = {name: Entry(*entry) for name, entry in answer.pop("entries").items()}
            if self._held and not answer["whole"]:
                answer["whole"], entries = self._held.whole, self._held.entries | entries
            if answer["whole"]:
                entries = {name: entry for name, entry in entries.items() if entry.kind != "gone"}
            changes = Changes(answer["whole"], entries, answer["gaps"])
            self._held = changes if is_late else None
            if not is_late:
                self.still_true = answer.get("still_true")
                return changes
