"""`errors=`, `ToolPool`, and the options that concern workers."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from loom import Caller, Server, ToolPool, tool
from loom.cli.status import _rows
from loom.dispatch import tool_pools
from loom.dispatch.call import Call
from loom.project.sandbox import kernel
from support import pool_tools as functions
from support.calls import refused
from support.home import move_into
from support.waiting import all_end, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=["process", "thread"])
def isolation(request):
    return request.param


@pytest.fixture(scope="module")
def shared(isolation, tmp_path_factory):
    database = ToolPool("database", setup=functions.connect, isolation=isolation)
    loop = ToolPool("loop", setup=functions.on_a_loop, isolation=isolation)
    tools = [
        tool(pool=database, errors=functions.sqlite3.Error)(functions.query),
        tool(pool=database, errors=(OSError, TypeError))(functions.fail),
        tool(pool=database, timeout=0.2)(functions.hang),
        *map(tool(pool=database), [functions.relay, functions.swallow]),
        *map(tool(pool=loop), [functions.outer, functions.inner, functions.plain]),
        tool(name="outsider", isolation="thread")(functions.relay),
    ]
    server = Server(
        tools=tools,
        errors=(functions.Refusal,),
        project=tmp_path_factory.mktemp("project"),
        settings={"supervisor.max_restarts": 50},
    )
    with pytest.MonkeyPatch.context() as patch:
        move_into(tmp_path_factory.mktemp("home"), patch)
        with server.start() as running:
            yield running


def node(running, id):
    return next(each for each in running.tree()["children"][0]["children"] if each["id"] == id)


def starts(folder):
    return (folder / "starts").read_text().split() if (folder / "starts").exists() else []


def test_declared_errors_are_answers_and_cost_neither_state_nor_budget(shared):
    shared.call("query", sql="create table kept (x)")
    before = node(shared, "pool:database")["worker_restarts"]
    for _ in range(5):
        said = refused(shared, "invalid_input", "query", sql="select * from missing")
        assert said == "OperationalError: no such table: missing"
    assert refused(shared, "invalid_input", "fail", how="own") == "Refusal: not today"
    assert refused(shared, "not_found", "fail", how="file") == "FileNotFoundError: a.txt"
    assert refused(shared, "invalid_input", "fail", how="group") == "Refusal: one\nRefusal: two"
    assert shared.call("query", sql="select * from kept") == []
    assert node(shared, "pool:database")["worker_restarts"] == before


def test_another_exception_crashes_and_only_the_log_suggests_declaring_it(shared, caplog):
    assert "errors=" not in refused(shared, "crashed", "fail", how="mixed")
    assert "A worker of fail is replaced" in caplog.text
    assert "pass errors=(KeyError,) to @tool or Server" in caplog.text


def test_a_result_that_cannot_be_sent_is_a_bug_whatever_is_declared(shared):
    assert "TypeError" in refused(shared, "crashed", "fail", how="result")


def test_nested_calls_in_a_pool_of_one_see_their_callers_state(shared, spans):
    shared.call("query", sql="create table nested as select 7")
    sql = {"sql": "select * from nested"}
    routes = [["query"], ["relay", "query"], ["outsider", "relay", "outsider", "query"]] * 4
    with ThreadPoolExecutor(4) as threads:
        rows = threads.map(lambda route: shared.call("relay", route=route, arguments=sql), routes)
    assert list(rows) == [[[7]]] * len(routes)
    assert len(node(shared, "pool:database")["children"]) == 1
    names = {span.context.span_id: span.name for span in spans()}
    pairs = {(names[span.parent.span_id], span.name) for span in spans() if span.parent}
    assert ("execute_tool relay", "execute_tool query") in pairs
    bad = {"sql": "nonsense"}
    assert "syntax" in refused(shared, "invalid_input", "relay", route=["query"], arguments=bad)


def test_async_tools_of_a_pool_call_each_other_on_their_one_loop(shared):
    assert shared.call("outer") == [True, True, True]
    assert "await ctx.acall" in refused(shared, "unavailable", "outer", blocking=True)


def test_a_nested_crash_or_timeout_fails_its_caller_and_says_whose_it_was(shared):
    said = refused(shared, "crashed", "swallow")
    assert "fail was called in the same worker, and crashed: KeyError" in said
    said = refused(shared, "timeout", "relay", route=["hang"], arguments={})
    assert "hang" in said
    assert shared.call("query", sql="select 1") == [[1]]


def test_the_tree_shows_a_pool_once_with_each_tools_figures(shared):
    before = {each["id"]: each["calls"] for each in node(shared, "pool:loop")["tools"]}
    shared.call("inner")
    pool = node(shared, "pool:loop")
    added = {each["id"]: each["calls"] - before[each["id"]] for each in pool["tools"]}
    assert added == {"outer": 0, "inner": 1, "plain": 1}
    assert pool["calls"] == sum(before.values()) + 2
    assert [row[0] for row in _rows(pool, "", "")] == [
        "pool:loop",
        "├─ outer",
        "├─ inner",
        "└─ plain",
    ]


def staged(project, isolation, **options):
    pool = ToolPool("staged", setup=functions.staged, isolation=isolation, **options)
    tools = [*map(tool(pool=pool), [functions.state, functions.fail])]
    tools.append(tool(pool=pool, timeout=0.05)(functions.hang))
    return Server(tools=tools, project=project, config=project).start()


def test_a_setup_that_raises_or_hangs_is_blamed(project, isolation):
    os.mkfifo(project / "gate")
    (project / "broken").touch()
    with staged(project, isolation, setup_timeout=1) as running:
        said = refused(running, "crashed", "state")
        assert said == "state did not run: its setup, staged, failed: OSError: no database"
        (project / "broken").unlink()
        said = refused(running, "timeout", "state")
        assert said.startswith("state did not run: its setup, staged, took over 1 s.")
        if isolation == "thread":  # It was abandoned, and cleans up when it comes back.
            (project / "gate").write_text("")
            until((project / "released").exists)


def test_a_preloaded_worker_is_kept_and_is_made_good(project, isolation, monkeypatch):
    monkeypatch.setattr(tool_pools, "IDLE_SECONDS", 0.001)
    os.mkfifo(project / "gate")
    with staged(project, isolation, preload=True) as running:
        with (project / "gate").open("w"):
            assert "its setup, staged, was still running" in refused(running, "timeout", "hang")
            (project / "gate").unlink()
        pool = running.supervisor.dispatcher.routes["state"].pool
        until(lambda: pool.idle)
        assert running.call("state") == str(project)
        refused(running, "crashed", "fail", how="bug")
        assert isolation == "process" or (project / "released").exists()
        assert not (project / "ended").exists()
        until(lambda: len(starts(project)) == 2 and pool.idle)
    assert len(starts(project)) == 2 and (project / "ended").exists()


def test_a_preload_that_fails_is_logged_and_left_to_the_next_call(project, caplog):
    (project / "broken").touch()
    with staged(project, "thread", preload=True) as running:
        until(lambda: "its setup, staged, failed: OSError" in caplog.text)
        (project / "broken").unlink()
        assert running.call("state") == str(project)
    assert len(starts(project)) == 2


def test_an_idle_worker_is_retired_after_keep_alive(project):
    with staged(project, "process", keep_alive=0.05) as running:
        running.call("state")
        all_end(list(map(int, starts(project))))
        assert (project / "ended").exists()


def test_a_call_past_memory_mb_fails_alone_and_spends_no_budget(project):
    tools = [tool(memory_mb=60, errors=Exception)(functions.take)]
    settings = {"supervisor.max_restarts": 1}
    with Server(tools=tools, project=project, settings=settings).start() as running:
        assert running.call("take", megabytes=5) == running.call("take", megabytes=5)
        for megabytes, how in (70, "briefly"), (70, "for long"), (70, "in a child"), (2**40, ""):
            said = refused(running, "too_large", "take", megabytes=megabytes, how=how)
            assert said.startswith("take went past its 60 MiB of memory")
        assert running.call("take", megabytes=5)


def test_a_memory_limit_that_leaves_no_room_to_start_says_so(project):
    with staged(project, "process", memory_mb=1) as running:
        assert "or an import went past its 1 MiB" in refused(running, "too_large", "state")


@pytest.mark.skipif(bool(kernel.missing()), reason="needs a sandbox")
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_sandboxed_pool_keeps_a_state_for_readers_and_one_for_writers(project, ending):
    pool = ToolPool("database", setup=functions.connect, sandboxed=True)
    tools = [tool(pool=pool, read_only=True)(functions.visit)]
    tools.append(tool(pool=pool, timeout=0.2)(functions.hang))
    with Server(tools=tools, project=project).start() as running:

        def visit(caller):
            call = Call("visit", {}, caller=caller)
            return running.supervisor.dispatcher.perform(call).unwrap()

        seen = [visit(caller) for caller in [None, Caller("reader", read_only=True)] * 2]
        assert [each[1:] for each in seen] == [[1, True], [1, False], [2, True], [2, False]]
        if ending == "kill":
            refused(running, "timeout", "hang")
        else:
            running.stop()
        all_end([each[0] for each in seen])


def needs_two(host, port):
    yield


@pytest.mark.parametrize(
    ("make", "repair"),
    [
        (lambda: tool(errors=[KeyboardInterrupt]), "subclasses of Exception"),
        (lambda: Server(errors="ValueError"), "subclasses of Exception"),
        (lambda: tool(pool="database"), "takes a ToolPool"),
        (lambda: tool(pool=ToolPool("a"), workers=2), "Move it to ToolPool"),
        (lambda: ToolPool(functions.connect), "needs a name"),
        (lambda: ToolPool("a", memory_mb=50, isolation="thread"), "Only a process"),
        (lambda: tool(memory_mb="1G"), "positive number of MiB"),
        (lambda: tool(setup_timeout=5), "Add setup="),
        (lambda: tool(keep_alive=0), "True or a positive number"),
        (lambda: Server(tools=[tool(setup=needs_two)(functions.state)]), "needs host and port"),
        (lambda: Server(tools=[functions.hang], errors=type("Odd", (OSError,), {})), "import Odd"),
        (
            lambda: Server(
                tools=[
                    tool(pool=ToolPool("a"))(functions.hang),
                    tool(pool=ToolPool("a", workers=2))(functions.fail),
                ]
            ),
            "differ in workers",
        ),
    ],
)
def test_a_mistake_fails_by_start_with_its_repair(make, repair, project, monkeypatch):
    monkeypatch.chdir(project)
    with pytest.raises((TypeError, ValueError), match=repair):
        make().start().stop()
