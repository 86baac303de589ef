"""Carrying a call's trace into a worker process, and the spans of its tool back out.

A worker pays for this only if its tool has imported OpenTelemetry. The server does the exporting,
so a span that had ended survives the worker's crash.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache


@contextmanager
def traced(carrier: dict[str, str], tell: Callable[..., None]) -> Iterator[None]:
    if not carrier or "opentelemetry.trace" not in sys.modules:
        yield
        return
    from opentelemetry import context, propagate

    _forward_spans(tell)
    token = context.attach(propagate.extract(carrier))
    try:
        yield
    finally:
        context.detach(token)


@cache
def _forward_spans(tell: Callable[..., None]) -> None:
    from opentelemetry import trace
    from opentelemetry.sdk.trace import ReadableSpan, SpanProcessor, TracerProvider

    from loom.telemetry.wire import pack

    class Forward(SpanProcessor):
        def on_end(self, span: ReadableSpan) -> None:
            tell("worker_span", pack(span))

    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):  # Else it has its own.
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(Forward())
        trace.set_tracer_provider(provider)
