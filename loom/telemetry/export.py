"""OTLP export. Nothing leaves the machine unless the standard `OTEL_*` variables ask for it."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from loom.errors import SettingsError

_FLUSH_SECONDS = 1.0
"""A collector that is down must not keep a stopping server."""


@contextmanager
def exporting(name: str, version: str) -> Iterator[None]:
    """Install the SDK's providers for the length of the block, if any signal is wanted."""
    starters = {"TRACES": _start_traces, "METRICS": _start_metrics}
    wanted = [start for signal, start in starters.items() if _wanted(signal)]
    stops = [start(_resource(name, version)) for start in wanted]
    try:
        yield
    finally:
        threads = [threading.Thread(target=stop, daemon=True) for stop in stops]
        deadline = time.monotonic() + _FLUSH_SECONDS
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))


def _wanted(signal: str) -> bool:
    def setting(name: str) -> str:
        specific = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}_{name}")
        return specific or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")

    exporter = os.environ.get(f"OTEL_{signal}_EXPORTER") or ("otlp" if setting("ENDPOINT") else "")
    if "otlp" not in exporter or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    if setting("PROTOCOL") not in ("", "http/protobuf"):
        raise SettingsError("Loom exports OTLP as http/protobuf. Set that protocol, or none.")
    if not (find_spec("opentelemetry.exporter") and find_spec("opentelemetry.exporter.otlp")):
        raise SettingsError("OTLP export needs an extra: pip install 'loom-mcp-server[otlp]'.")
    return True


def _resource(name: str, version: str) -> Any:
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource

    own = Resource.create({"service.name": name, "service.version": version})
    return own.merge(OTELResourceDetector().detect())


def _start_traces(resource: Any) -> Callable[[], object]:
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    if not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return lambda: None  # The host program has set up its own.
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider.shutdown


def _start_metrics(resource: Any) -> Callable[[], object]:
    from opentelemetry import metrics
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader

    if isinstance(metrics.get_meter_provider(), MeterProvider):
        return lambda: None
    reader = PeriodicExportingMetricReader(OTLPMetricExporter())
    provider = MeterProvider([reader], resource, shutdown_on_exit=False)
    metrics.set_meter_provider(provider)
    return provider.shutdown
