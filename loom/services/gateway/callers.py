"""Whose call an upstream's question or log line belongs to.

A question of the handshake revisions does not name its call. It does come on that call's stream
over Streamable HTTP. Otherwise it may belong to any call in flight, and is passed on only if all of
those are one client's.

A call that was cancelled in the last minute counts as in flight, as does one that ended in it if
the upstream has ever asked between calls. On HTTP, each stateless request counts as a client. A
tool that has been seen to ask first waits for other clients' calls, for up to half of its time. A
log line sent between calls goes only to a session that has had the upstream to itself.

A question that an upstream asks late, after its call has ended, may therefore be taken for that of
the call then in flight.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from loom.dispatch.channel import ONLY_CLIENT
from loom.services.gateway.link import Job

current_job: ContextVar[Job | None] = ContextVar("current_job", default=None)
"""The job on whose stream a message came, where the transport has a stream for each."""

_ABANDONED_SECONDS = 60
"""How long an upstream is taken to go on with a cancelled call, whose end it never reports.

One that has asked between calls is taken to go on with every call for as long."""
_SEVERAL = object()


class Callers:
    """The calls of one session with an upstream. It lives on that session's loop."""

    def __init__(self) -> None:
        self._jobs: dict[Job, None] = {}
        self._abandoned: dict[object, float] = {}
        self._ended = asyncio.Event()
        self._only: object = ONLY_CLIENT
        self._used = False
        self._asks_late = False

    @property
    def only_client(self) -> object | None:
        """Who may hear what belongs to no call: a client that has had the upstream to itself."""
        return None if self._only is _SEVERAL else self._only

    @contextmanager
    def during(self, job: Job) -> Iterator[None]:
        if job.client is not None:
            alone = not self._used or self._only == job.client
            self._only, self._used = job.client if alone else _SEVERAL, True
        current_job.set(job)
        self._jobs[job] = None
        try:
            yield
        except asyncio.CancelledError:
            self._abandon(job)
            raise
        finally:
            if self._asks_late:
                self._abandon(job)
            del self._jobs[job]
            self._ended.set()
            self._ended = asyncio.Event()

    def suspects(self) -> list[Job]:
        """The calls that the message being handled may belong to, newest first."""
        if job := current_job.get():
            return [job] if job in self._jobs else []
        return list(reversed(self._jobs))

    def note_question(self) -> None:
        """A question between calls shows that the upstream's may outlast the call they are for."""
        if not (self._jobs or current_job.get() or self._still_abandoned()):
            self._asks_late = True

    def is_one_client(self, suspects: list[Job]) -> bool:
        abandoned = () if current_job.get() else self._still_abandoned()
        return len({*(job.client for job in suspects), *abandoned}) == 1

    async def wait_for_others(self, job: Job) -> None:
        """Let other clients' calls end first, for at most half of this one's time."""
        with suppress(TimeoutError):
            async with asyncio.timeout((job.call.deadline - time.monotonic()) / 2):
                while any(each.client != job.client for each in self._jobs):
                    await self._ended.wait()

    def _abandon(self, job: Job) -> None:
        self._abandoned = self._still_abandoned()
        self._abandoned[job.client] = time.monotonic() + _ABANDONED_SECONDS

    def _still_abandoned(self) -> dict[object, float]:
        now = time.monotonic()
        return {client: until for client, until in self._abandoned.items() if until > now}
