"""A request's span, progress and cancellation, on any transport. This module imports no SDK."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any

from opentelemetry import propagate, trace

from loom.dispatch.call import Call
from loom.dispatch.dispatcher import Dispatcher
from loom.telemetry.observe import CALLER, record_operation, tracer
from loom_tools import Result

Json = dict[str, Any]

REPLAYED = "loom-replayed-handshake"
"""The id of a request that was answered already, and is repeated to set up a new session."""
_METHOD_NOT_FOUND = -32601


class Exchange:
    """One message from a client, from its arrival to its reply. A notification has no `id`."""

    def __init__(
        self, id: int | str | None, method: str, params: Mapping[str, Any], revision: str
    ) -> None:
        self._id, self._method, self.revision = id, method, revision
        self._began = time.perf_counter()
        self._meta = meta if isinstance(meta := params.get("_meta"), dict) else {}
        self._outcome: Future[Result] | None = None
        name, attributes = method, {"mcp.method.name": method, "mcp.protocol.version": revision}
        if id is not None:
            attributes["jsonrpc.request.id"] = str(id)
        if isinstance(target := params.get("name"), str):
            name = f"{method} {target}"
            if method == "tools/call":
                attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": target}
            elif method == "prompts/get":
                attributes["gen_ai.prompt.name"] = target
        carrier = {key: value for key, value in self._meta.items() if isinstance(value, str)}
        parent = propagate.extract(carrier) if "traceparent" in carrier else None
        self._span = tracer.start_span(name, parent, trace.SpanKind.SERVER, attributes)
        self._trace = trace.set_span_in_context(self._span, parent)

    def identify(self, caller: str) -> None:
        self._span.set_attribute(CALLER, caller)

    def submit(
        self, dispatcher: Dispatcher, call: Call, notify: Callable[[Json], None]
    ) -> Future[Result]:
        """Start the request's call. `notify` sends the client a notification, from any thread."""

        def report(done: float, total: float | None, message: str | None) -> None:
            fields = {"progressToken": token, "progress": done, "total": total, "message": message}
            params = {key: value for key, value in fields.items() if value is not None}
            if not call.reply.done():
                notify({"method": "notifications/progress", "params": params})

        if (token := self._meta.get("progressToken")) is not None:
            call.on_progress = report
        call.protocol, call.trace = self.revision, self._trace
        self._outcome = dispatcher.submit(call)
        return self._outcome

    def end(self, reply: Json | None) -> None:
        """Record the reply. None means that the request was cancelled, and cancels its call."""
        method, failure, description = self._method, None, None
        if reply is None:
            failure = "cancelled"
            if self._outcome:
                self._outcome.cancel()
        elif error := reply.get("error"):
            failure, description = str(error["code"]), error["message"]
            self._span.set_attribute("rpc.response.status_code", failure)
            if error["code"] == _METHOD_NOT_FOUND:
                method = "_OTHER"  # Or a client could make a time series of every name.
        elif reply["result"].get("isError"):
            failure = "tool_error"
        if failure:
            self._span.set_attribute("error.type", failure)
            self._span.set_status(trace.StatusCode.ERROR, description)
        self._span.end()
        if self._id is not None:
            record_operation(method, self.revision, time.perf_counter() - self._began, failure)
