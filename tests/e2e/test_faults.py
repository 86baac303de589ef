"""Nothing that happens inside the tree ends the client's connection."""

import json
import os
import signal

import pytest

from support.waiting import all_end
from support.wire import NEW


def worker_pids(node):
    below = [pid for child in node.get("children", ()) for pid in worker_pids(child)]
    return [node["pid"], *below] if node.get("pid") else below


def hold(wire):
    """Begin a call that never ends. Returns its id and its process."""
    id = wire.send("tools/call", name="hold", _meta={"progressToken": "held"})
    progress = wire.expect(lambda message: message.get("method") == "notifications/progress")
    return id, int(progress["params"]["progress"])


@pytest.mark.parametrize(
    ("tool", "kind", "cause"),
    [
        ("throw", "crashed", "RuntimeError: boom"),
        ("leave", "crashed", "code 3"),
        ("segfault", "crashed", "SIGSEGV"),
        ("spin", "timeout", "0.2 s"),
        ("block", "timeout", "0.2 s"),
    ],
)
def test_a_broken_tool_costs_one_call(wire, tool, kind, cause):
    said = wire.refused(kind, tool)
    assert cause in said
    assert "Traceback" not in said
    assert wire.call("echo", text="next") == "next"


def test_no_call_fails_after_every_idle_worker_is_killed(wire):
    for _ in range(3):
        assert wire.call("echo", text="hi") == "hi"
        assert wire.call("file_read", path="ten.txt").startswith("1\n2\n")
        pids = worker_pids(json.loads(wire.call("server_info"))["tree"])
        assert len(pids) >= 2
        assert set(pids) <= set(wire.descendants())
        for pid in pids:
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("actor", ["router", "transport"])
def test_killing_an_actor_fails_the_calls_in_flight_and_nothing_more(wire, actor):
    for _ in range(2):
        held, pid = hold(wire)
        killer = wire.begin("kill", child=actor)
        assert wire.answer(held)["error"]["code"] == -32603
        assert wire.answer(killer)["error"]["code"] == -32603
        all_end([pid])
        assert wire.ask("tools/list")["result"]["tools"]
        assert json.loads(wire.call("server_info"))["protocol_version"] == wire.revision


@pytest.mark.parametrize("actor", ["router", "transport"])
def test_every_request_sent_around_a_kill_gets_exactly_one_answer(wire, actor):
    killer = wire.begin("kill", child=actor)
    sent = [(wire.send("tools/list"), wire.begin("echo", text="hi")) for _ in range(40)]
    wire.answer(killer)
    for listing, call in sent:
        assert "result" in wire.answer(listing)
        answer = wire.answer(call)
        assert "result" in answer or answer["error"]["code"] == -32603


def test_a_subscription_is_renewed_when_the_transport_restarts(shared):
    def acknowledged(message):
        return message.get("method") == "notifications/subscriptions/acknowledged"

    wire = shared(NEW)
    listening = wire.send("subscriptions/listen", notifications={"toolsListChanged": True})
    first = wire.expect(acknowledged)
    wire.answer(wire.begin("kill", child="transport"))
    assert wire.expect(acknowledged) == first
    wire.notify("notifications/cancelled", requestId=listening)
