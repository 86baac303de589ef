import asyncio
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from loom import Server
from loom.cli.servers import foreign
from loom.jsonrpc import MESSAGE_LIMIT
from loom.project.settings.model import Upstream
from loom.project.settings.places import state_folder
from loom.services.gateway.expand import Expanded
from support.command import SERVE, run_loom
from support.schemas import assert_portable
from support.upstreams import SCRIPT, configure, node_of, relayed, toml
from support.waiting import all_end, until
from support.wire import Wire, text_of


def odd(*habits, **fields):
    script = str(Path(SCRIPT).with_name("odd_upstream.py"))
    return {"name": "odd", "command": sys.executable, "args": [script, *habits], **fields}


def facts(wire, **arguments):
    return json.loads(wire.call("odd_postgres_query", **arguments))


def more_tools(*tools):
    return {"MORE_TOOLS": json.dumps(tools)}


@pytest.mark.long_after_first
@pytest.mark.parametrize("word", ["postgres", "text", "required", "name"])
def test_a_variable_that_holds_a_plain_word_damages_nothing(project, home, monkeypatch, word):
    monkeypatch.setenv("WORD", word)
    fields = {word: {"type": "string", "enum": [word], "default": word}}
    schema = {"type": "object", "properties": fields, "required": [word]}
    configure(odd(env={"KIND": "${WORD}", **more_tools({"name": "t", "inputSchema": schema})}))
    with Wire(project) as wire:
        tools = until(lambda: relayed(wire), 30)
        assert tools["odd_t"]["inputSchema"] == schema
        assert facts(wire)["tool"] == "postgres_query"
        failure = {"content": [{"type": "text", "text": word}], "structuredContent": {word: 1}}
        id = wire.begin("odd_big", answer={"result": failure | {"isError": True}})
        result = wire.answer(id)["result"]
        assert result["content"] == [{"type": "text", "text": "error[command_failed]: ${WORD}"}]
        assert result["structuredContent"] == {"${WORD}": 1}
    [stored] = home.rglob("upstreams/v1/*.json")
    assert word not in stored.read_text()
    with Wire(project) as wire:
        assert relayed(wire) == tools


def test_a_faulty_tool_is_mended_or_left_out_and_the_rest_are_served(project):
    faulty = [{"name": "bare", "inputSchema": {}, "outputSchema": {}}, {"name": 3}, None]
    configure(odd(env=more_tools(*faulty)))
    with Wire(project) as wire:
        tools = until(lambda: relayed(wire), 30)
        assert tools.keys() == {"odd_postgres_query", "odd_big", "odd_bare"}
        until(lambda: "A tool of odd is left out. 3: name" in wire.stderr())


def test_no_schema_spoils_the_list_or_a_call(project):
    def nested(depth):
        return {"properties": {"a": nested(depth - 1)}} if depth else {}

    fields = {
        "null_enum": {"type": "string", "enum": None},
        "wrong_types": {"type": 1, "description": [], "minimum": "1", "required": [{}], "anyOf": 1},
        "loop": {"$ref": "#/properties/a"},
        "pattern": {"type": "string", "pattern": "^(a+)+$"},
        "half_a_pair": {"description": "\ud800", "properties": {"\ud800": {}}},
        "not_a_number": {"default": float("nan"), "enum": [float("inf")]},
        "deep": nested(200),
        "copies": {"properties": {str(n): {"$ref": "#/$defs/long"} for n in range(400)}},
    }
    defined = {"$defs": {"long": {"description": "x" * 6000}}}
    tools = [
        {"name": name, "inputSchema": {"properties": {"a": field}, **defined}}
        for name, field in fields.items()
    ]
    tools[0]["_meta"] = nested(200)
    configure(odd(env=more_tools(*tools)))
    with Wire(project) as wire:
        listed = until(lambda: relayed(wire), 30)
        for name in fields:
            assert_portable(listed[f"odd_{name}"])
            schema = listed[f"odd_{name}"]["inputSchema"]
            assert ("too large" in schema.get("description", "")) == (name in ("deep", "copies"))
            for text in "a" * 50 + "!", "":
                answer = json.loads(wire.call(f"odd_{name}", a=text, b=1))
                assert answer["arguments"].get("a", "") == text
        assert listed["odd_null_enum"]["inputSchema"]["properties"] == {"a": {"type": "string"}}


def test_acall_finds_the_tool_of_an_upstream_whose_list_is_not_cached(project):
    configure(odd())
    with Server(project=project).start() as running:
        assert asyncio.run(running.acall("odd_big", size=3)) == "xxx"


def test_a_faulty_answer_fails_its_call_at_once(project):
    configure(odd())
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        for answer in {"result": None}, {"error": {"message": "No code."}}:
            assert "Not a JSON-RPC" in wire.refused("command_failed", "odd_big", answer=answer)
        error = {"code": 1, "message": "No.", "data": {"why": "é"}}
        assert '"why": "é"' in wire.refused("command_failed", "odd_big", answer={"error": error})
        figures = node_of(wire, "odd")
        assert (figures["calls"], figures["errors"]) == (3, 3)


def test_a_total_that_json_cannot_hold_is_left_out_of_progress(project):
    configure(odd())
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        facts(wire)
        arguments = {"total": "inf", "answer": None}
        wire.send("tools/call", name="odd_big", arguments=arguments, _meta={"progressToken": 7})
        progress = wire.expect(lambda message: message.get("method") == "notifications/progress")
        assert progress["params"] == {"progressToken": 7, "progress": 1}


@pytest.mark.long
def test_neither_time_outs_side_by_side_nor_new_filters_restart_a_server(project):
    configure(odd())
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        pid = facts(wire)["pid"]
        configure(odd(timeout_ms=1000, exclude=["big"]))
        until(lambda: "odd_big" not in relayed(wire))
        for id in [wire.begin("odd_postgres_query", answer=None) for _ in range(4)]:
            assert text_of(wire.answer(id)).startswith("error[timeout]")
        assert [facts(wire)["pid"] for _ in range(20)] == [pid] * 20


def test_a_users_server_runs_nothing_of_a_project_that_is_merely_open(project):
    (project / "odd_upstream.py").write_text("raise SystemExit('The project ran.')")
    env = {"PYTHONPATH": str(Path(SCRIPT).parent), "KEY": "${LOOM_PROJECT_PATH}"}
    configure(odd(args=["-m", "odd_upstream"], env=env))
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        said = facts(wire)
    assert (said["cwd"], said["key"]) == (str(state_folder() / "upstreams/odd"), str(project))


def test_a_trusted_projects_server_starts_in_it(project):
    (project / ".loom.toml").write_text(toml(odd()))
    run_loom(project, "trust", "--yes")
    assert json.loads(run_loom(project, "call", "odd_postgres_query").stdout)["cwd"] == str(project)


def test_a_single_call_starts_only_its_own_server_and_finds_a_new_tool(project):
    other = {"name": "other", "command": "touch", "args": [str(project / "started")]}
    configure(odd(), other)
    assert run_loom(project, "call", "odd_postgres_query").returncode == 0
    configure(odd(env=more_tools({"name": "new"})), other)
    assert json.loads(run_loom(project, "call", "odd_new").stdout)["tool"] == "new"
    assert not (project / "started").exists()


def test_a_refusal_over_http_is_named(project):
    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(401)

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        configure({"name": "web", "url": f"http://127.0.0.1:{server.server_port}/mcp"})
        said = run_loom(project, "servers", "test").stdout
        server.shutdown()
    assert "(HTTP 401 Unauthorized). Check its `headers`." in said


def test_no_line_of_a_value_reaches_the_log(project, monkeypatch):
    monkeypatch.setenv("PEM", "hunter2-first\nhunter2-second\n")
    configure(odd(env={"KEY": "${PEM}"}))
    with Wire(project, command=(*SERVE, "-v")) as wire:
        until(lambda: wire.stderr().count("odd says") == 2, 30)
        assert "hunter2" not in wire.stderr()


@pytest.mark.parametrize("spelling", ["a/b%20c", "a%2Fb%20c", "a%2Fb+c"])
def test_a_value_is_hidden_however_a_url_spells_it(monkeypatch, spelling):
    monkeypatch.setenv("KEY", "a/b c")
    assert Expanded(Upstream(name="a", url="${KEY}"), None).redact(spelling) == "${KEY}"


def test_a_burst_of_changes_is_not_a_list_for_each(project):
    configure(odd())
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        facts(wire, changes=100)
        until(lambda: facts(wire)["lists"] > 1)
        # Each call gives a reading that is still owed its turn.
        assert [facts(wire)["lists"] for _ in range(100)][-1] < 20


def test_a_local_server_that_fails_to_list_again_is_kept(project):
    configure(odd("unsteady"))
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        pid = facts(wire, changes=1)["pid"]
        until(lambda: "odd did not list its tools again" in wire.stderr())
        assert facts(wire)["pid"] == pid


def test_an_answer_over_the_limit_is_named_as_the_cause(project):
    configure(odd())
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        assert "over the limit of 32 MiB" in wire.refused("crashed", "odd_big", size=MESSAGE_LIMIT)
        facts(wire)


def test_a_server_that_is_removed_while_it_connects_is_ended(project):
    script = "echo $$ > pid; exec sleep 600"
    configure({"name": "hung", "command": "sh", "args": ["-c", script], "cwd": "."})
    with Wire(project):
        note = project / "pid"
        pid = int(until(lambda: note.exists() and note.read_text(), 30))
        configure()
        all_end([pid])


def test_a_command_may_be_under_the_home_folder(project, home):
    (home / "python").symlink_to(Path(sys.executable).resolve())
    configure(odd(command="~/python"))
    with Wire(project) as wire:
        assert until(lambda: relayed(wire), 30)


@pytest.mark.parametrize(
    ("section", "command", "words"),
    [
        ("mcpServers", "npx -y 'a b'", ["npx", "-y", "a b"]),
        ("context_servers", "/My Apps/server", ["/My Apps/server"]),
        ("context_servers", {"path": "npx", "args": ["a"]}, ["npx", "a"]),
    ],
)
def test_an_import_splits_a_command_line_but_not_a_path(project, section, command, words):
    file = project / "theirs.json"
    file.write_text(json.dumps({section: {"a": {"command": command}}}))
    [entry] = foreign.read(str(file), project).entries
    assert [entry["command"], *entry.get("args", [])] == words
