"""Calls over HTTP, and how they end: by answer, cancellation, restart or signal."""

import signal
import subprocess
import sys

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from loom import DecisionLog, FileRead, Server, Shell
from loom.transports import Http
from support.repos import write
from support.sdk import ERAS, call
from support.unruly_server import count, echo, hold
from support.waiting import all_end, until
from support.web import TOKEN, Web, answer_on, messages, serving
from support.wire import NEW, OLD, text_of

both_eras = pytest.mark.parametrize("revision", [OLD, NEW])


def start(project, **options):
    http = Http(port=0, token=TOKEN, **options)
    return http, Server(tools=[echo, hold, count, Shell], project=project).start(http)


def holding(web):
    """A call that never ends: its response, its remaining messages and its worker's pid."""
    response = web.post(web.tool_call("hold"))
    rest = messages(response)
    return response, rest, int(next(rest)["params"]["progress"])


def waiting_shell(web, project, name):
    """A command that runs until the file `go` exists: its connection and its pid."""
    command = f"echo $$ > {name}; until [ -e go ]; do sleep 0.02; done; echo finished"
    connection = web.submit(web.tool_call("shell", command=command))
    file = project / name
    return connection, int(until(lambda: file.exists() and file.read_text()))


def refuses_connections(web):
    connection = web.connect()
    try:
        connection.connect()
    except ConnectionError:
        return True
    connection.close()
    return False


def test_an_unopened_transport_imports_no_server_and_shows_no_token():
    script = (
        f"import sys; from loom.transports import Http; print(Http(token={TOKEN!r}));"
        "print(sorted({'mcp', 'uvicorn', 'starlette', 'ssl'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.endswith("\n[]\n") and TOKEN not in output


@pytest.mark.anyio
async def test_the_sdk_client_of_each_era_gets_progress_and_an_answer(project):
    steps = []

    async def note(done, total, message):
        steps.append(done)

    http, running = start(project)
    with running:
        for era in ERAS:
            async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}) as web:
                streams = streamable_http_client(http.url, http_client=web)
                async with mcp.Client(streams, mode=era) as client:
                    assert await call(client, "echo", text="é") == "é"
                    await client.call_tool("count", {"to": 2}, progress_callback=note)
    assert steps == [1, 2, 1, 2]


@both_eras
@pytest.mark.parametrize("mode", [{}, {"json_response": True}, {"stateless": True}], ids=str)
def test_a_disconnect_ends_the_work(project, revision, mode, caplog):
    http, running = start(project, **mode)
    with running:
        web = Web(http.url, revision)
        connection, pid = waiting_shell(web, project, "pid")
        connection.close()
        all_end([pid])
        assert web.status() == 200
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_cancellation_ends_the_worker_of_that_session_alone(project):
    http, running = start(project)
    with running:
        web, other = Web(http.url, OLD), Web(http.url, OLD)
        connection, _ = waiting_shell(other, project, "pid")
        response, _, pid = holding(web)
        assert web.last_id == other.last_id
        notice = {"method": "notifications/cancelled", "params": {"requestId": web.last_id}}
        with response, web.post({"jsonrpc": "2.0", **notice}):
            all_end([pid])
        (project / "go").touch()
        assert "finished" in text_of(answer_on(connection))


@both_eras
def test_a_restart_fails_the_calls_in_flight_and_keeps_the_socket(project, revision):
    http, running = start(project)
    with running:
        web = Web(http.url, revision)
        _, rest, pid = holding(web)
        id = web.last_id
        silent, shell = waiting_shell(web, project, "pid")
        [actor] = (c.actor for c in running.supervisor.which_children() if c.id == "transport")
        actor.kill()
        assert web.status() == (404 if revision == OLD else 200)
        answers = [*rest, answer_on(silent)]
        assert [(a["id"], a["error"]["code"]) for a in answers] == [(id, -32603), (id + 1, -32603)]
        all_end([pid, shell])
        assert Web(http.url, revision).call("echo", text="again") == "again"
        assert Web(http.url, token=None).status() == 401
    assert refuses_connections(web)


@pytest.mark.long_after_first
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_calls_finish_and_waits_for_no_stream(project, number):
    with serving(project, "--http", "--port", 0) as server:
        webs = [Web(server.url, revision) for revision in (OLD, NEW)]
        streams = [web.listen() for web in webs]
        calls = [waiting_shell(web, project, web.revision)[0] for web in webs]
        idle = webs[0].connect()
        idle.connect()
        server.process.send_signal(number)
        for stream in streams:
            assert b'"error"' not in stream.read()
        assert refuses_connections(webs[0])
        (project / "go").touch()
        for connection in calls:
            assert "finished" in text_of(answer_on(connection))
        assert server.process.wait(20) == 0
        assert server.output() == f"loom: serving at {server.url}\n"


@pytest.mark.parametrize("ending", ["a second signal", "the grace time"])
def test_a_call_that_goes_on_is_cut_short_by(project, ending):
    grace = 600 if ending == "a second signal" else 0.05
    with serving(project, "--http", "--port", 0, "--grace", grace) as server:
        web = Web(server.url)
        connection, pid = waiting_shell(web, project, "pid")
        server.process.terminate()
        if ending == "a second signal":
            until(lambda: refuses_connections(web))
            server.process.terminate()
        assert answer_on(connection)["error"]["code"] == -32603
        assert server.process.wait(20) == 0
        all_end([pid])


def test_the_settings_can_choose_http_and_the_flags_shape_it(project):
    write(project, {".loom.toml": "[mcp]\ntransport = 'http'\n"})
    flags = ["--json-response", "--stateless-http", "--allow-unauthenticated"]
    flags += ["--allowed-host", "loom.test", "--allowed-origin", "https://app.test"]
    with serving(project, "--port", 0, *flags, token=None) as server:
        web = Web(server.url, OLD, token=None)
        headers = {"Host": "loom.test", "Origin": "https://app.test"}
        with web.post(web.request("tools/list"), headers) as response:
            assert (response.status, response.headers["content-type"]) == (200, "application/json")
        assert "Mcp-Session-Id" not in web.headers
        assert "warning: there is no token" in server.output()


@both_eras
def test_two_clients_of_one_name_are_each_told_of_a_decision(project, revision):
    write(project, {"a.py": "x = 1\n"})
    http = Http(port=0, token=TOKEN)
    with Server(tools=[DecisionLog, FileRead], project=project).start(http):
        first, second = Web(http.url, revision), Web(http.url, revision)
        first.call("decision_log", node_type="decision", title="Cents", files=["a.py"])
        assert "Cents" in first.call("file_read", path="a.py")
        assert "Cents" in second.call("file_read", path="a.py")
        if revision == OLD:
            assert "Cents" not in first.call("file_read", path="a.py")
