import asyncio

import pytest
from mcp import Client
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from loom import Server
from loom.protocol import build
from support.sample_tools import misbehave, relay
from support.waiting import until


@pytest.fixture(scope="module")
def exporter():
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    yield exporter
    exporter.shutdown()


def test_each_execution_is_one_span_under_the_request(exporter, project):
    async def call(server):
        async with Client(server, mode="legacy") as client:
            await client.call_tool("relay", {"name": "misbehave", "arguments": {"how": "raise"}})

    def executions():
        return [span for span in exporter.get_finished_spans() if "execute_tool" in span.name]

    with Server(tools=[relay, misbehave], project=project).start() as running:
        asyncio.run(call(build(running.supervisor.runtime)))
    until(lambda: len(executions()) == 2)
    outer, inner = sorted(executions(), key=lambda span: span.start_time)
    by_id = {span.context.span_id: span for span in exporter.get_finished_spans()}
    assert by_id[outer.parent.span_id].name == "tools/call relay"
    assert (outer.name, inner.name) == ("execute_tool relay", "execute_tool misbehave")
    assert inner.parent.span_id == outer.context.span_id
    assert inner.attributes["gen_ai.operation.name"] == "execute_tool"
    assert inner.attributes["gen_ai.tool.name"] == "misbehave"
    assert inner.attributes["error.type"] == "crashed"
