import os
import re
import shlex
import signal
import sys
import threading
from urllib.request import ProxyHandler, build_opener

import pytest

from loom import Server
from loom.dispatch.call import Call
from loom.services.jobs import registry
from loom.services.jobs.log import LIMIT, Log
from loom.services.jobs.registry import Jobs
from loom_tools.api.budget import DEFAULT
from loom_tools.commands.raw_copy import RawCopy
from support.calls import refused
from support.no_history import loom as loom
from support.repos import write
from support.waiting import all_end, until
from support.wire import Wire

pytestmark = pytest.mark.slow

PYTHON = shlex.quote(sys.executable)


def jobs_of(loom):
    return next(each for each in loom.supervisor.dispatcher.services if isinstance(each, Jobs))


def start(loom, command, **arguments):
    said = loom.call("shell", command=command, background=True, **arguments)
    id = re.match(r"job: (\w+)\n", said)[1]
    return lambda action, **fields: loom.call("shell_job", action=action, job=id, **fields)


def test_a_dev_server_is_started_awaited_fetched_and_stopped(loom, project):
    write(project, {"site/index.html": "hello"})
    job = start(loom, f"echo $$; exec {PYTHON} -m http.server -b 127.0.0.1 0", cwd="site")
    banner = job("wait", until=r"port \d+")
    assert "still running" in banner
    port = re.search(r"port (\d+)", banner)[1]
    assert build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}").read() == b"hello"
    assert "Serving" not in job("wait", until="GET / ")
    assert job("stop").endswith("job 1: stopped")
    all_end([int(banner.split()[0])], timeout=0)


def test_an_ended_job_keeps_its_output_and_its_code(loom):
    job = start(loom, r"printf '\033[31mbad\033[0m é\n10%%\r100%%\n' >&2; exit 3")
    until(lambda: "exit code 3" in loom.call("shell_job", action="list"))
    assert job("read").startswith("bad é\n100%\n[loom] ")
    assert job("read") == "[loom] job 1: exit code 3"
    refused(loom, "io_error", "shell_job", action="write", job="1", input="late")


def test_a_prompt_is_seen_and_answered(loom):
    job = start(loom, f"read a; {PYTHON} -c 'print(input(\"Name? \") * 2)'; cat", stdin="first\n")
    assert job("wait", until=r"Name\?").startswith("Name? ")
    assert "abab" in job("write", input="ab", until="abab")
    assert "exit code 0" in job("write", input="\x04") + job("wait")


def test_a_wait_that_runs_out_is_no_error_and_a_cancelled_one_loses_nothing(loom):
    job = start(loom, "read; echo later; read")
    assert job("wait", until="never", timeout_ms=10).endswith("still running")
    dispatcher = loom.supervisor.dispatcher
    waiting = Call("shell_job", {"action": "wait", "job": "1"})
    reply = dispatcher.submit(waiting)
    until(lambda: waiting.pid)
    jobs_of(loom)._jobs["1"].type("\n")
    until(lambda: jobs_of(loom)._jobs["1"].log.unread())
    reply.cancel()
    assert job("wait", until="later").startswith("later")


def test_a_flood_is_bounded(loom):
    job = start(loom, "seq 9; echo fatal: early; seq 400000; echo end")
    text = job("wait")
    assert text.startswith("fatal: early\n[...]\n") and len(text) < 38_000
    assert re.search(r"\n400000\nend\n\[loom\] 2,65\d,\d+ earlier characters were dropped", text)
    raw = re.search(r"the whole output is in (\S+)", text)[1]
    assert loom.call("file_read", path=raw, offset=11, limit=2).startswith("1\n2\n")


def test_the_log_keeps_no_more_than_its_limit(tmp_path):
    log = Log(RawCopy(tmp_path / "raw"))
    log.add(b"y" * 3 * LIMIT)
    assert len(log.unread()) <= LIMIT
    taken = log.take(DEFAULT)
    assert taken.notes[0].startswith(f"{3 * LIMIT - len(taken.text):,} earlier characters")


def test_a_colour_code_split_between_reads_is_removed(tmp_path):
    log = Log(RawCopy(tmp_path / "raw"))
    log.add(b"a\x1b[3")
    assert log.take(DEFAULT).text == "a"
    log.add(b"1mb")
    assert log.take(DEFAULT).text == "b"


def test_input_with_no_final_newline_arrives_and_can_be_ended(loom):
    job = start(loom, "cat", stdin="first")
    assert job("wait", until="first", timeout_ms=10_000).startswith("first\n")
    said = job("write", input="last\x04") + job("wait", timeout_ms=10_000)
    assert "last" in said and said.endswith("exit code 0")


def test_a_job_that_does_not_take_its_stdin_still_gives_its_id(loom):
    said = loom.call("shell", command="sleep 60", background=True, stdin="line\n" * 50_000)
    assert said.startswith("job: 1\n") and "not reading its input" in said


@pytest.mark.linux_only("/proc")
def test_an_ended_job_gives_back_its_terminal(project):
    with Wire(project) as wire:
        start(wire, "true")("wait")
        folder = f"/proc/{wire.process.pid}/fd"
        held = [os.path.realpath(f"{folder}/{number}") for number in os.listdir(folder)]
    assert not [path for path in held if path.endswith("ptmx")]


def test_a_job_survives_the_shells_worker(loom):
    worker = int(loom.call("shell", command="echo $PPID").split()[0])
    job = start(loom, "read; echo alive")
    os.kill(worker, signal.SIGKILL)
    all_end([worker])
    assert "alive" in job("write", input="") + job("wait")


def test_a_job_that_is_starting_does_not_miss_the_order_to_end_all(loom, monkeypatch):
    project = loom.supervisor.project
    grants, ending = project.grants, threading.Thread(target=jobs_of(loom).end_all, args=["ended"])
    loom.call("shell", command="true")
    monkeypatch.setattr(project, "grants", lambda *once: ending.start() or grants(*once))
    assert start(loom, "sleep 60")("wait", timeout_ms=10_000).endswith("job 1: ended")
    ending.join()


def test_jobs_are_capped(loom, monkeypatch):
    monkeypatch.setattr(registry, "RUNNING_LIMIT", 1)
    job = start(loom, "sleep 60")
    assert "limit" in refused(loom, "busy", "shell", command="true", background=True)
    job("stop")
    assert "exit code 0" in start(loom, "true")("wait")


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("not_found", {"action": "read", "job": "9"}),
        ("invalid_input", {"action": "read"}),
        ("invalid_input", {"action": "wait", "job": "1", "until": "("}),
        ("invalid_input", {"action": "write", "job": "1", "input": "x", "until": "("}),
        ("too_large", {"action": "write", "job": "1", "input": "x" * 5000}),
    ],
)
def test_a_bad_request_leaves_the_job_running(loom, kind, fields):
    job = start(loom, "sleep 60")
    refused(loom, kind, "shell_job", **fields)
    assert job("read").endswith("still running")


def test_no_job_starts_that_nothing_could_stop(project):
    with Server(project=project, settings={"mcp.surface": "core"}).start() as running:
        refused(running, "not_configured", "shell", command="sleep 60", background=True)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_job_dies_with_loom(project, number):
    with Wire(project) as wire:
        command = "trap '' TERM HUP; setsid sleep 60 & echo $$ $!; sleep 60"
        pids = start(wire, command)("wait", until=r"\d \d+").split()[:2]
        wire.process.send_signal(number)
        all_end(list(map(int, pids)))
