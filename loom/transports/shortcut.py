"""Calls to built-in and relayed tools on stdio, taken to the router without the SDK's dispatcher.

The dispatcher is a third of a small call's time. The SDK still decides what a session is: a call
comes this way only once the SDK has served one with the same envelope, and its answer gets the
same frame. Anything unusual is left to the SDK.
"""

import time
from concurrent.futures import Future
from typing import Any

from mcp.shared.exceptions import MCPError
from mcp_types import JSONRPCMessage, JSONRPCNotification, JSONRPCRequest, RequestId
from opentelemetry import propagate, trace

from loom.dispatch.call import Call
from loom.protocol.offering import Offering
from loom.protocol.tools import answer
from loom.telemetry.observe import record_operation
from loom.transports.connection import Connection
from loom.version import __version__
from loom_tools import Result, ToolError

_ENVELOPE = "io.modelcontextprotocol/"
_PLAIN = {"name", "arguments", "_meta"}

_tracer = trace.get_tracer("loom", __version__)


class Shortcut:
    """Sees every message of one session, on the connection's loop.

    An answer is written by the thread that has it, which spares a hand-over.
    """

    def __init__(self, offering: Offering, connection: Connection) -> None:
        self._offering = offering
        self._connection = connection
        self._replies: dict[RequestId, Future[Result]] = {}
        self._watched: JSONRPCRequest | None = None
        """The request whose answer, from the SDK, has something to teach."""
        self._client = self._protocol = ""
        self._envelope: dict[str, Any] | None = None
        self._frame: dict[str, Any] = {}

    def take(self, message: JSONRPCMessage) -> bool:
        """Whether this message is dealt with, so that the SDK must not see it."""
        if isinstance(message, JSONRPCNotification) and message.method == "notifications/cancelled":
            id = (message.params or {}).get("requestId")
            with self._connection.lock:
                reply = self._replies.pop(id, None) if isinstance(id, int | str) else None
            return reply is not None and (reply.cancel() or True)
        if not (isinstance(message, JSONRPCRequest) and message.params):
            return False
        if message.method == "tools/call" and _envelope(message) == self._envelope is not None:
            return self._eligible(message.id, message.params) and self._begin(message)
        if message.method in ("initialize", "tools/call"):
            self._watched = message
        return False

    def learn(self, sent: dict[str, Any]) -> None:
        request, result = self._watched, sent.get("result")
        if not (request and request.params and result and sent["id"] == request.id):
            return
        self._watched = None
        if request.method == "initialize":
            self._client = request.params["clientInfo"]["name"]
            self._protocol = result["protocolVersion"]
        elif "content" in result and (envelope := _envelope(request)) is not None:
            self._envelope = envelope
            self._frame = {key: result[key] for key in ("resultType", "_meta") if key in result}
            if "resultType" in result:
                self._client = (envelope.get(f"{_ENVELOPE}clientInfo") or {}).get("name", "")
                self._protocol = envelope[f"{_ENVELOPE}protocolVersion"]

    def close(self) -> None:
        """After this, it answers nothing."""
        with self._connection.lock:
            replies, self._replies = self._replies, {}
        for reply in replies.values():
            reply.cancel()

    def _eligible(self, id: RequestId, params: dict[str, Any]) -> bool:
        """These tools ask the client nothing, and send it nothing but progress."""
        name = params.get("name")
        route = self._offering.dispatcher.routes.get(name) if isinstance(name, str) else None
        return (
            bool(route and (route.spec.built_in or route.spec.relayed))
            and params.keys() <= _PLAIN
            and isinstance(params.get("arguments", {}), dict)
            and type(params.get("_meta", {}).get("progressToken", 0)) in (int, str)
            and id not in self._replies
        )

    def _begin(self, request: JSONRPCRequest) -> bool:
        began, id, params = time.perf_counter(), request.id, request.params or {}
        name, meta = params["name"], params.get("_meta", {})
        attributes = {
            "mcp.method.name": "tools/call",
            "mcp.protocol.version": self._protocol,
            "jsonrpc.request.id": str(id),
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
        }
        carrier = {key: value for key, value in meta.items() if isinstance(value, str)}
        parent = propagate.extract(carrier) if "traceparent" in carrier else None
        try:
            span = _tracer.start_span(
                f"tools/call {name}", parent, trace.SpanKind.SERVER, attributes
            )
        except Exception:  # A sampler's, which here would end the session.
            return False

        def progress(done: float, total: float | None, message: str | None) -> None:
            fields = {"progress": done, "total": total, "message": message}
            fields = {key: value for key, value in fields.items() if value is not None}
            fields["progressToken"] = meta["progressToken"]
            said = {"jsonrpc": "2.0", "method": "notifications/progress", "params": fields}
            with self._connection.lock:
                if not call.reply.done():
                    self._connection.send(said)

        def conclude(reply: Future[Result]) -> None:
            with self._connection.lock:
                error = self._answer(id, reply)
            if error:
                span.set_attribute("error.type", error)
                span.set_status(trace.StatusCode.ERROR)
            span.end()
            record_operation("tools/call", self._protocol, time.perf_counter() - began, error)

        call = Call(
            name,
            params.get("arguments", {}),
            self._client,
            self._protocol,
            on_progress=progress if "progressToken" in meta else None,
            trace=trace.set_span_in_context(span, parent),
        )
        try:
            reply = self._replies[id] = self._offering.dispatcher.submit(call)
        except ToolError:  # The server is stopping, which the SDK's handler will say.
            span.end()
            return False
        reply.add_done_callback(conclude)
        return True

    def _answer(self, id: RequestId, reply: Future[Result]) -> str | None:
        """Send it, unless the request was cancelled. Returns the failure's type, if any."""
        if self._replies.get(id) is not reply:
            return "cancelled"
        del self._replies[id]
        try:
            result = answer(reply.exception() or reply.result(), self._protocol)
        except MCPError as refusal:
            error = refusal.error.model_dump(exclude_none=True)
            self._connection.send({"jsonrpc": "2.0", "id": id, "error": error})
            return str(refusal.error.code)
        self._connection.send({"jsonrpc": "2.0", "id": id, "result": result | self._frame})
        return "tool_error" if result["isError"] else None


def _envelope(request: JSONRPCRequest) -> dict[str, Any] | None:
    meta = (request.params or {}).get("_meta", {})
    if not isinstance(meta, dict):
        return None
    return {key: value for key, value in meta.items() if key.startswith(_ENVELOPE)}
