"""The pipes: what may be on their other ends, and what must stay off them."""

import json
import os
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from support.command import SERVE, run_loom
from support.repos import write
from support.unruly_server import SCRIPT
from support.waiting import all_end, until
from support.wire import NEW, OLD, Wire, handshake, lines, request, text_of

MIB = 1 << 20
READ = {"name": "file_read", "arguments": {"path": "a"}}

CROWDED = """
import os, resource
from loom import Server, ServerInfo
resource.setrlimit(resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
held = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
Server(tools=[ServerInfo]).run()
"""


def test_a_request_that_is_piped_in_gets_its_answer(project):
    write(project, {"a": "text\n"})
    done = run_loom(project, "mcp", input=lines(request(1, "tools/call", READ)))
    assert (done.returncode, done.stderr) == (0, "")
    assert text_of(json.loads(done.stdout)) == "text\n"


def test_verbose_logs_each_call_on_standard_error(project):
    done = run_loom(project, "mcp", "-v", input=lines(request(1, "tools/call", READ)))
    assert "file_read: not_found" in done.stderr
    assert json.loads(done.stdout)["id"] == 1


def test_requests_may_come_from_a_file_and_answers_go_to_one(project):
    calls = [request(id, "tools/call", READ, OLD) for id in range(50)]
    write(project, {"a": "text\n", "in": lines(*handshake(), *calls).rstrip("\n")})
    with open(project / "in") as source, open(project / "out", "w") as sink:
        subprocess.run(SERVE, cwd=project, stdin=source, stdout=sink, timeout=60, check=True)
    hello, *answers = map(json.loads, (project / "out").read_text().splitlines())
    assert hello["result"]["serverInfo"]["name"] == "loom"
    assert {each["id"]: text_of(each) for each in answers} == dict.fromkeys(range(50), "text\n")


@pytest.mark.parametrize("closed", ["<&-", ">&-"])
def test_a_closed_standard_stream_is_a_client_that_has_left(project, closed):
    done = subprocess.run(
        ["sh", "-c", f'exec "$@" {closed}', "sh", *SERVE],
        cwd=project,
        input=lines(request(1, "tools/list")).encode(),
        capture_output=True,
        timeout=60,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_a_host_with_many_open_files_can_serve(project):
    with Wire(project, [sys.executable, "-c", CROWDED]) as wire:
        assert json.loads(wire.call("server_info"))["tool_count"] == 1


@pytest.mark.parametrize("id_last", [False, True])
def test_a_message_over_32_mib_is_refused_under_its_own_id(shared, id_last):
    wire = shared(NEW)
    call = request("big", "tools/call", {"name": "echo", "arguments": {"text": "x" * 33 * MIB}})
    if id_last:
        call["id"] = call.pop("id")
    wire.write(lines(call).encode())
    error = wire.answer("big")["error"]
    assert error["code"] == -32600
    assert "too_large" in error["message"] and "32 MiB" in error["message"]
    assert wire.call("echo", text="next") == "next"


def test_a_message_under_32_mib_is_served(shared):
    answer = shared(NEW).call("shell", command="wc -c", stdin="x" * 31 * MIB)
    assert answer.split()[0] == str(31 * MIB)


@pytest.mark.parametrize("tool", ["chatter", "chatter_here"])
def test_a_tool_neither_prints_on_the_wire_nor_reads_it(shared, tool):
    wire = shared(NEW)
    before = len(wire.stderr())
    assert wire.call(tool) == "''"
    assert wire.stderr()[before:] == "from print\nfrom the descriptor\nfrom a child\n"


def test_a_client_that_pauses_its_reading_loses_no_answer(shared):
    wire = shared(NEW)
    marker = Path(json.loads(wire.call("server_info"))["root"], "went on")
    texts = {
        wire.begin("echo", text=text): text for text in (f"{n:02}" * 15_000 for n in range(40))
    }
    last = wire.begin("shell", command="touch 'went on'")
    until(marker.exists)
    assert {id: text_of(wire.answer(id)) for id in texts} == texts
    assert "result" in wire.answer(last)


def test_input_is_taken_again_once_a_client_far_behind_has_caught_up(shared):
    wire, sent = shared(NEW), []

    def send_all():
        for _ in range(40):
            sent.append(wire.send("x" * MIB))  # The error repeats the method's name.

    with ThreadPoolExecutor() as threads:
        threads.submit(send_all)
        until(lambda: len(sent) >= 33)
        answers = [wire.expect(lambda message: "error" in message) for _ in range(40)]
    assert sorted(answer["id"] for answer in answers) == sent


@pytest.mark.long
def test_a_client_that_never_reads_costs_bounded_memory_and_cannot_hold_the_server(project):
    with Wire(project, SCRIPT) as wire:
        server = psutil.Process(wire.process.pid)
        before = server.memory_info().rss
        flood = {"to": 2000, "label": "x" * 100_000}
        wire.send("tools/call", name="count", arguments=flood, _meta={"progressToken": 1})
        until((project / "counted").exists, 30)
        assert server.memory_info().rss - before < 100 * MIB
        descendants = wire.descendants()
        wire.process.stdin.close()
        all_end([server.pid, *descendants], timeout=20)


@pytest.mark.long
def test_the_server_ends_when_a_client_far_behind_closes_its_input(project):
    with Wire(project) as wire:
        for _ in range(3):
            wire.send("x" * 11 * MIB)  # The error repeats the method's name.
        pipe = wire.process.stdin.fileno()
        os.set_blocking(pipe, False)
        while select.select([], [pipe], [], 0.5)[1]:  # Until the server takes no more.
            os.write(pipe, b" " * 4096)
        wire.process.stdin.close()
        assert wire.process.wait(20) == 0


def test_the_server_ends_when_its_output_is_closed(project):
    with Wire(project) as wire:
        wire.process.stdout.close()
        wire.send("tools/list")
        assert wire.process.wait(10) == 0
        assert wire.stderr() == ""


def test_at_a_terminal_it_says_how_to_connect_and_leaves_the_terminal_blocking(project):
    keyboard, terminal = os.openpty()
    try:
        os.write(keyboard, b"\x04")
        done = subprocess.run(
            SERVE, cwd=project, stdin=terminal, stdout=terminal, stderr=subprocess.PIPE, timeout=60
        )
        assert os.get_blocking(terminal)
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert done.returncode == 0
    assert b"waiting for an MCP client" in done.stderr
    [config] = (json.loads(line) for line in done.stderr.splitlines() if b"mcpServers" in line)
    entry = config["mcpServers"]["loom"]
    assert (entry["command"], *entry["args"]) == SERVE
