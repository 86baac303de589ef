"""What is recorded of each call and restart: a span, an event, a log line and running figures.

The span `execute_tool NAME` holds `gen_ai.tool.name`, the worker's `process.pid`, `error.type`, and
a `worker.restart` event if the call cost its worker. `chat MODEL` holds token counts. The two
histograms are by tool or method, and by error. Restarts are counted by tool.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

from opentelemetry import context, metrics, trace

from loom import telemetry
from loom.telemetry import log
from loom.version import __version__
from loom_tools import Caller

CALLER = "enduser.id"
"""The attribute of a span that names its caller."""

tracer = trace.get_tracer("loom", __version__)
_meter = metrics.get_meter("loom", __version__)
_BUCKETS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300]
_executions, _operations = (
    _meter.create_histogram(name, "s", explicit_bucket_boundaries_advisory=_BUCKETS)
    for name in ("gen_ai.execute_tool.duration", "mcp.server.operation.duration")
)
_restarts = _meter.create_counter("loom.worker.restarts", "{restart}")


class Call(Protocol):
    """The part of the router's call that is recorded."""

    client: str
    caller: Caller | None
    pid: int | None
    trace: context.Context


class Observer:
    """An observer records one tool's calls. It outlives that tool's workers and supervisor."""

    def __init__(self, tool: str) -> None:
        self._tool = tool
        self._lock = threading.Lock()
        """Guards the figures. No handler runs under it."""
        self._counts = {"calls": 0, "errors": 0, "worker_restarts": 0}
        self._latencies: deque[float] = deque(maxlen=512)
        self._calls: deque[tuple[float, float, str | None, str]] = deque(maxlen=100)
        self._restarts: deque[tuple[float, str]] = deque(maxlen=20)

    def begin(self, call: Call) -> Callable[[str | None], None]:
        """Open the call's span. The function returned closes it, given the error's kind if any."""
        began = time.perf_counter()
        attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": self._tool}
        span = tracer.start_span(f"execute_tool {self._tool}", call.trace, attributes=attributes)
        call.trace = trace.set_span_in_context(span, call.trace)
        if call.caller:
            span.set_attribute(CALLER, call.caller.name)

        def end(error: str | None) -> None:
            duration = (time.perf_counter() - began) * 1000
            if call.pid:
                span.set_attribute("process.pid", call.pid)
            if error:
                span.set_attribute("error.type", error)
                span.set_status(trace.StatusCode.ERROR)
            span.end()
            _executions.record(duration / 1000, attributes | _failure(error), call.trace)
            self.count(duration, error)
            with self._lock:
                self._calls.append((time.time(), duration, error, call.client))
            log.info("%s: %s in %.1f ms", self._tool, error or "ok", duration)
            about = {"tool_name": self._tool, "ok": not error, "error": error}
            if call.caller:
                about["caller"] = call.caller.name
            telemetry.emit(
                "tool.execute", {"duration_ms": duration}, about | {"client": call.client}
            )

        return end

    def count(self, duration_ms: float, error: str | None) -> None:
        with self._lock:
            self._counts["calls"] += 1
            self._counts["errors"] += bool(error)
            self._latencies.append(duration_ms)

    def restarted(self, reason: str, call: Call | None = None) -> None:
        """Record a worker's restart. `call` is the one that it was running."""
        with self._lock:
            self._counts["worker_restarts"] += 1
            self._restarts.append((time.time(), reason.partition("\n")[0]))
        attributes = {"gen_ai.tool.name": self._tool}
        _restarts.add(1, attributes)
        # The reason stays out, because an exception's text may quote arguments.
        span = trace.get_current_span(call.trace) if call else trace.INVALID_SPAN
        if span.is_recording():
            span.add_event("worker.restart", attributes)
        log.warning("A worker of %s is replaced: %s", self._tool, reason)
        telemetry.emit("worker.restart", {"count": 1}, {"tool_name": self._tool, "reason": reason})

    def figures(self) -> dict[str, Any]:
        """The tool's counts, and its latencies over the last 512 calls."""
        with self._lock:
            figures: dict[str, Any] = dict(self._counts)
            latencies = sorted(self._latencies)
        if latencies:
            for name, share in ("p50_ms", 0.5), ("p99_ms", 0.99):
                figures[name] = round(latencies[int(share * len(latencies))], 2)
        if self._restarts:
            figures["last_restart"] = self._restarts[-1][1]
        return figures

    def recent(self) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """The tool's latest calls and restarts. `ts` is in epoch seconds."""
        with self._lock:
            calls, restarts = list(self._calls), list(self._restarts)
        fields = "ts", "duration_ms", "error", "client"
        return (
            [{"tool": self._tool, **dict(zip(fields, call, strict=True))} for call in calls],
            [{"tool": self._tool, "ts": ts, "reason": reason} for ts, reason in restarts],
        )


def pooled_figures(observers: list[Observer]) -> dict[str, Any]:
    """The figures of the tools of one pool taken together, and under `tools`, each one's own."""
    whole = Observer("")
    whole._latencies = deque()
    restarts: list[tuple[float, str]] = []
    for each in observers:
        with each._lock:
            whole._counts = {key: n + each._counts[key] for key, n in whole._counts.items()}
            whole._latencies += each._latencies
            restarts += each._restarts
    whole._restarts += sorted(restarts)
    return whole.figures() | {"tools": [{"id": each._tool, **each.figures()} for each in observers]}


def record_request(call: Call, name: str, began_ns: int, attributes: dict[str, Any]) -> None:
    """A span for a request that a tool has just finished making to another service."""
    span = tracer.start_span(
        name, call.trace, trace.SpanKind.CLIENT, attributes, start_time=began_ns
    )
    if "error.type" in attributes:
        span.set_status(trace.StatusCode.ERROR)
    span.end()


def record_operation(method: str, revision: str, seconds: float, error: str | None) -> None:
    """One MCP request, from its arrival to its answer."""
    attributes = {"mcp.method.name": method, "mcp.protocol.version": revision}
    _operations.record(seconds, attributes | _failure(error))


def _failure(error: str | None) -> dict[str, str]:
    return {"error.type": error} if error else {}
