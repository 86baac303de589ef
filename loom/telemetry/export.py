"""OTLP export. Nothing leaves the machine unless the standard `OTEL_*` variables ask for it.

An endpoint variable turns it on, as does `otlp` in `OTEL_TRACES_EXPORTER` or
`OTEL_METRICS_EXPORTER`. A stopping server waits one second for the collector.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

_FLUSH_SECONDS = 1.0
"""A collector that is down must not keep a stopping server."""


@contextmanager
def exporting(name: str, version: str, warnings: list[str]) -> Iterator[None]:
    """Install the SDK's providers if they are wanted, and flush them when the block ends.

    What cannot be done is only a warning, since the variables may be meant for the editor.
    """
    starters = {"TRACES": _start_traces, "METRICS": _start_metrics}
    wanted = [start for signal, start in starters.items() if _wanted(signal, warnings)]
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


def _wanted(signal: str, warnings: list[str]) -> bool:
    def setting(name: str) -> str:
        specific = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}_{name}")
        return specific or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")

    exporter = os.environ.get(f"OTEL_{signal}_EXPORTER") or ("otlp" if setting("ENDPOINT") else "")
    if "otlp" not in exporter or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return False
    if setting("PROTOCOL") not in ("", "http/protobuf"):
        repair = "Loom speaks OTLP as http/protobuf only"
    elif not (find_spec("opentelemetry.exporter") and find_spec("opentelemetry.exporter.otlp")):
        repair = "install Loom with its extra `otlp`"
    else:
        return True
    warnings.append(f"{signal.capitalize()} are not exported: {repair}.")
    return False


def _resource(name: str, version: str) -> Any:
    from opentelemetry.sdk.resources import OTELResourceDetector, Resource

    own = Resource.create({"service.name": name, "service.version": version})
    return own.merge(OTELResourceDetector().detect())


def _start_traces(resource: Any) -> Callable[[], object]:
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):  # Else the host has one.
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
    return getattr(trace.get_tracer_provider(), "force_flush", lambda: None)


def _start_metrics(resource: Any) -> Callable[[], object]:
    from opentelemetry import metrics
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader

    if not isinstance(metrics.get_meter_provider(), MeterProvider):
        reader = PeriodicExportingMetricReader(OTLPMetricExporter())
        metrics.set_meter_provider(MeterProvider([reader], resource, shutdown_on_exit=False))
    return getattr(metrics.get_meter_provider(), "force_flush", lambda: None)
