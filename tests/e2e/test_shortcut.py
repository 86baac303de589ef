"""A call that skips the SDK's dispatcher must look the same to the client as one that does not."""

import json
from contextlib import ExitStack

import pytest

from support.repos import write
from support.upstreams import configure, local, relayed
from support.waiting import all_end, until
from support.wire import NEW, OLD, Wire, handshake, lines, request, text_of

CALLS = [
    {"name": "file_read", "arguments": {"path": "a"}},
    {"name": "file_read", "arguments": {"path": "a.gif"}},
    {"name": "file_read", "arguments": {"path": "missing \ud800"}},
    {"name": "file_read", "arguments": {"pth": "a"}},
    {"name": "file_read"},
]


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-06-18", OLD, NEW])
def test_both_ways_give_the_same_answers(project, revision):
    write(project, {"a": "é\n", "a.gif": b"GIF89a\0"})
    with Wire(project, revision=revision) as wire:
        first = json.loads(wire.call("server_info"))
        for params in CALLS:
            # A field that the shortcut does not know leaves the call to the SDK.
            long, short = (wire.ask("tools/call", **params, **more) for more in ({"x": 1}, {}))
            assert {**long, "id": 0} == {**short, "id": 0}
        assert json.loads(wire.call("server_info"))["protocol_version"] == revision
        assert first["protocol_version"] == revision
        assert wire.ask("tools/call", name="file_read", arguments=[])["error"]["code"] == -32602


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_both_ways_relay_the_same_answers(project, revision):
    configure(local("up"))
    with Wire(project, revision=revision) as wire:
        until(lambda: relayed(wire), 30)
        wire.call("server_info")
        for name in "up_echo", "up_picture", "up_fail", "up_refuse":
            params = {"name": name, "arguments": {"note": None}}
            long, short = (wire.ask("tools/call", **params, **more) for more in ({"x": 1}, {}))
            assert long["result"] == short["result"]


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_progress_and_cancellation_work_the_short_way(project, revision):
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
