"""A finished span as JSON data, on its way from a worker process to the server's exporters.

Each is sent as it ends, so that it survives a crash of its tool.
"""

from typing import Any

from opentelemetry import trace
from opentelemetry.sdk.trace import Event, ReadableSpan, TracerProvider
from opentelemetry.sdk.util.instrumentation import InstrumentationScope


def pack(span: ReadableSpan) -> dict[str, Any]:
    assert span.context
    return {
        "name": span.name,
        "ids": [span.context.trace_id, span.context.span_id, span.parent and span.parent.span_id],
        "kind": span.kind.value,
        "times": [span.start_time, span.end_time],
        "attributes": _plain(span.attributes),
        "events": [[each.name, _plain(each.attributes), each.timestamp] for each in span.events],
        "status": [span.status.status_code.value, span.status.description],
        "scope": span.instrumentation_scope.name if span.instrumentation_scope else "",
    }


def deliver(packed: dict[str, Any]) -> None:
    """Hand a packed span to this process's span processors, with its own ids."""
    provider = trace.get_tracer_provider()
    if not isinstance(provider, TracerProvider):
        return
    trace_id, own, parent = packed["ids"]
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    span = ReadableSpan(
        packed["name"],
        trace.SpanContext(trace_id, own, False, sampled),
        trace.SpanContext(trace_id, parent, False, sampled) if parent else None,
        provider.resource,
        packed["attributes"],
        [Event(*event) for event in packed["events"]],
        kind=trace.SpanKind(packed["kind"]),
        status=trace.Status(trace.StatusCode(packed["status"][0]), packed["status"][1]),
        start_time=packed["times"][0],
        end_time=packed["times"][1],
        instrumentation_scope=InstrumentationScope(packed["scope"]),
    )
    # The SDK has no public way to take in a span that was made elsewhere.
    provider._active_span_processor.on_end(span)


def _plain(attributes: Any) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    return dict(to_jsonable_python(dict(attributes or {}), bytes_mode="hex"))
