"""`server.asgi()` in a host's app."""

import asyncio
import sys
import threading
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import mcp as sdk
import psutil
import pytest
from fastapi import FastAPI
from mcp.client.streamable_http import streamable_http_client
from starlette.applications import Starlette
from starlette.routing import Mount

from loom import Http, Server
from support.hosting import hosting
from support.sdk import ERAS, call
from support.unruly_server import echo, hold
from support.waiting import alive, all_end, until
from support.web import TOKEN, Web, answer_on, messages, serving
from support.wire import NEW, OLD, text_of

TOP = Path(__file__).parents[2]
HOST = """
import contextlib, socket, sys, uvicorn
sys.path.append(sys.argv[1])
from examples.mounting import app
from loom import Server, Shell

app.mount("/shell", shell := Server(tools=[Shell]).asgi())
examples_own = app.router.lifespan_context

@contextlib.asynccontextmanager
async def both(app):
    async with examples_own(app), shell.lifespan():
        yield

app.router.lifespan_context = both
listener = socket.create_server(("127.0.0.1", 0))
print(f"serving at http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app)).run([listener])
"""
"""The example's app, with a second server mounted beside the first."""


def health(address, **options):
    response = httpx2.get(f"{address}/health", trust_env=False, **options)
    return response.status_code, response.json()


UP, DOWN = (200, {"status": "up"}), (503, {"status": "down"})


@pytest.fixture
def mounted(project):
    """A FastAPI app with a lifespan, middleware and a route of its own, and Loom at /a/b."""
    mcp = Server(tools=[echo, hold], project=project).asgi(token=TOKEN, allowed_hosts=["a.test"])

    @asynccontextmanager
    async def lifespan(app):
        async with mcp.lifespan():
            yield

    app = FastAPI(lifespan=lifespan)
    app.mount("/a", Starlette(routes=[Mount("/b", mcp)]))

    @app.middleware("http")
    async def pass_on(request, call_next):
        return await call_next(request)

    @app.get("/own")
    async def own():
        return await mcp.running.acall("echo", text="own")

    return mcp, app


def holding(web):
    response = web.post(web.tool_call("hold"))
    rest = messages(response)
    return response, rest, int(next(rest)["params"]["progress"])


def test_it_serves_under_a_prefix_with_every_guard_and_leaves_nothing(mounted):
    async def through_the_sdk(era):
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}) as web:
            streams = streamable_http_client(url, http_client=web)
            async with sdk.Client(streams, mode=era) as client:
                return await call(client, "echo", text="é")

    threads, children = set(threading.enumerate()), set(psutil.Process().children())
    with hosting(mounted[1]) as address:
        web = Web(url := f"{address}/a/b/mcp")
        assert [asyncio.run(through_the_sdk(era)) for era in ERAS] == ["é", "é"]
        assert httpx2.get(f"{address}/own", trust_env=False).json() == "own"
        assert web.status(Authorization="Bearer wrong") == 401
        assert [web.status(Host=host) for host in ("a.test", "other.test")] == [200, 421]
        assert web.status(Origin="https://other.test") == 403
        with web.post(iter([b" " * (32 << 20), b" "])) as response:
            assert response.status == 413
        assert "/a/b/mcp" in str(Web(f"{address}/a/b/other").ask("tools/list"))
        assert health(f"{address}/a/b", headers={"Host": "192.0.2.1"}) == UP
        assert set(psutil.Process().children()) - children
    assert not set(psutil.Process().children()) - children
    until(lambda: not set(threading.enumerate()) - threads)


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_a_disconnect_or_a_restart_costs_only_the_calls_in_flight(mounted, revision):
    mcp, app = mounted
    with hosting(app) as address:
        web = Web(url := f"{address}/a/b/mcp", revision)
        response, _, pid = holding(web)
        response.close()
        all_end([pid])
        _, rest, pid = holding(web)
        [actor] = (c.actor for c in mcp.running.supervisor.which_children() if c.id == "transport")
        actor.kill()
        assert [answer["error"]["code"] for answer in rest] == [-32603]
        all_end([pid])
        assert Web(url, revision).status() == 200 and health(f"{address}/a/b") == UP


def test_a_client_that_hangs_up_once_it_is_answered_loses_nothing(mounted):
    """Its new session lasts, and a message that was accepted is delivered."""

    async def slow_to_end(scope, receive, send):
        async def late(message):
            if message["type"] == "http.response.body" and not message.get("more_body"):
                await asyncio.sleep(0.1)
            await send(message)

        await mounted[0](scope, receive, late)

    with hosting(slow_to_end) as address:
        web = Web(f"{address}/mcp", OLD)
        response, _, pid = holding(web)
        notice = {"method": "notifications/cancelled", "params": {"requestId": web.last_id}}
        with response:
            web.post({"jsonrpc": "2.0", **notice}).close()
            all_end([pid])
        assert web.status() == 200


def test_a_host_that_forgot_the_lifespan_is_told_how(mounted, caplog):
    with hosting(Starlette(routes=[Mount("/", mounted[0])])) as address:
        assert health(address) == DOWN
        assert "lifespan=mcp.lifespan" in Web(f"{address}/mcp").ask("ping")["error"]["message"]
    assert caplog.text.count("lifespan=mcp.lifespan") == 1


def test_it_runs_with_no_host_at_any_path_and_again(project):
    mcp = Server(tools=[echo], project=project).asgi(path="/", allow_unauthenticated=True)
    for _ in range(2):
        with hosting(mcp) as address:
            web = Web(f"{address}/", token=None)
            assert web.status() == 200
            assert web.status(**{"X-Forwarded-For": "192.0.2.1"}) == 403


def test_a_lifespan_that_is_cancelled_as_it_starts_leaves_nothing(mounted):
    async def live():
        async with mounted[0].lifespan():
            await asyncio.Event().wait()

    async def give_up():
        task = asyncio.create_task(live())
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    threads = set(threading.enumerate())
    asyncio.run(give_up())
    until(lambda: not set(threading.enumerate()) - threads)


@pytest.mark.parametrize("own_port", [False, True])
def test_a_slow_login_shell_does_not_outlive_the_server(mounted, home, project, own_port):
    (home / ".profile").write_text(f"echo $$ > {home}/pid; sleep 0.5\n")
    server = Server(tools=[echo], project=project)
    with server.start(Http(port=0, token=TOKEN)) if own_port else hosting(mounted[1]):
        pid = int(until(lambda: (home / "pid").exists() and (home / "pid").read_text()))
    assert not alive(pid)


def test_an_option_that_cannot_apply_is_refused():
    for option, repair in ("port", "the host's server"), ("tokns", "Did you mean 'tokens'"):
        with pytest.raises(TypeError, match=repair):
            Server().asgi(**{option: 1})


def test_health_on_looms_own_port_needs_no_token(project):
    with Server(tools=[echo], project=project).start(http := Http(port=0, token=TOKEN)) as running:
        assert health(address := http.url.removesuffix("/mcp")) == UP
        running.supervisor.terminate_child("router")
        assert health(address) == DOWN


def test_the_example_serves_and_a_signal_lets_calls_finish_and_waits_for_no_stream(project):
    with serving(project, command=(sys.executable, "-c", HOST, TOP)) as server:
        until(lambda: "startup complete" in server.output(), 60)
        assert Web(f"{server.url}/tools/mcp").call("count_words", text="a b c") == "3"
        webs = [Web(f"{server.url}/shell/mcp", revision) for revision in (OLD, NEW)]
        streams = [web.listen() for web in webs]
        # It outlasts the half second in which sse_starlette would end its stream.
        command = "touch {}; until [ -e go ]; do sleep 0.02; done; sleep 0.6; echo finished"
        calls = [w.submit(w.tool_call("shell", command=command.format(w.revision))) for w in webs]
        until(lambda: all((project / web.revision).exists() for web in webs), 30)
        children = [each.pid for each in psutil.Process(server.process.pid).children(True)]
        server.process.terminate()
        for stream in streams:
            assert b'"error"' not in stream.read()
        (project / "go").touch()
        for connection in calls:
            assert "finished" in text_of(answer_on(connection))
        server.process.wait(20)
        assert "Application shutdown complete" in server.output()
        assert "Traceback" not in server.output()
        all_end(children)
