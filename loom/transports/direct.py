"""Calls to built-in and relayed tools on stdio, taken to the router without the SDK's dispatcher.

That dispatcher is a third of a small call's time. These tools ask the client nothing, and send it
nothing but progress, so they do not need it. Anything unusual is left to the SDK.
"""

from concurrent.futures import Future

from mcp_types import JSONRPCMessage, JSONRPCNotification, JSONRPCRequest, RequestId
from mcp_types.methods import validate_client_request

from loom.dispatch.call import Call
from loom.protocol.exchange import Exchange, Json
from loom.protocol.offering import Offering
from loom.protocol.revisions import META_PREFIX, REVISIONS, framed, tool_reply
from loom.transports.connection import Connection
from loom_tools import Result

_VERSION = f"{META_PREFIX}protocolVersion"


class DirectCalls:
    """The direct calls of one session. It sees every message first, on the connection's loop.

    A reply is written by the thread that has the result, which spares a hand-over.
    """

    def __init__(self, offering: Offering, connection: Connection) -> None:
        self._offering = offering
        self._connection = connection
        self._running: dict[RequestId, Exchange] = {}
        self._stateless: bool | None = None
        self._valid_envelope: Json = {}

    def take(self, message: JSONRPCMessage) -> bool:
        """Whether this message is dealt with here, so that the SDK must not see it."""
        if isinstance(message, JSONRPCNotification) and message.method == "notifications/cancelled":
            id = (message.params or {}).get("requestId")
            return isinstance(id, int | str) and self._end(id, None)
        if not isinstance(message, JSONRPCRequest):
            return False
        params = message.params or {}
        meta = params.get("_meta", {})
        if self._stateless is None:  # The first request settles the era, so the SDK must see it.
            enveloped = isinstance(meta, dict) and _VERSION in meta
            self._stateless = enveloped and message.method != "initialize"
            return False
        if message.method != "tools/call" or message.id in self._running or not self._plain(params):
            return False
        try:
            revision, client = self._sender(meta)
            exchange = Exchange(message.id, message.method, params, revision)
        except Exception:  # The SDK will say what is wrong. Here it would end the session.
            return False
        self._begin(message.id, exchange, Call(params["name"], params.get("arguments", {}), client))
        return True

    def close(self) -> None:
        """Cancel every call. After this, it answers nothing."""
        for id in list(self._running):
            self._end(id, None)

    def _plain(self, params: Json) -> bool:
        name, meta = params.get("name"), params.get("_meta", {})
        route = self._offering.dispatcher.routes.get(name) if isinstance(name, str) else None
        return (
            bool(route and (route.spec.built_in or route.spec.relayed))
            and params.keys() <= {"name", "arguments", "_meta"}
            and isinstance(params.get("arguments", {}), dict)
            and isinstance(meta, dict)
            and type(meta.get("progressToken", 0)) in (int, str)
        )

    def _sender(self, meta: Json) -> tuple[str, str]:
        """The revision and the client's name. It raises unless both are plainly in order."""
        envelope = {key: value for key, value in meta.items() if key.startswith(META_PREFIX)}
        if self._stateless:
            revision, client = envelope[_VERSION], envelope.get(f"{META_PREFIX}clientInfo")
            if envelope != self._valid_envelope:
                validate_client_request("tools/call", revision, {"name": "", "_meta": envelope})
                self._valid_envelope = envelope
        else:
            hello = self._connection.hello
            revision, client = hello["protocolVersion"], hello["clientInfo"]
        if not REVISIONS[revision].stateless == self._stateless == (_VERSION in envelope):
            raise ValueError("The request and the session are of different eras.")
        return revision, client["name"] if client else ""

    def _begin(self, id: RequestId, exchange: Exchange, call: Call) -> None:
        def notify(notification: Json) -> None:
            with self._connection.lock:
                if self._running.get(id) is exchange:
                    self._connection.send({"jsonrpc": "2.0", **notification})

        def conclude(outcome: Future[Result]) -> None:
            if self._running.get(id) is exchange:
                offering, revision = self._offering, exchange.revision
                reply = tool_reply(outcome.exception() or outcome.result(), revision)
                self._end(id, framed(reply, revision, offering.name, offering.version))

        self._running[id] = exchange
        exchange.submit(self._offering.dispatcher, call, notify).add_done_callback(conclude)

    def _end(self, id: RequestId, reply: Json | None) -> bool:
        """Send the reply, or cancel the call. Returns False if the call had already ended."""
        with self._connection.lock:
            if (exchange := self._running.pop(id, None)) and reply:
                self._connection.send({"jsonrpc": "2.0", "id": id, **reply})
        if exchange:
            exchange.end(reply)
        return exchange is not None
