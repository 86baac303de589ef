"""A message that skips the SDK must look the same to the client as one that does not."""

import json
import os
import random
import sys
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
BUILT_IN = ["-m", "loom", "mcp"]
OWN = """
import loom

@loom.tool
def shout(text: str | None = None) -> str:
    "Shout."
    return text.upper()

@loom.resource("notes://today")
def today() -> str:
    "Notes."
    return "rain"

@loom.prompt
def review() -> str:
    "Review."
    return "Look."

if __name__ == "__main__":
    loom.Server("own", tools=[shout], resources=[today], prompts=[review]).run()
"""


def seeded_calls(seed):
    draw = random.Random(seed)
    yield {"name": "file_read"}
    yield from ({"name": "file_read", "arguments": {"path": path}} for path in PATHS)
    for _ in range(30):
        arguments = {draw.choice(["path", "path", "pth"]): draw.choice(PATHS)}
        meta = draw.choice([{}, {}, {"progressToken": 1}, {"traceparent": "x"}, {VERSION: OLD}])
        yield {"name": draw.choice(TOOLS), "arguments": arguments, "_meta": meta}


def seeded_messages(seed, lists):
    """Requests that run no tool, some of them invalid."""
    draw = random.Random(seed)
    metas = [{}, {"progressToken": 1}, {"progressToken": []}, {"traceparent": "x"}, {VERSION: OLD}]
    for method in *lists, "ping", "server/discover":
        yield method, {}
        for _ in range(4):
            yield (
                method,
                draw.choice([{}, {"cursor": "x"}, {"cursor": 1}]) | {"_meta": draw.choice(metas)},
            )
    hello = handshake(seed)[0]["params"]
    for change in (
        {},
        {"protocolVersion": "1999"},
        {"clientInfo": {}},
        {"capabilities": {"roots": 1}},
    ):
        yield "initialize", hello | change


def serving(project, stack, command, revision, *, sdk):
    """A server whose imports show on its stderr. An unknown notification loads the SDK."""
    wire = Wire(project, [sys.executable, "-X", "importtime", *command], revision)
    if sdk:
        wire.notify("notifications/unknown")
    return stack.enter_context(wire)


def has_sdk(wire):
    return " mcp." in wire.stderr() or " mcp_types" in wire.stderr()


def test_the_table_has_the_revisions_that_the_sdk_has():
    assert tuple(REVISIONS) == KNOWN_PROTOCOL_VERSIONS
    assert (
        tuple(name for name in REVISIONS if REVISIONS[name].stateless) == MODERN_PROTOCOL_VERSIONS
    )


@pytest.mark.long_after_first
@pytest.mark.parametrize(
    ("command", "revision"),
    [*((BUILT_IN, each) for each in KNOWN_PROTOCOL_VERSIONS), (["own.py"], OLD), (["own.py"], NEW)],
)
def test_both_ways_give_the_same_handshake_and_list(project, command, revision):
    write(project, {"own.py": OWN})
    with ExitStack() as stack:
        sdk, direct = (serving(project, stack, command, revision, sdk=way) for way in (True, False))
        assert sdk.hello == direct.hello
        lists = ["tools/list"]
        if command == BUILT_IN:
            lists += ["resources/list", "resources/templates/list"]
        # The SDK keeps the session once it has loaded, so what it accepts is sent first.
        messages = [
            (*message, sdk.ask(message[0], **message[1]))
            for message in seeded_messages(revision, lists)
        ]
        messages.sort(key=lambda message: message[0] == "initialize" or "error" in message[2])
        for method, params, answer in messages:
            assert {**direct.ask(method, **params), "id": 0} == {**answer, "id": 0}, params
            assert method == "initialize" or "error" in answer or not has_sdk(direct), params
        assert has_sdk(direct)


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_a_client_that_lists_and_calls_built_in_tools_never_loads_the_sdk(project, revision):
    write(project, {"a": "text"})
    with ExitStack() as stack:
        wire = serving(project, stack, BUILT_IN, revision, sdk=False)
        assert wire.ask("tools/list")["result"]["tools"]
        assert wire.call("file_read", path="a") == "text"
        wire.refused("not_found", "file_read", path="b")
        assert json.loads(wire.call("server_info"))["protocol_version"] == revision
        assert not has_sdk(wire) and " pydantic" not in wire.stderr()
        assert wire.ask("resources/read", uri="loom://guide")["result"]["contents"]
        assert has_sdk(wire) and not wire.unclaimed


def test_a_default_that_json_cannot_hold_still_gives_a_list_in_json(project):
    write(project, {"own.py": OWN.replace("text: str | None = None", 'most: float = float("inf")')})
    with Wire(project, [sys.executable, "own.py"]) as wire:
        assert '"most"' in json.dumps(wire.ask("tools/list")["result"], allow_nan=False)


def test_a_change_of_tools_is_announced_once_before_and_after_the_sdk_loads(project):
    changed = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
    with ExitStack() as stack:
        wire = serving(project, stack, BUILT_IN, OLD, sdk=False)
        for loaded, tool in enumerate(["shell", "git"]):
            wire.ask("ping")
            write(project, {".loom.toml": f'[tools]\ndisabled = ["{tool}"]\n'})
            wire.expect(changed.__eq__)
            assert has_sdk(wire) == loaded
            assert wire.ask("resources/subscribe", uri="loom://other")["result"] == {}
            assert not wire.unclaimed


def test_a_server_that_cannot_load_the_sdk_says_so_and_goes_on(project, tmp_path):
    write(tmp_path, {"broken/mcp.py": "raise ImportError('it was removed')"})
    with Wire(project, env={**os.environ, "PYTHONPATH": str(tmp_path / "broken")}) as wire:
        answer = wire.ask("resources/read", uri="loom://guide")
        assert "(it was removed). Start it again" in answer["error"]["message"]
        assert wire.ask("tools/list")["result"]["tools"]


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


@pytest.mark.long_after_first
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
