"""A call that came through the SDK, and what its function says to the client meanwhile."""

import asyncio
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

import mcp_types as types
from mcp.shared.exceptions import MCPError

from loom.dispatch.call import Call
from loom.protocol.asking import LiveQuestions, RoundTripQuestions, can_ask
from loom.protocol.exchange import Exchange, Json
from loom.protocol.offering import Offering
from loom.protocol.revisions import RESTARTED
from loom.protocol.sessions import Request, caller_of, is_stateless, wants_log
from loom_supervisors import ActorDied
from loom_tools import Result
from loom_tools.api.content import valid

current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")

_BACKLOG = 100
"""Progress and log lines beyond this are dropped, so that a slow client costs no memory."""


async def perform(offering: Offering, request: Request, call: Call) -> Result | dict[str, Any]:
    """The call's Result, or the `input_required` answer if it stopped at a question.

    Notifications and the end come through one queue, so that the answer overtakes nothing.
    """
    peer = _Peer(request)
    client = request.session.client_params
    call.client = client.client_info.name if client else ""
    call.peer, call.caller = peer, caller_of(request)
    call.session = _session_of(request)
    reply = current_exchange.get().submit(offering.dispatcher, call, peer.notify)
    reply.add_done_callback(lambda _: peer.post(None))
    while notification := await peer.outbox.get():
        model = types.server_notification_adapter.validate_python(notification)
        await request.session.send_notification(model, request.request_id)
    try:
        result = reply.result()
    except ActorDied:
        raise MCPError(types.INTERNAL_ERROR, RESTARTED) from None
    return peer.questions.conclude(result)


def _session_of(request: Request) -> str:
    """Over HTTP with no session, only its connection tells a client from another of its name."""
    if not (http := request.request):
        return ""
    return str(http.headers.get("mcp-session-id") or http.client)


class _Peer:
    def __init__(self, request: Request) -> None:
        self.outbox: asyncio.Queue[Json | None] = asyncio.Queue()
        self._request = request
        self._loop = asyncio.get_running_loop()
        self.questions = (
            RoundTripQuestions(request)
            if is_stateless(request)
            else LiveQuestions(request, self._loop)
        )
        self.ask, self.can_ask = self.questions.ask, partial(can_ask, request)

    @property
    def suspended(self) -> bool:
        return self.questions.suspended

    def log(self, level: str, message: str) -> None:
        if wants_log(self._request, level):
            params = {"level": level, "data": valid(message)}
            self.notify({"method": "notifications/message", "params": params})

    def notify(self, notification: Json) -> None:
        if self.outbox.qsize() < _BACKLOG:
            self.post(notification)

    def post(self, notification: Json | None) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.outbox.put_nowait, notification)
