import asyncio

from mcp import Client

from loom import Server
from loom.protocol.server import build
from support.sample_tools import misbehave, relay
from support.waiting import until


def test_each_execution_is_one_span_under_the_request(spans, project):
    async def call(server):
        async with Client(server, mode="legacy") as client:
            await client.call_tool("relay", {"name": "misbehave", "arguments": {"how": "raise"}})

    def executions():
        return [span for span in spans() if "execute_tool" in span.name]

    with Server(tools=[relay, misbehave], project=project).start() as running:
        asyncio.run(call(build(running.supervisor.offering)))
    until(lambda: len(executions()) == 2)
    outer, inner = sorted(executions(), key=lambda span: span.start_time)
    by_id = {span.context.span_id: span for span in spans()}
    assert by_id[outer.parent.span_id].name == "tools/call relay"
    assert (outer.name, inner.name) == ("execute_tool relay", "execute_tool misbehave")
    assert inner.parent.span_id == outer.context.span_id
    assert inner.attributes["gen_ai.operation.name"] == "execute_tool"
    assert inner.attributes["gen_ai.tool.name"] == "misbehave"
    assert inner.attributes["error.type"] == "crashed"
