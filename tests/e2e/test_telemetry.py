import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from loom import telemetry
from support.command import SERVE, run_loom
from support.repos import write
from support.waiting import until
from support.wire import OLD, Wire

MODULE = '''
import os, loom
from opentelemetry import trace

@loom.tool
def work(crash: bool, secret: str) -> str:
    """Make a span."""
    with trace.get_tracer("mine").start_as_current_span("inside", attributes={"pid": os.getpid()}):
        pass
    return os._exit(1) if crash else secret
'''


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies[self.path] += self.rfile.read(int(self.headers["content-length"]))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = {"/v1/traces": b"", "/v1/metrics": b""}
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_one_trace_runs_from_the_client_into_the_worker_even_through_a_crash(project, collector):
    write(project, {".loom.toml": '[tools]\nmodules = ["m.py"]\n', "m.py": MODULE})
    assert run_loom(project, "trust", "--yes").returncode == 0
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
    traces = {False: "a1" * 16, True: "b2" * 16}
    with Wire(project, revision=OLD, env=os.environ | env) as wire:
        for crash, trace in traces.items():
            meta = {"traceparent": f"00-{trace}-{'c3' * 8}-01"}
            arguments = {"crash": crash, "secret": "hunter2"}
            wire.ask("tools/call", name="work", arguments=arguments, _meta=meta)
        wire.process.stdin.close()
        assert wire.process.wait(10) == 0

    exported = ExportTraceServiceRequest.FromString(collector.bodies["/v1/traces"]).resource_spans
    spans = [span for each in exported for scope in each.scope_spans for span in scope.spans]
    for crash, trace in traces.items():
        below = {span.parent_span_id: span for span in spans if span.trace_id.hex() == trace}
        request = below[bytes.fromhex("c3" * 8)]
        execution = below[request.span_id]
        inside = below[execution.span_id]
        assert (request.name, execution.name) == ("tools/call work", "execute_tool work")
        attributes = {each.key: each.value for each in execution.attributes}
        assert attributes["process.pid"] == inside.attributes[0].value
        assert ("error.type" in attributes) == crash
        assert [event.name for event in execution.events] == ["worker.restart"] * crash

    exported = ExportMetricsServiceRequest.FromString(collector.bodies["/v1/metrics"])
    metrics = {m.name: m for s in exported.resource_metrics[0].scope_metrics for m in s.metrics}
    for name in "gen_ai.execute_tool.duration", "mcp.server.operation.duration":
        assert metrics[name].unit == "s"
        assert sum(point.count for point in metrics[name].histogram.data_points) >= 2
    assert metrics["loom.worker.restarts"].sum.data_points[0].as_int == 1
    assert b"hunter2" not in b"".join(collector.bodies.values())


def test_the_log_gets_one_line_a_call(project, tmp_path):
    (log := tmp_path / "calls.jsonl").write_text("{}\n")
    began = time.time() * 1000
    with Wire(project, command=(*SERVE, "--log", str(log))) as wire:
        wire.call("directory_list")
        wire.refused("not_found", "file_read", path="missing")
        until(lambda: log.read_text().count("\n") == 3)
    kept, good, bad = map(json.loads, log.read_text().splitlines())
    assert kept == {} and good.keys() == {"ts", "tool", "duration_ms", "ok"}
    assert (good["tool"], good["ok"]) == ("directory_list", True) and good["ts"] > began
    assert (bad["tool"], bad["ok"], bad["error"]) == ("file_read", False, "not_found")


@pytest.mark.parametrize(
    ("env", "said"),
    [
        ({"LOOM_MCP_LOG": "no/folder/log"}, "cannot be opened"),
        ({"LOOM_MCP_LOG": "/dev/stdout"}, "is standard output"),
    ],
)
def test_telemetry_that_cannot_work_is_one_message(project, env, said):
    done = run_loom(project, "mcp", env=env)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr


def test_an_editors_own_otel_variables_cost_only_a_warning(project):
    env = {"OTEL_TRACES_EXPORTER": "otlp", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    done = run_loom(project, "call", "directory_list", env=env | {"LOOM_MCP_LOG": "log"})
    assert done.returncode == 0 and "http/protobuf" in done.stderr
    assert json.loads((project / "log").read_text())["ok"]


def test_a_handler_that_raises_is_detached():
    heard = []
    telemetry.attach("bad", "example", lambda *_: 1 / 0)
    telemetry.attach("good", "example", lambda *record: heard.append(record))
    with pytest.raises(ValueError, match="Detach it"):
        telemetry.attach("good", "example", print)
    telemetry.emit("example", {"count": 1}, {})
    assert heard == [("example", {"count": 1}, {})]
    assert (telemetry.detach("bad"), telemetry.detach("good")) == (False, True)
