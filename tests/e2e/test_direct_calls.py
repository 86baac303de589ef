"""A call that skips the SDK's dispatcher must look the same to the client as one that does not."""

import json
import random
from contextlib import ExitStack

import pytest
from mcp_types import PROTOCOL_VERSION_META_KEY as VERSION
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from loom.protocol.revisions import REVISIONS
from support.repos import write
from support.upstreams import configure, local, relayed
from support.waiting import all_end, until
from support.wire import NEW, OLD, Wire, handshake, lines, request, text_of

PATHS = ["a", "a.gif", "a.json", "", ".", "../out", "missing \ud800", 7, None, ["a"]]
TOOLS = ["file_read", "file_read", "directory_list", "doc_get", "no_such_tool"]


def seeded_calls(seed):
    draw = random.Random(seed)
    yield {"name": "file_read"}
    yield from ({"name": "file_read", "arguments": {"path": path}} for path in PATHS)
    for _ in range(30):
        arguments = {draw.choice(["path", "path", "pth"]): draw.choice(PATHS)}
        meta = draw.choice([{}, {}, {"progressToken": 1}, {"traceparent": "x"}, {VERSION: OLD}])
        yield {"name": draw.choice(TOOLS), "arguments": arguments, "_meta": meta}


def test_the_table_has_the_revisions_that_the_sdk_has():
    assert tuple(REVISIONS) == KNOWN_PROTOCOL_VERSIONS
    assert (
        tuple(name for name in REVISIONS if REVISIONS[name].stateless) == MODERN_PROTOCOL_VERSIONS
    )


@pytest.mark.parametrize("revision", KNOWN_PROTOCOL_VERSIONS)
def test_both_ways_give_the_same_answers(project, revision):
    write(project, {"a": "é\n", "a.gif": b"GIF89a\0", "a.json": "[1]"})
    with Wire(project, revision=revision) as wire:
        for params in seeded_calls(revision):
            # A field that direct calls do not know leaves the call to the SDK.
            sdk, direct = (wire.ask("tools/call", **params, **more) for more in ({"x": 1}, {}))
            assert {**sdk, "id": 0} == {**direct, "id": 0}, params
        assert json.loads(wire.call("server_info"))["protocol_version"] == revision
        assert wire.ask("tools/call", name="file_read", arguments=[])["error"]["code"] == -32602


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_both_ways_relay_the_same_answers(project, revision):
    configure(local("up"))
    with Wire(project, revision=revision) as wire:
        until(lambda: relayed(wire), 30)
        wire.call("server_info")
        for name in "up_echo", "up_picture", "up_fail", "up_refuse":
            params = {"name": name, "arguments": {"note": None}}
            sdk, direct = (wire.ask("tools/call", **params, **more) for more in ({"x": 1}, {}))
            assert sdk["result"] == direct["result"]


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_progress_and_cancellation_work_on_a_direct_call(project, revision):
    with Wire(project, revision=revision) as wire:
        wire.call("server_info")
        command = {"command": "echo $$ > pid; sleep 60"}
        id = wire.send("tools/call", name="shell", arguments=command, _meta={"progressToken": "t"})
        progress = wire.expect(lambda message: message.get("method") == "notifications/progress")
        assert progress["params"].keys() == {"progressToken", "progress", "message"}
        wire.notify("notifications/cancelled", requestId=id)
        all_end([int(until(lambda: (project / "pid").read_text()))])
        assert text_of(wire.answer(wire.begin("directory_list"))).endswith("pid")
        assert not [message for message in wire.unclaimed if message.get("id") == id]


def test_a_call_sent_before_the_handshake_is_answered_does_not_hide_the_revision(project):
    with ExitStack() as stack:
        wire = Wire(project, revision=OLD)
        stack.push(wire)  # Entering it would wait for the handshake.
        early = request("early", "tools/call", {"name": "server_info"}, OLD)
        wire.write(lines(*handshake(), early).encode())
        assert json.loads(text_of(wire.answer("early")))["protocol_version"] == OLD
        assert json.loads(wire.call("server_info"))["protocol_version"] == OLD
