import asyncio
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from loom import Context, Server, ToolError, telemetry, tool
from loom.dispatch import router
from loom.dispatch.call import Call
from support.calls import refused
from support.sample_tools import descend, meet, misbehave, relay
from support.waiting import all_end, until


@pytest.fixture
def running(project):
    with Server(tools=[misbehave, meet, relay, descend], project=project).start() as running:
        yield running


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    return str(tmp_path / "fifo")


def pool(running, name):
    tools = running.tree()["children"][0]["children"]
    return next(node for node in tools if node["id"] == name)


def pids(running, name):
    return [worker["pid"] for worker in pool(running, name)["children"] if worker.get("pid")]


def submit(running, name, **arguments):
    return running.supervisor.dispatcher.submit(Call(name, arguments))


@pytest.mark.parametrize(
    ("how", "kind", "said"),
    [
        ("raise", "crashed", "KeyError: 'a bug'"),
        ("sys.exit", "crashed", "SystemExit"),
        ("os._exit", "crashed", "exited with code 3"),
        ("segfault", "crashed", "SIGSEGV"),
        ("spin", "timeout", "ran past 0.5 s"),
        ("block", "timeout", "ran past 0.5 s"),
    ],
)
def test_a_fault_costs_one_call(running, how, kind, said):
    before = running.call("misbehave")
    message = refused(running, kind, "misbehave", how=how)
    assert said in message and "Traceback" not in message
    assert running.call("misbehave") != before
    all_end([int(before)])
    until(lambda: pool(running, "misbehave")["worker_restarts"] == 1)


def test_an_expected_error_keeps_its_process(running):
    before = running.call("misbehave")
    assert refused(running, "denied", "misbehave", how="refuse") == "No."
    assert running.call("misbehave") == before


def test_no_call_fails_after_an_idle_process_is_killed(running):
    pid = running.call("misbehave")
    for _ in range(8):
        os.kill(int(pid), signal.SIGKILL)
        killed, pid = pid, running.call("misbehave")
        assert pid != killed
    assert pool(running, "misbehave")["worker_restarts"] == 8


def test_a_crash_loop_rests_that_tool_alone_and_it_returns(project):
    settings = {"supervisor.max_restarts": 0}
    with Server(tools=[misbehave, descend], project=project, settings=settings).start() as running:
        refused(running, "crashed", "misbehave", how="raise")
        assert "a bug" in refused(running, "unavailable", "misbehave")
        assert running.call("descend", levels=0) == "bottom"
        until(lambda: pool(running, "misbehave")["state"] == "running")
        assert running.call("misbehave").isdigit()


def test_time_outs_cost_no_budget(project):
    settings = {"supervisor.max_restarts": 0}
    with Server(tools=[misbehave], project=project, settings=settings).start() as running:
        refused(running, "timeout", "misbehave", how="block")
        assert running.call("misbehave").isdigit()


def test_starting_a_process_is_not_charged_to_the_call(project, tmp_path, monkeypatch):
    (tmp_path / "slow_import.py").write_text(
        "import time, loom\ntime.sleep(0.6)\n@loom.tool(timeout=0.5)\ndef quick(): return 'ok'\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with Server(tools=[__import__("slow_import").quick], project=project).start() as running:
        assert running.call("quick") == "ok"


def test_time_in_the_queue_is_not_charged_to_the_call(project):
    release = threading.Event()

    @tool(isolation="thread", workers=1, timeout=30)
    def deadline(ctx: Context) -> float:
        release.wait()
        return time.monotonic() + ctx.time_left()

    with Server(tools=[deadline], project=project).start() as running:
        replies = [submit(running, "deadline") for _ in range(2)]
        until(lambda: running.supervisor.dispatcher.routes["deadline"].pool.waiting == 1)
        refused(running, "not_found", "other")  # The router has now queued both.
        released = time.monotonic()
        release.set()
        assert replies[1].result().data > released + 30


def test_calls_to_one_tool_run_side_by_side(running, fifo):
    os.mkfifo(other := fifo + "2")
    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(running.call, "meet", fifo=each) for each in (fifo, other)]
        with open(fifo, "w"), open(other, "w"):
            pass
        assert len({call.result() for call in calls}) == 2


def test_cancelling_a_call_ends_its_process_and_those_of_its_nested_calls(running, fifo):
    async def cancel():
        task = asyncio.create_task(running.acall("relay", name="meet", arguments={"fifo": fifo}))
        with await asyncio.to_thread(open, fifo, "w"):
            busy = pids(running, "relay") + pids(running, "meet")
            task.cancel()
            await asyncio.wait([task])
            assert len(busy) == 2
            all_end(busy)

    asyncio.run(cancel())
    assert running.call("relay", name="descend", arguments={"levels": 0}) == "bottom"


def test_a_nested_call_never_waits_on_its_ancestors_pool(running):
    assert running.call("descend", levels=2) == "bottom"
    assert "8 deep" in refused(running, "too_large", "descend", levels=20)
    refused(running, "denied", "relay", name="misbehave", arguments={"how": "refuse"})


def test_the_queue_is_bounded(running, fifo):
    replies = [submit(running, "meet", fifo=fifo) for _ in range(2)]
    until(lambda: len(pids(running, "meet")) == 2)
    replies += [submit(running, "meet", fifo=fifo) for _ in range(router.WAITING_LIMIT)]
    assert "1,000 calls" in refused(running, "busy", "meet", fifo=fifo)
    assert not any(reply.done() for reply in replies)
    for reply in reversed(replies):
        reply.cancel()
    assert running.call("descend", levels=0) == "bottom"


def test_killing_the_router_fails_the_calls_in_flight_and_nothing_more(running, fifo):
    with ThreadPoolExecutor() as threads:
        call = threads.submit(refused, running, "crashed", "meet", fifo=fifo)
        with open(fifo, "w"):
            busy = pids(running, "meet")
            running.supervisor.dispatcher.router.current.kill()
            assert "restarted" in call.result()
            all_end(busy)
    for _ in range(6):
        assert running.call("descend", levels=0) == "bottom"
        running.supervisor.dispatcher.router.current.kill()


def test_stopping_returns_when_nothing_is_left(project):
    with Server(tools=[misbehave], project=project).start() as running:
        pid = int(running.call("misbehave"))
    all_end([pid], timeout=0)
    refused(running, "unavailable", "misbehave")


def test_a_thread_tool_shares_memory_and_its_crash_costs_one_call(project):
    shared = []

    @tool(isolation="thread")
    def push(item: int) -> list:
        shared.append(10 // item)
        return shared

    with Server(tools=[push], project=project).start() as running:
        assert "ZeroDivisionError" in refused(running, "crashed", "push", item=0)
        assert running.call("push", item=5) == shared == [2]


def test_an_unknown_tool_gets_the_nearest_name(running):
    with pytest.raises(ToolError, match="Did you mean 'relay'"):
        running.call("relai")


def test_each_call_and_restart_is_an_event(running):
    heard = []
    for event in "tool.execute", "worker.restart":
        telemetry.attach(event, event, lambda *record: heard.append(record))
    try:
        refused(running, "crashed", "misbehave", how="raise")
        until(lambda: len(heard) == 2)
    finally:
        telemetry.detach("tool.execute")
        telemetry.detach("worker.restart")
    events = {event: (measurements, metadata) for event, measurements, metadata in heard}
    assert events["tool.execute"][0]["duration_ms"] > 0
    assert events["tool.execute"][1]["error"] == "crashed"
    assert "Traceback" in events["worker.restart"][1]["reason"]
