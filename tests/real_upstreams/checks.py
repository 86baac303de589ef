"""Third-party servers through Loom. `scripts/real-upstreams` runs this; the usual tests do not."""

import json
import socket

import psutil
import pytest

from support.command import run_loom
from support.real_servers import CODECLONE, EVERYTHING, from_npm, from_pypi, listening, substance
from support.repos import write
from support.schemas import assert_portable
from support.upstreams import configure, kill_during, node_of, relayed
from support.waiting import all_end, until
from support.wire import NEW, OLD, Wire, text_of

pytestmark = pytest.mark.timeout(600)

CALLS = {
    "echo": {"message": "héllo"},
    "get-sum": {"a": 2, "b": 3.5},
    "get-tiny-image": {},
    "get-structured-content": {"location": "Chicago"},
    "get-resource-links": {"count": 2},
    "get-annotated-message": {"messageType": "error", "includeImage": True},
}
TWIN = "def {}(rows):\n" + "".join(
    f"    for row in rows:\n        if row > {n}:\n            print(row + {n})\n" for n in range(8)
)


@pytest.fixture(scope="module")
def everything():
    return from_npm(EVERYTHING, "mcp-server-everything")


@pytest.fixture(scope="module")
def codeclone():
    return from_pypi(CODECLONE, "codeclone-mcp")


def result_of(wire, tool, /, **arguments):
    return wire.answer(wire.begin(tool, **arguments))["result"]


def assert_as_if_direct(wire, program, project):
    tools = until(lambda: relayed(wire), 60)
    for tool in tools.values():
        assert_portable(tool)
    with Wire(project, [program, "stdio"], OLD) as direct:
        for name, arguments in CALLS.items():
            through = result_of(wire, f"all_{name.replace('-', '_')}", **arguments)
            assert substance(through) == substance(result_of(direct, name, **arguments))
    assert "is 5" in wire.call("all_get_sum", a="2", b="3")
    assert result_of(wire, "all_get_sum", a="two", b=3)["isError"]


def begin_long_call(wire):
    """Returns once the upstream has reported progress."""
    name, arguments = "all_trigger_long_running_operation", {"duration": 50, "steps": 500}
    id = wire.send("tools/call", name=name, arguments=arguments, _meta={"progressToken": 1})
    progress = wire.expect(lambda message: message.get("method") == "notifications/progress")
    assert progress["params"]["total"] == 500
    return id


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_everything_works_on_stdio_and_returns_after_a_kill(everything, project, revision):
    configure({"name": "all", "command": everything, "args": ["stdio"]})
    with Wire(project, revision=revision) as wire:
        assert_as_if_direct(wire, everything, project)
        id = begin_long_call(wire)
        psutil.Process(node_of(wire, "all")["pid"]).kill()
        assert text_of(wire.answer(id)).startswith("error[crashed]")
        assert wire.call("all_echo", message="back") == "Echo: back"
        pid = node_of(wire, "all")["pid"]
    all_end([pid])
    assert "args-prompt(city*, state)" in run_loom(project, "servers", "prompts", "all").stdout
    assert "demo://resource/" in run_loom(project, "servers", "resources", "all").stdout


@pytest.mark.parametrize(("kind", "path"), [("streamableHttp", "mcp"), ("sse", "sse")])
def test_everything_works_over_http_and_is_found_again(everything, project, kind, path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    configure({"name": "all", "url": f"http://127.0.0.1:{port}/{path}"})

    def echoes():
        return not result_of(wire, "all_echo", message="back").get("isError")

    with listening(everything, kind, port) as first, Wire(project) as wire:
        assert_as_if_direct(wire, everything, project)
        id = begin_long_call(wire)
        first.kill()
        assert text_of(wire.answer(id)).startswith("error[crashed]")
        with listening(everything, kind, port):
            until(echoes, 40)
        with listening(everything, kind, port):  # It was idle, and its session is forgotten.
            until(echoes, 40)


def test_codeclone_finds_a_clone_and_returns_after_a_kill(codeclone, project):
    write(project, {"a.py": TWIN.format("one"), "b.py": TWIN.format("two")})
    configure({"name": "clones", "command": codeclone})
    with Wire(project) as wire:
        for tool in until(lambda: relayed(wire), 60).values():
            assert_portable(tool)
        dead = kill_during(wire, "clones", "clones_analyze_repository", root=str(project))
        assert json.loads(wire.call("clones_analyze_repository", root=str(project)))["run_id"]
        found = wire.call("clones_check_clones", max_results="5")
        assert "a.py" in found and "b.py" in found
        pid = node_of(wire, "clones")["pid"]
        assert pid != dead
    all_end([pid])
