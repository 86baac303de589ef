"""One request's way through the router, and what its function says to the client meanwhile."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp.shared.exceptions import MCPError

from loom.dispatch.call import Call
from loom.protocol.asking import LiveQuestions, RoundTripQuestions, can_ask
from loom.protocol.offering import Offering
from loom.protocol.sessions import Request, is_stateless, wants_log
from loom_supervisors import ActorDied
from loom_tools import Result
from loom_tools.api.content import valid

RESTARTED = "Loom restarted during this call. It may have done part of its work."

_BACKLOG = 100
"""Progress and log lines beyond this are dropped, so that a slow client costs no memory."""


async def perform(offering: Offering, request: Request, call: Call) -> Result | dict[str, Any]:
    """The call's Result, or the `input_required` answer if it stopped at a question.

    Notifications and the end come through one queue, so that the answer overtakes nothing.
    """
    peer = _Peer(request)
    client = request.session.client_params
    call.client = client.client_info.name if client else ""
    call.protocol, call.peer = request.protocol_version, peer
    call.on_progress = peer.progress if "progress_token" in (request.meta or {}) else None
    reply = offering.dispatcher.submit(call)
    reply.add_done_callback(lambda _: peer.post(None))
    try:
        while event := await peer.events.get():
            await event()
    finally:
        reply.cancel()
    try:
        result = reply.result()
    except ActorDied:
        raise MCPError(types.INTERNAL_ERROR, RESTARTED) from None
    return peer.questions.conclude(result)


class _Peer:
    def __init__(self, request: Request) -> None:
        self.events: asyncio.Queue[Callable[[], Any] | None] = asyncio.Queue()
        self._request = request
        self._loop = asyncio.get_running_loop()
        self.questions = (
            RoundTripQuestions(request)
            if is_stateless(request)
            else LiveQuestions(request, self._loop)
        )

    @property
    def suspended(self) -> bool:
        return self.questions.suspended

    def can_ask(self, method: str) -> bool:
        return can_ask(self._request, method)

    def ask(self, call: Call, questions: list[list[Any]]) -> list[dict[str, Any]]:
        return self.questions.ask(call, questions)

    def progress(self, done: float, total: float | None, message: str | None) -> None:
        if self.events.qsize() < _BACKLOG:
            self.post(lambda: self._request.session.report_progress(done, total, message))

    def log(self, level: str, message: str) -> None:
        request = self._request
        if wants_log(request, level) and self.events.qsize() < _BACKLOG:
            line = types.LoggingMessageNotification.model_validate(
                {"params": {"level": level, "data": valid(message)}}
            )
            self.post(lambda: request.session.send_notification(line, request.request_id))

    def post(self, event: Callable[[], Any] | None) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.events.put_nowait, event)
