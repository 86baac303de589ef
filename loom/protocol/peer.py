"""A call that came through the SDK, and what its function says to the client meanwhile."""

import asyncio
import json
from contextlib import suppress
from contextvars import ContextVar
from functools import partial

import mcp_types as types
from mcp.shared.exceptions import MCPError
from mcp_types.methods import INPUT_REQUIRED_METHODS

from loom.dispatch.call import Call
from loom.dispatch.channel import Channel, Questions
from loom.protocol.asking import (
    LiveQuestions,
    RoundTripQuestions,
    ask_for_upstream,
    can_ask,
    declared_by,
    take_answers,
)
from loom.protocol.exchange import Exchange, Json
from loom.protocol.offering import Offering
from loom.protocol.parked import PARKED, park, take_up
from loom.protocol.revisions import RESTARTED
from loom.protocol.sessions import Request, caller_of, client_of, is_stateless, log_level
from loom_supervisors import ActorDied
from loom_tools import Result
from loom_tools.api.content import valid

current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")


async def perform(offering: Offering, request: Request, call: Call) -> tuple[Result | Json, Call]:
    """The call's Result, or the `input_required` answer if it stopped at a question.

    It also gives the call that ran, which is an earlier one if the request takes that up.
    """
    if token := _token_in(request):
        call, asked, _ = take_up(str(token))
        if asked and not take_answers(request, asked):
            return _input_required(call, asked), call
    else:
        _begin(offering, request, call)
    assert call.channel
    try:
        if asked := await _carry(request, call, call.channel):
            return _input_required(call, asked), call
    except BaseException:
        call.reply.cancel()
        call.channel.close()
        raise
    call.channel.close()
    try:
        result = call.reply.result()
    except ActorDied:
        raise MCPError(types.INTERNAL_ERROR, RESTARTED) from None
    return call.peer.questions.conclude(result) if isinstance(call.peer, _Peer) else result, call


def _token_in(request: Request) -> object:
    """A stateless client brings it sealed. The stdio transport adds it to what it hands over."""
    if request.method not in INPUT_REQUIRED_METHODS:
        return None
    params = request.params or {}
    handed_over = not request.request and (params.get("_meta") or {}).get(PARKED)
    return handed_over or json.loads(params.get("requestState") or "{}").get(PARKED)


def _begin(offering: Offering, request: Request, call: Call) -> None:
    channel = Channel(client_of(request), declared_by(request), log_level(request))
    client = request.session.client_params
    call.client = client.client_info.name if client else ""
    call.peer, call.channel, call.caller = _Peer(request, channel), channel, caller_of(request)
    call.session = _session_of(request)
    current_exchange.get().submit(offering.dispatcher, call, channel.notify)


async def _carry(request: Request, call: Call, channel: Channel) -> Questions | None:
    """Send what the call says until it ends, or asks what only a new request can answer."""
    loop, stirred = asyncio.get_running_loop(), asyncio.Event()

    def wake(*_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(stirred.set)

    channel.wake = wake
    call.reply.add_done_callback(wake)
    while True:
        stirred.clear()
        ended = call.reply.done()  # Read first, so that the answer overtakes nothing.
        while channel.unsent:
            if not isinstance(item := channel.unsent.popleft(), Questions):
                await _send(request, item)
            elif item.answers.done():
                continue
            elif is_stateless(request):
                return item
            else:
                ask_for_upstream(request, item)
        if ended:
            return None
        await stirred.wait()


async def _send(request: Request, notification: Json) -> None:
    if notification["method"] == "notifications/progress":  # Each request has its own token.
        token = ((request.params or {}).get("_meta") or {}).get("progressToken")
        if token is None:
            return
        notification["params"]["progressToken"] = token
    model = types.server_notification_adapter.validate_python(notification)
    await request.session.send_notification(model, request.request_id)


def _input_required(call: Call, asked: Questions) -> Json:
    state = json.dumps({PARKED: park(call, asked)})
    return {"resultType": "input_required", "inputRequests": asked.requests, "requestState": state}


def _session_of(request: Request) -> str:
    """Over HTTP with no session, only its connection tells a client from another of its name."""
    if not (http := request.request):
        return ""
    return str(http.headers.get("mcp-session-id") or http.client)


class _Peer:
    def __init__(self, request: Request, channel: Channel) -> None:
        self._channel = channel
        self.questions = (
            RoundTripQuestions(request)
            if is_stateless(request)
            else LiveQuestions(request, asyncio.get_running_loop())
        )
        self.ask, self.can_ask = self.questions.ask, partial(can_ask, request)

    @property
    def suspended(self) -> bool:
        return self.questions.suspended

    def log(self, level: str, message: str) -> None:
        self._channel.log({"level": level, "data": valid(message)})
