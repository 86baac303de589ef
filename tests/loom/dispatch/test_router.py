"""Nothing that a tool or a user supplied can fail or stall the router."""

import math
import sys
import threading
from functools import reduce

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor

from loom import Server, ToolError, telemetry, tool
from loom.dispatch import router
from loom.dispatch.call import Call
from loom.dispatch.outcomes import outcome
from support.calls import refused
from support.waiting import until


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def start(project, release):
    """Starts a server whose tool `odd` has the given timeout, with a call of `hold` in flight.

    That call must outlive whatever the test does.
    """
    started = []

    @tool(isolation="thread", workers=1)
    def hold(text: str = "") -> str:
        release.wait()
        return "held"

    @tool(isolation="thread")
    def take(items: list | None = None) -> str:
        return "taken"

    def start(timeout=5):
        @tool(isolation="thread", timeout=timeout)
        def odd(wait: bool = False) -> str:
            return str(wait and release.wait())

        running = Server(tools=[hold, take, odd], project=project).start()
        started.append((running, submit(running, "hold")))
        return running

    yield start
    for running, bystander in started:
        with running:
            assert running.call("take") == "taken"
            release.set()
            assert bystander.result(10).text == "held"


def submit(running, name, **arguments):
    return running.supervisor.dispatcher.submit(Call(name, arguments))


@pytest.mark.parametrize(
    ("timeout", "said"),
    [
        (lambda *_: 1 / 0, "ZeroDivisionError"),
        (lambda *_: sys.exit(), "SystemExit"),
        (lambda: 1, "TypeError"),
        (lambda *_: 10**400, "OverflowError"),
        *((lambda *_, v=v: v, f"not {v!r}") for v in (None, "5", math.nan, -1, 0, True, [1])),
    ],
)
def test_a_faulty_timeout_function_fails_only_its_call(start, timeout, said):
    assert said in refused(start(timeout), "crashed", "odd")


def test_a_timeout_function_sets_the_deadline(start):
    running = start(lambda arguments, _: 0.05 if arguments else math.inf)
    assert "ran past 0.05 s" in refused(running, "timeout", "odd", wait=True)
    assert running.call("odd") == "False"


def test_a_timeout_function_that_blocks_costs_its_call_and_few_threads(start, release, monkeypatch):
    monkeypatch.setattr(router, "TIMEOUT_FUNCTION_SECONDS", 0.05)
    monkeypatch.setattr(router, "STUCK_LIMIT", 2)
    running = start(lambda *_: release.wait() and 1)
    for _ in range(2):
        assert "timeout function" in refused(running, "timeout", "odd")
    assert "stuck in 2" in refused(running, "unavailable", "odd")


def test_a_call_whose_tool_is_replaced_meanwhile_goes_to_the_new_pool(start):
    def timeout(*_):
        if dispatcher.routes["odd"] is first:
            dispatcher.pools.routes = dispatcher.routes | {"odd": dispatcher.routes["take"]}
        return 5

    running = start(timeout)
    dispatcher = running.supervisor.dispatcher
    first = dispatcher.routes["odd"]
    assert running.call("odd") == "taken"


def test_with_no_thread_to_be_had_one_call_fails_and_deadlines_hold(start, monkeypatch):
    def fail(thread, start=threading.Thread.start):
        if thread.name == "loom call":
            raise RuntimeError("can't start new thread")
        start(thread)

    running = start(0.05)
    monkeypatch.setattr(threading.Thread, "start", fail)
    assert "no thread" in refused(running, "unavailable", "take", items=["x" * router.LARGE_BYTES])
    refused(running, "timeout", "odd", wait=True)


def test_a_handler_that_blocks_delays_no_other_deadline(start, release):
    running = start(0.05)
    telemetry.attach("slow", "tool.execute", lambda _, __, about: about["ok"] or release.wait())
    try:
        for _ in range(2):
            assert submit(running, "odd", wait=True).result(10).error == "timeout"
    finally:
        telemetry.detach("slow")


@pytest.mark.parametrize("hook", ["on_start", "on_end"])
def test_a_span_processor_that_blocks_holds_up_no_other_call(start, spans, release, hook):
    entered = threading.Event()

    def block(span, *_, **__):
        if span.name == "execute_tool odd" and not entered.is_set():
            entered.set()
            release.wait()

    running, processor = start(0.05), SpanProcessor()
    setattr(processor, hook, block)
    trace.get_tracer_provider().add_span_processor(processor)
    threading.Thread(target=submit, args=(running, "odd"), kwargs={"wait": True}).start()
    assert entered.wait(10)
    assert submit(running, "odd", wait=True).result(10).error == "timeout"


@pytest.mark.parametrize(
    ("items", "said"),
    [
        (lambda: reduce(lambda inner, _: [inner], range(5000), []), "200 deep"),
        (lambda: "[" * 500 + "]" * 500, "200 deep"),
    ],
)
def test_arguments_past_a_limit_are_refused(start, items, said):
    result = outcome(submit(start(), "take", items=items()))
    assert result.error == "invalid_input" and said in result.text


def test_waiting_arguments_are_bounded_in_bytes(start, monkeypatch):
    monkeypatch.setattr(router, "WAITING_BYTES", 1 << 20)
    running, text = start(), "x" * 300_000
    waiting = [submit(running, "hold", text=text) for _ in range(3)]
    with pytest.raises(ToolError, match="1 MiB of arguments") as caught:
        submit(running, "hold", text=text).result(10)
    assert caught.value.kind == "busy"
    assert running.call("take", items=["small"]) == "taken"
    until(lambda: running.supervisor.dispatcher.routes["hold"].pool.waiting == 3)
    for reply in waiting:
        assert reply.cancel()
    assert running.call("take", items=[text * 5]) == "taken"  # Alone, it may be of any size.
