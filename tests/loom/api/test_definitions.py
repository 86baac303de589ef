import asyncio
import os
import socket
import sys
import threading
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

import loom
from loom import (
    Address,
    Context,
    Document,
    Form,
    Running,
    Server,
    Supervisor,
    ToolError,
    prompt,
    resource,
    tool,
)
from support import api_tools
from support.library_server import library
from support.schemas import assert_portable
from support.waiting import all_end, until


def fine(text: str) -> str:
    return text


def bare(text):
    return text


def unsendable(peer: socket.socket) -> None: ...


def field_default(count: int = Field(3, alias="n")) -> None: ...


def streaming():
    yield "part"


def pair(one: str, two: str) -> None: ...


class Nested(BaseModel):
    inner: dict[str, int]


@pytest.mark.parametrize(
    ("make", "repair"),
    [
        (lambda: Server(tools=[fine, fine]), "Rename one"),
        (lambda: Server(tools=[bare]), "text: str"),
        (lambda: Server(tools=[unsendable]), "Use text, numbers"),
        (lambda: Server(tools=[field_default]), "the name that clients should use"),
        (lambda: Server(tools=[streaming]), "Return its result"),
        (lambda: Server(tools=[tool(name="inner")(lambda: "")]), 'isolation="thread"'),
        (lambda: Server(tools=[tool(name="a b")(fine)]), "letters, digits"),
        (lambda: Server(tools=fine), r"Write tools=\[...\]"),
        (lambda: Server(tools=[prompt(fine)]), "Pass it in prompts="),
        (lambda: Server(resources=[fine]), "Mark a function @resource"),
        (lambda: Server(resources=[resource("a://b")(fine)]), "Put {text} in its URI"),
        (lambda: Server(resources=[resource("a://{text}/{x}")(fine)]), "Add a parameter `x"),
        (lambda: Server(resources=[resource("a://{text")(fine)]), "Write a template"),
        (lambda: Server(resources=[resource("a://{text}")(fine)] * 2), "Give each its own"),
        (lambda: Server(prompts=[fine, fine]), r"@prompt\(name="),
        (lambda: Server(prompts=[bare]), "Prompt bare: text has no annotation"),
        (lambda: Server(prompts=[prompt(complete={"txt": []})(fine)]), "Did you mean 'text'"),
        (lambda: Server(prompts=[prompt(complete={"text": pair})(fine)]), "one argument"),
        (lambda: resource(fine), "needs a URI"),
        (lambda: tool(setup=fine), "`yield` it"),
        (lambda: tool("named"), "keyword arguments only"),
        (lambda: Form("?", Nested), "Use text, a number"),
    ],
)
def test_a_mistake_fails_by_start_with_its_repair(make, repair, project, monkeypatch):
    monkeypatch.chdir(project)
    with pytest.raises((TypeError, ValueError), match=repair):
        make().start().stop()


def test_every_exported_name_loads():
    assert [name for name in loom.__all__ if getattr(loom, name) is None] == []


def test_models_are_published_portably_and_checked_in_the_worker(project):
    with Server(tools=[api_tools.ship, api_tools.forward], project=project).start() as running:
        assert_portable(running.tools()[0])
        parcel = {"weight": "2", "due": "2030-01-02", "parts": [{"weight": 1}]}
        shipped = running.call("ship", parcel=parcel)
        assert (shipped["due"], shipped["parts"][0]["weight"]) == ("2030-01-02", 1)
        assert running.call("forward")["weight"] == 5
        with pytest.raises(ToolError, match=r"invalid_input.*parcel.weight.*greater than 0"):
            running.call("ship", parcel={"weight": 0})


def test_mixed_content_keeps_its_order(project):
    @tool(isolation="thread")
    def mixed(size: Annotated[int, Field(ge=1)] = 1) -> list:
        return [Document("a://b", b"\xff" * size), "after"]

    with Server(tools=[mixed], project=project).start() as running:
        document, text = running.call("mixed").blocks
    assert (document["resource"]["blob"], text["text"]) == ("/w==", "after")


@pytest.mark.parametrize("counter", [api_tools.count, api_tools.count_async])
def test_setup_runs_once_a_worker_again_after_a_crash_and_ends_at_stop(counter, project):
    with Server(tools=[counter], project=project).start() as running:
        assert [running.call(counter.name) for _ in range(2)] == [1, 2]
        with pytest.raises(ToolError, match="crashed"):
            running.call(counter.name, crash=True)
        assert running.call(counter.name) == 1
    assert (project / "closed.txt").read_text() == "after 1"


def test_a_plain_functions_worker_stays_lean(project):
    (project / "lean_tool.py").write_text(
        "import sys\nfrom loom import Context, Form, Server, resource\n"
        "@resource('a://modules')\ndef modules(ctx: Context): return sorted(sys.modules)\n"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(project)
        server = Server(tools=[], resources=[__import__("lean_tool").modules], project=project)
        with server.start() as running:
            loaded = running.read("a://modules")
        del sys.modules["lean_tool"]
    heavy = "dataclasses", "logging", "pydantic", "asyncio", "inspect", "mcp"
    assert '"lean_tool"' in loaded and [name for name in heavy if f'"{name}"' in loaded] == []


def test_cancelling_acall_cancels_an_async_tool_in_the_hosts_memory(project):
    began, ended = threading.Event(), threading.Event()

    @tool(isolation="thread")
    async def linger(ctx: Context) -> None:
        began.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    async def host():
        async with Server(tools=[linger], project=project).start() as running:
            task = asyncio.create_task(running.acall("linger"))
            assert await asyncio.to_thread(began.wait, 10)
            task.cancel()
            assert await asyncio.to_thread(ended.wait, 10)

    asyncio.run(host())


def test_a_hosts_supervisor_restarts_the_tree_and_ends_its_workers(project):
    address = Address()
    host = Supervisor(Server(tools=[api_tools.pid], project=project).child_specs(address=address))
    host.start()
    try:
        first = address.wait()
        pids = [Running(first).call("pid")]
        first.kill()
        until(lambda: address.current not in (None, first))
        pids.append(Running(address.wait()).call("pid"))
    finally:
        host.stop()
    assert len({*pids, os.getpid()}) == 3
    all_end(pids)


def test_python_reads_resources_even_when_read_only_but_cannot_answer_questions(project):
    (project / "subject.txt").write_text("it")
    with library(project=project, settings={"mcp.read_only": True}).start() as running:
        assert running.read("lib://bytes") == b"\0\xff"
    with library(project=project).start() as running, pytest.raises(ToolError, match="MCP client"):
        running.call("confirm")
