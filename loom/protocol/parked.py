"""Calls that go on between two requests of their client. This module imports no SDK.

An upstream that asks in mid-call cannot be run again with the answer, as Loom's own tools are. So
its call is kept here, and the request that brings the answer takes it up where it was.
"""

import secrets
import threading
import time
from typing import NamedTuple

from loom.dispatch.call import Call
from loom.dispatch.channel import ANSWER_SECONDS, Questions
from loom_tools import ToolError

PARKED = "loom/parkedCall"
"""The key by which a request names the call that it takes up."""
_MOST = 1000


class Parked(NamedTuple):
    call: Call
    asked: Questions | None
    """What the client has been asked, and the next request should answer."""
    lapses: float


_calls: dict[str, Parked] = {}
"""They belong to the process, as the key that seals their tokens does."""
_lock = threading.Lock()
"""Guards the calls that wait for a stateless client's answer."""


def park(call: Call, asked: Questions | None) -> str:
    """Returns the token that takes it up. Calls that nobody came back for are cancelled."""
    token, now = secrets.token_urlsafe(), time.monotonic()
    lapsed = []
    with _lock:
        _calls[token] = Parked(call, asked, now + ANSWER_SECONDS)
        while len(_calls) > _MOST or _calls[next(iter(_calls))].lapses < now:
            lapsed.append(_calls.pop(next(iter(_calls))))
    for each in lapsed:
        each.call.reply.cancel()
    return token


def take_up(token: str) -> Parked:
    """A token works once, so a request that is sent twice runs nothing twice."""
    with _lock:
        if parked := _calls.pop(token, None):
            return parked
    said = "This question was answered already, or has lapsed. Nothing was run again."
    raise ToolError(said, "unavailable")
