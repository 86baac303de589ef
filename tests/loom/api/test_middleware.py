import asyncio
import math
import queue
import sys
import threading

import pytest

from loom import Context, FileRead, FileWrite, Result, Server, ToolError, resource, tool
from loom.dispatch.router import STUCK_LIMIT
from loom.testing import Client
from support import upstreams
from support.waiting import until
from support.wire import OLD, Wire

RAN = []


@tool(isolation="thread")
def add(first: int, second: int = 1) -> int:
    """Add two numbers."""
    RAN.append(first)
    return first + second


@tool(isolation="thread")
def add_twice(ctx: Context, first: int) -> int:
    """Add one, twice."""
    return ctx.call("add", first=ctx.call("add", first=first))


@tool(isolation="thread", timeout=0.1)
async def hang() -> None:
    """Never end."""
    await asyncio.Event().wait()


@resource("notes://{title}", isolation="thread")
def note(title: str) -> str:
    """A note."""
    return title


@pytest.fixture
def serve(project):
    RAN.clear()

    def start(*middleware, **options):
        options = {"tools": [add, add_twice, hang], "resources": [note]} | options
        return Server(project=project, middleware=middleware, **options).start()

    return start


def failure(running, name, /, **arguments):
    with pytest.raises(ToolError) as caught:
        running.call(name, **arguments)
    return caught.value.kind, caught.value.message


def recorder(seen):
    def record(call, proceed):
        result = proceed(call)
        seen.put((call.name, call.arguments, call.kind, call.parent, result.error))
        return result

    return record


def test_it_sees_nested_calls_resources_and_failures_with_checked_arguments(serve):
    seen = queue.Queue()
    with serve(recorder(seen)) as running:
        assert running.call("add_twice", first="5") == 7
        assert running.read("notes://a") == "a"
        assert failure(running, "hang")[0] == "timeout"
        assert [seen.get(timeout=10) for _ in range(5)] == [
            ("add", {"first": 5}, "tool", "add_twice", None),
            ("add", {"first": 6}, "tool", "add_twice", None),
            ("add_twice", {"first": 5}, "tool", None, None),
            ("resource_note", {"title": "a"}, "resource", None, None),
            ("hang", {}, "tool", None, "timeout"),
        ]


def test_the_first_is_outermost_and_either_kind_of_function_may_change_a_call(serve):
    async def double(call, proceed):
        result = await proceed(call.with_arguments(first=call.arguments["first"] * 2))
        return result._replace(data=[result.data])

    def set_second(call, proceed):
        return proceed(call.with_arguments(second=call.arguments["first"]))

    with serve(double, set_second) as running:
        assert running.call("add", first=3) == [12]


def test_a_refusal_stops_a_built_in_tool_under_any_spelling_and_is_recorded(serve, project, spans):
    def guard(call, proceed):
        if call.arguments["path"] == "kept.txt" and not call.read_only:
            raise ToolError("Leave kept.txt alone.", "denied")
        return proceed(call)

    seen = queue.Queue()
    with serve(recorder(seen), guard, tools=[FileRead, FileWrite]) as running:
        refused = failure(running, "file_write", file_path="kept.txt", content="x")
        until(spans)
    assert refused == ("denied", "Leave kept.txt alone.")
    assert not (project / "kept.txt").exists()
    assert seen.get_nowait()[-1] == spans()[0].attributes["error.type"] == "denied"


def test_changed_arguments_are_checked_again(serve):
    with serve(lambda call, proceed: proceed(call.with_arguments(first="many"))) as running:
        assert failure(running, "add", first=1)[0] == "invalid_input"
    assert not RAN


def test_it_may_answer_without_the_tool(serve):
    with serve(lambda call, proceed: Result("From the cache.")) as running:
        assert running.call("add", first=1) == "From the cache."
    assert not RAN


@tool(isolation="thread", structured=True)
def counted() -> dict[str, int]:
    """Count."""
    return {"count": 1}


@tool(isolation="thread")
def ratio() -> list[float]:
    """Divide by nothing."""
    return [math.inf]


def test_passing_a_result_on_never_fails_it(serve):
    with serve(lambda call, proceed: proceed(call), tools=[ratio]) as running:
        assert running.call("ratio") == [math.inf]


def test_its_own_data_for_a_structured_tool_is_sent_as_structured(project):
    cached = [lambda call, proceed: Result(data={"count": 2})]
    with Client(Server(tools=[counted], middleware=cached, project=project)) as client:
        assert client.call("counted")[:3] == ('{"count": 2}', {"count": 2}, None)


def redact(call, proceed):
    result = proceed(call)
    result.data["count"] = "***"
    return result


async def forgetful(call, proceed):
    return proceed(call)


@pytest.mark.parametrize(
    ("function", "repair"),
    [
        (redact, "data.count does not fit the output schema"),
        (forgetful, "return await proceed(call)"),
        (lambda call, proceed: Result("No data."), "data does not fit the output schema"),
        (lambda call, proceed: proceed(call)._replace(notes="Seen."), "list of strings"),
        (lambda call, proceed: proceed(call)._replace(blocks=["Seen."]), "content blocks"),
    ],
)
def test_a_result_that_no_client_could_take_is_blamed_on_it(serve, function, repair):
    with serve(function, tools=[counted]) as running:
        kind, said = failure(running, "counted")
    assert kind == "crashed" and said.startswith("The middleware") and repair in said


def test_its_answer_for_a_resource_needs_the_content(serve):
    with (
        serve(lambda call, proceed: Result("Text.")) as running,
        pytest.raises(ToolError, match="a resource needs Result"),
    ):
        running.read("notes://a")


def test_cancelling_proceed_stops_the_tool(serve):
    began, stopped = threading.Event(), threading.Event()

    @tool(isolation="thread")
    async def wait() -> None:
        """Wait to be cancelled."""
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    async def impatient(call, proceed):
        task = asyncio.ensure_future(proceed(call))
        await asyncio.to_thread(began.wait, 30)
        task.cancel()
        return Result(data=await asyncio.to_thread(stopped.wait, 30))

    with serve(impatient, tools=[wait]) as running:
        assert running.call("wait") is True


def faulty(call, proceed):
    match call.arguments["first"]:
        case 1:
            raise KeyError("before")
        case 2:
            proceed(call)
            raise SystemExit("after")
        case 3:
            proceed(call)
            return None
        case 4:
            proceed(call)
            return proceed(call)
        case 5:
            return proceed(call._replace(name="hang"))
        case 6:
            return Result(data=object())
        case 7:
            return proceed(call.with_arguments(first=object()))
    return proceed(call)


def test_a_broken_one_fails_that_call_alone_and_says_whether_the_tool_ran(serve):
    with serve(faulty) as running:
        for number in range(1, 8):
            kind, said = failure(running, "add", first=number)
            assert kind == "crashed" and said.startswith("The middleware faulty failed")
            assert ("after add had run" if number in RAN else "so add did not run") in said
        assert running.call("add", first=8) == 9
    assert RAN == [2, 3, 4, 8]


def test_a_slow_one_fails_that_call_alone_and_its_tool_never_runs_late(serve):
    release, ended = threading.Event(), queue.Queue()

    def slow(call, proceed):
        if call.arguments["first"] == 1:
            release.wait()
        result = proceed(call)
        if call.arguments["first"] == 2:
            release.wait()
        ended.put(call.arguments["first"])
        return result

    with serve(slow, middleware_timeout=1) as running:
        before, after = failure(running, "add", first=1), failure(running, "add", first=2)
        assert running.call("add", first=3) == 4
        release.set()
        assert {ended.get(timeout=10) for _ in range(3)} == {1, 2, 3}
    assert before == ("timeout", "The middleware slow took over 1 s, so add did not run.")
    assert after[0] == "timeout" and "after add had run" in after[1]
    assert RAN == [2, 3]


@pytest.mark.anyio
async def test_one_that_never_returns_keeps_a_bounded_number_of_threads(serve):
    release = threading.Event()

    def stuck(call, proceed):
        release.wait()
        return proceed(call)

    with serve(stuck, middleware_timeout=0.5) as running:
        calls = [running.acall("add", first=1) for _ in range(STUCK_LIMIT)]
        await asyncio.gather(*calls, return_exceptions=True)
        kind, said = failure(running, "add", first=1)
        release.set()
    assert kind == "unavailable" and "middleware of add is stuck" in said


@pytest.mark.parametrize("wrong", ["audit", lambda call: None])
def test_what_is_not_middleware_is_refused_at_once(wrong):
    with pytest.raises(TypeError, match=r"\(call, proceed\)"):
        Server(middleware=[wrong])


@pytest.mark.slow
def test_it_sees_relayed_calls_on_stdio_also_behind_the_search(project):
    upstreams.configure(upstreams.local("far", expose="search"))
    (project / "server.py").write_text(
        """
from loom import Server, ToolError

def guard(call, proceed):
    if call.name.endswith("fail"):
        raise ToolError(f"Not {call.name}, {call.client}.", "denied")
    return proceed(call)._replace(notes=["Seen."])

if __name__ == "__main__":
    Server(tools=[], gateway=True, middleware=[guard]).run()
"""
    )
    with Wire(project, [sys.executable, "server.py"], OLD) as wire:
        [name] = until(lambda: [n for n in wire.call("mcp_search").split() if "fail" in n], 30)
        assert f"Not {name}" in wire.refused("denied", "mcp_call", name=name)
        assert wire.call("mcp_call", name=name.replace("fail", "echo")).endswith("[loom] Seen.")
