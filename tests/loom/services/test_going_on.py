"""Commands that outlast `wait_ms` or their time limit, and go on as jobs."""

import signal
from concurrent.futures import Future

import pytest

from loom import Server
from loom.dispatch.call import Call
from loom.services.jobs import registry
from support.calls import refused
from support.no_history import loom as loom
from support.repos import write
from support.waiting import all_end, until
from support.wire import Wire

pytestmark = pytest.mark.slow

GATE = "until [ -e go ]; do sleep 0.02; done"


def follow(loom, action="wait", **fields):
    return loom.call("shell_job", action=action, job="1", **fields)


def pids_in(path):
    until(lambda: path.exists() and path.read_text().endswith("\n"))
    return [int(pid) for pid in path.read_text().split()]


def test_a_command_that_finishes_in_time_is_an_ordinary_one(loom):
    assert loom.call("shell", command="cat; echo hi", wait_ms=30_000) == "hi\n[loom] exit code 0"
    refused(loom, "command_failed", "shell", command="false", wait_ms=30_000)
    assert "wait_ms" in refused(loom, "timeout", "shell", command=GATE, timeout_ms=50)
    refused(loom, "timeout", "shell", command=GATE, timeout_ms=50, wait_ms=30_000)
    assert loom.call("shell_job", action="list").startswith("No jobs")


def test_it_runs_once_and_loses_no_output(loom, tmp_path):
    command = (
        f"echo ran >> {tmp_path}/runs; cat; {GATE}; echo é; echo x > made; false | cat; exit 3"
    )
    said = loom.call("shell", command=command, stdin="fed\n", wait_ms=300)
    assert said.startswith("job: 1\n") and said.endswith("job 1: still running")
    assert "background=true" in refused(
        loom, "invalid_input", "shell_job", action="write", job="1", input="y"
    )
    loom.call("shell", command="touch go")
    rest = follow(loom)
    assert (said + rest).count("fed\n") == 1 and "é\n" in rest
    assert "stage 1 of 2" in rest and "job 1: exit code 3" in rest
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_the_history_records_what_it_changes_as_a_job(project, tmp_path):
    command = f"until [ -e {tmp_path}/go ]; do sleep 0.02; done; echo new > kept"
    write(project, {"kept": "old\n"})
    with Server(project=project).start() as loom:
        until(lambda: "may not cover" not in loom.call("shell", command="true"))
        loom.call("shell", command=command, wait_ms=0)
        (tmp_path / "go").touch()
        ended = follow(loom)
        assert "changed 1 file: kept" in ended
        loom.call("undo", change=ended.partition("change: ")[2].split()[0])
    assert (project / "kept").read_text() == "old\n"


def test_it_can_be_interrupted_or_stopped(loom, project):
    loom.call("shell", command="echo $$ > pid; exec sleep 60", wait_ms=0)
    pids_in(project / "pid")
    assert "job 1: exit code 130" in follow(loom, "interrupt", until="never")
    loom.call("shell", command="sleep 60 & echo $$ $! > pids; wait", wait_ms=0)
    pids = pids_in(project / "pids")
    assert "job 2: stopped" in loom.call("shell_job", action="stop", job="2")
    all_end(pids, timeout=0)


def test_on_timeout_makes_it_the_rule_except_for_a_tool_that_waits(project):
    settings = {"shell.on_timeout": "job", "shell.timeout_ms": 100, "history.enabled": False}
    with Server(project=project, settings=settings).start() as loom:
        assert "job 1: still running" in loom.call("shell", command=f"{GATE}; echo done")
        (project / "go").touch()
        assert follow(loom).startswith("done\n[loom] job 1: exit code 0")
        waiting = Call("other", {})
        waiting.reply = Future()
        nested = waiting.nested("shell", {"command": "sleep 60"}, None, None)
        assert loom.supervisor.dispatcher.perform(nested).error == "timeout"


def test_with_no_room_for_a_job_it_is_waited_for(loom, monkeypatch):
    monkeypatch.setattr(registry, "RUNNING_LIMIT", 0)
    said = loom.call("shell", command="echo a; sleep 0.3; echo b", wait_ms=0)
    assert said.startswith("a\nb\n[loom] it could not go on as a job: 0 jobs are running")
    assert said.endswith("exit code 0")


def test_a_command_from_before_stricter_settings_does_not_become_a_job(loom, project):
    jobs = next(s for s in loom.supervisor.dispatcher.services if isinstance(s, registry.Jobs))
    begin = jobs.before_call
    jobs.before_call = lambda call: begin(call) or jobs.end_all("stricter") or []
    said = refused(loom, "timeout", "shell", command=GATE, wait_ms=0, timeout_ms=100)
    assert "The settings became stricter" in said


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_it_dies_with_loom(project, number):
    with Wire(project) as wire:
        command = "trap '' TERM HUP; sleep 60 & echo $PPID $$ $! > pids; sleep 60"
        assert "still running" in wire.call("shell", command=command, wait_ms=0)
        pids = pids_in(project / "pids")
        wire.process.send_signal(number)
        all_end(pids)
