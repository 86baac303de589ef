"""The messages on stdio that Loom answers without the SDK. Anything unusual is left to the SDK.

Importing the SDK takes longer than a whole start, so the handshake and the first lists are answered
here until it is needed. Its dispatcher is a third of a small call's time, so calls to built-in and
relayed tools always are. A call that comes to a question, an upstream's or whether to lift a
refusal, is handed to the SDK with its request, for the question to be put there.

The SDK is given the saved handshake when it is imported. If the installation has been removed by
then, that request fails and the rest go on. A call that skips the SDK is answered by its worker's
thread, straight to the pipe.
"""

import json
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial

from loom.dispatch.call import Call
from loom.dispatch.channel import LOG_LEVELS, ONLY_CLIENT, Channel, Questions
from loom.dispatch.consent import Refusal
from loom.jsonrpc import Request, RequestId
from loom.protocol.exchange import REPLAYED, Exchange, Json
from loom.protocol.offering import HELD, Offering, framed, plain_result
from loom.protocol.parked import PARKED, park
from loom.protocol.revisions import META_PREFIX, REVISIONS, tool_reply
from loom.protocol.shapes import ENVELOPE, fits
from loom.services.gateway.offers import Notice
from loom.transports.connection import Connection, Message
from loom_tools import Result

_VERSION = f"{META_PREFIX}protocolVersion"
_TOOLS_CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}


class DirectCalls:
    """The direct calls of one session. It sees every message first, on the connection's loop.

    A reply is written by the thread that has the result, which spares a hand-over.
    """

    def __init__(self, offering: Offering, connection: Connection) -> None:
        self._offering = offering
        self._connection = connection
        self._running: dict[RequestId, Exchange] = {}
        self._stateless: bool | None = None
        self._listening = ExitStack()
        self._log_level = "info"
        self.opening: list[Message] = []
        """The request that tells a late SDK session its era and client, once one is known."""

    def take(self, message: Message, *, before_sdk: bool) -> bool:
        """Whether this message is dealt with here, so that the SDK must not see it."""
        if not isinstance(message, Request):
            return False
        id, method, params = message.id, message.method, message.params or {}
        meta = params.get("_meta", {})
        if id is None and method == "notifications/cancelled":
            return isinstance(id := params.get("requestId"), int | str) and self._end(id, None)
        # The SDK gets these two as well, but a direct call that follows would overtake it.
        if method == "logging/setLevel" and params.get("level") in LOG_LEVELS:
            self._log_level = params["level"]
        elif method == "notifications/roots/list_changed":
            self._offering.relayed.roots_version += 1
        if id is not None and self._stateless is None:  # The first request settles the era.
            enveloped = isinstance(meta, dict) and _VERSION in meta
            self._stateless = enveloped and method != "initialize"
            if not before_sdk:
                return False
            if self._stateless:
                self.opening = [message._replace(id=REPLAYED, method="server/discover")]
        try:
            revision, client = self._sender(meta, params if method == "initialize" else None)
            if id in self._running:
                return False
            if id is None or method != "tools/call":
                return before_sdk and self._answer(message, revision)
            if not self._plain(params):
                return False
            exchange = Exchange(id, method, params, revision)
        except Exception:  # The SDK will say what is wrong. Here it would end the session.
            return False
        call = Call(params["name"], params.get("arguments", {}), client)
        self._begin(id, message, exchange, call)
        return True

    def close(self) -> None:
        """Cancel every call. After this, it answers nothing."""
        self._listening.close()
        for id in list(self._running):
            self._end(id, None)

    def _answer(self, message: Request, revision: str) -> bool:
        """Deal with a message that runs no tool. It raises if the answer is not plain JSON."""
        method, params, connection = message.method, message.params or {}, self._connection
        if message.id is None:
            if method != "notifications/initialized" or params:
                return False
            self._listening.close()
            announce = partial(connection.soon, partial(connection.send, _TOOLS_CHANGED))
            self._listening.callback(self._offering.dispatcher.on_change(announce))
            self._listening.callback(self._offering.relayed.on_notice(self._pass_on))
            Exchange(None, method, params, revision).end({"result": {}})
            return True
        shape = REVISIONS[revision].plain_requests.get(method)
        if shape is None or not fits(shape, params):
            return False
        if (result := plain_result(method, revision, self._offering)) is None:
            return False
        reply = {"result": result}
        json.dumps(reply, allow_nan=False)  # A user's tool may have a default such as infinity.
        if method == "initialize":
            self.opening = [message._replace(id=REPLAYED)]
        self._running[message.id] = Exchange(message.id, method, params, revision)
        return self._end(message.id, reply)

    def _pass_on(self, notice: Notice) -> None:
        if notice.is_for(ONLY_CLIENT, self._log_level):
            self._connection.send({"jsonrpc": "2.0", **notice.message})

    def _plain(self, params: Json) -> bool:
        name, meta = params.get("name"), params.get("_meta", {})
        route = self._offering.dispatcher.routes.get(name) if isinstance(name, str) else None
        return (
            bool(route and (route.spec.built_in or route.spec.relayed))
            and params.keys() <= {"name", "arguments", "_meta"}
            and isinstance(params.get("arguments", {}), dict)
            and isinstance(meta, dict)
            and not meta.keys() & {HELD, PARKED}
            and type(meta.get("progressToken", 0)) in (int, str)
        )

    def _sender(self, meta: Json, hello: Json | None) -> tuple[str, str]:
        """The revision and the client's name. It raises unless both are plainly in order."""
        envelope = {key: value for key, value in meta.items() if key.startswith(META_PREFIX)}
        if self._stateless:
            revision, client = envelope[_VERSION], envelope.get(f"{META_PREFIX}clientInfo")
            if not fits(ENVELOPE, envelope):
                raise ValueError("The request's envelope is unusual.")
        else:
            hello = hello or self._connection.hello
            revision, client = hello["protocolVersion"], hello["clientInfo"]
        if not REVISIONS[revision].stateless == self._stateless == (_VERSION in envelope):
            raise ValueError("The request and the session are of different eras.")
        return revision, client["name"] if client else ""

    def _begin(self, id: RequestId, request: Request, exchange: Exchange, call: Call) -> None:
        consent = self._offering.dispatcher.consent

        def notify(notification: Json) -> None:
            with self._connection.lock:
                if self._running.get(id) is exchange:
                    self._connection.send({"jsonrpc": "2.0", **notification})

        def conclude(outcome: Future[Result]) -> None:
            if self._running.get(id) is exchange:
                result = outcome.exception() or outcome.result()
                if (
                    isinstance(result, Result)
                    and consent.should_ask(result)
                    and self._asks(request)
                ):
                    refusal = Refusal(call, result)
                    self._connection.soon(partial(self._hand_over, id, request, refusal))
                else:
                    self._end(id, tool_reply(result, exchange.revision, call.budget, call.output))

        self._running[id] = exchange
        dispatcher = self._offering.dispatcher
        if (route := dispatcher.routes.get(call.tool)) and route.spec.relayed:
            self._begin_relayed(id, request, exchange, call, conclude)
        else:
            exchange.submit(dispatcher, call, notify).add_done_callback(conclude)

    def _begin_relayed(
        self,
        id: RequestId,
        request: Request,
        exchange: Exchange,
        call: Call,
        conclude: Callable[[Future[Result]], None],
    ) -> None:
        """An upstream may log, which is sent from here, or ask, which the SDK takes over."""
        connection, handed_over = self._connection, False
        meta = (request.params or {}).get("_meta", {})
        level = meta.get(f"{META_PREFIX}logLevel") if self._stateless else self._log_level
        call.channel = channel = Channel(ONLY_CLIENT, self._capabilities(request), level)

        def deliver() -> None:
            nonlocal handed_over
            with connection.lock:
                while self._running.get(id) is exchange and channel.unsent:
                    if isinstance(item := channel.unsent[0], Questions):
                        handed_over = True
                        del self._running[id]
                        connection.soon(hand_over)
                    else:
                        channel.unsent.popleft()
                        connection.send({"jsonrpc": "2.0", **item})

        def hand_over() -> None:
            exchange.end({"result": {}})
            self._send_again(request, {PARKED: park(call, None)})

        def close(_: object) -> None:
            if not handed_over:
                channel.close()

        channel.wake = deliver
        reply = exchange.submit(self._offering.dispatcher, call, channel.notify)
        reply.add_done_callback(conclude)
        reply.add_done_callback(close)

    def _capabilities(self, request: Request) -> Json:
        meta = (request.params or {}).get("_meta", {})
        declared = meta.get(f"{META_PREFIX}clientCapabilities")
        return declared or self._connection.hello.get("capabilities") or {}

    def _asks(self, request: Request) -> bool:
        """Whether the client says that it can put a question to its user."""
        return "elicitation" in self._capabilities(request)

    def _hand_over(self, id: RequestId, request: Request, refusal: Refusal) -> None:
        """On the loop. The token keeps the SDK's handler from running the call again."""
        if exchange := self._running.pop(id, None):
            exchange.end({"result": {"isError": bool(refusal.result.error)}})
            self._send_again(request, {HELD: self._offering.dispatcher.consent.hold(refusal)})

    def _send_again(self, request: Request, token: Json) -> None:
        params = request.params or {}
        meta = {**params.get("_meta", {}), **token}
        self._connection.inbox.put_nowait(request._replace(params={**params, "_meta": meta}))

    def _end(self, id: RequestId, reply: Json | None) -> bool:
        """Send the reply, or cancel the call. Returns False if the call had already ended."""
        with self._connection.lock:
            if (exchange := self._running.pop(id, None)) and reply:
                reply = framed(reply, exchange.revision, self._offering)
                self._connection.send({"jsonrpc": "2.0", "id": id, **reply})
        if exchange:
            exchange.end(reply)
        return exchange is not None
