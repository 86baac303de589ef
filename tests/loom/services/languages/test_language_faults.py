"""A language server that fails costs at most one call, and leaves no process."""

import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from loom import Server
from loom_tools.lsp.positions import to_uri
from support.command import run_loom
from support.languages import MOCK, ask, entry, errors, nodes, write_user_settings
from support.waiting import all_end, until
from support.wire import Wire

pytestmark = pytest.mark.slow


@pytest.fixture
def running(project):
    write_user_settings(entry(max_memory="80MB"))
    with Server(project=project).start() as running:
        yield running


def do(running, action, seconds=60):
    return ask(running, "a.words", ("test/do", {"action": action}), seconds=seconds)


def processes(running):
    """The server's, a stray child's of the server, and that of the process that speaks to it."""
    answers = do(running, "pids")
    assert answers.state == "ready", answers.caveat
    return [*answers.results[0], nodes(running.call("server_info"))["words"]["pid"]]


@pytest.mark.long_after_first
@pytest.mark.parametrize("victim", [0, 2], ids=["the server", "its parent"])
@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
def test_a_signalled_process_is_replaced_within_the_next_call(running, victim, sent):
    old = processes(running)
    os.kill(old[victim], sent)
    if sent == signal.SIGSTOP:
        until(lambda: psutil.Process(old[victim]).status() == "stopped")
    assert not set(processes(running)) & set(old)
    all_end(old)


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ("flood", "it flooded its output"),
        ("flood the log", "it flooded its output"),
        ("babble", "it printed 'Hello!'"),
        ("crash", "out of cheese"),
    ],
)
def test_a_fault_fails_its_own_call_and_says_why(running, fault, why):
    old = processes(running)
    answers = do(running, fault)
    assert answers.state == "failed" and why in answers.caveat and not answers.results[0]
    all_end(old)
    assert processes(running)


def test_a_hung_server_costs_one_call(running):
    old = processes(running)
    answers = do(running, "hang", seconds=0.5)
    assert answers.state == "indexing" and "did not answer in time" in answers.caveat
    assert not set(processes(running)) & set(old)
    all_end(old)


def test_a_server_past_its_memory_ceiling_is_replaced(running):
    old = processes(running)
    do(running, "leak")
    all_end(old, timeout=20)
    until(lambda: "max_memory" in nodes(running.call("server_info"))["words"].get("last_exit", ""))


def test_a_server_that_cannot_start_is_tried_ever_less_often(project):
    write_user_settings(entry(args=["-S", MOCK, "crash"]))
    with Server(project=project).start() as running:
        restarts = []
        while len(restarts) < 2 or restarts[-1] != restarts[-2]:  # Until a call starts none.
            assert len(restarts) < 10
            answers = do(running, "pids")
            assert answers.state == "failed" and "out of cheese" in answers.caveat
            restarts.append(nodes(running.call("server_info"))["words"]["restarts"])


def test_a_server_that_hangs_at_its_start_is_said_to_be_starting(project):
    write_user_settings(entry(args=["-S", MOCK, "hang"]))
    with Server(project=project).start() as running:
        answers = do(running, "pids", seconds=0.3)
        assert answers.state == "starting" and not answers.results[0]


def test_an_idle_server_retires_and_comes_back_when_needed(running, monkeypatch):
    assert nodes(running.call("server_info")) == {}
    monkeypatch.setattr("loom.services.languages.actor.IDLE_SECONDS", 1)
    [old] = do(running, "pids").results
    all_end(old, timeout=20)
    until(lambda: nodes(running.call("server_info")) == {})
    assert do(running, "pids").state == "ready"


def test_killing_loom_ends_even_a_stopped_server(project):
    write_user_settings(entry())
    program = """
from loom import Server
from support.command import run_loom
from support.languages import ask
with Server().start() as running:
    print(*ask(running, "a.words", ("test/do", {"action": "pids"})).results[0], flush=True)
    input()
"""
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(os.path.dirname(MOCK))}
    pipe, command = subprocess.PIPE, [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=project, env=environment, stdin=pipe, stdout=pipe) as loom:
        server, stray = map(int, loom.stdout.readline().split())
        below = [child.pid for child in psutil.Process(loom.pid).children(recursive=True)]
        os.kill(server, signal.SIGSTOP)
        loom.kill()
    all_end([server, stray, *below], timeout=20)


def test_answers_given_while_it_indexes_say_so(running):
    assert do(running, "path").state == "ready"
    do(running, "begin indexing", seconds=1)
    answers = do(running, "path", seconds=1)
    assert answers.state == "indexing" and answers.caveat
    do(running, "end indexing", seconds=1)
    assert do(running, "path").state == "ready"


def test_a_server_is_told_of_files_that_come_change_and_go(running, project):
    path = project / "sub/b.words"

    def read():
        return ask(running, "a.words", ("test/read", {"uri": to_uri(path)})).results[0]

    assert read() is None
    path.parent.mkdir()
    for text in "one", "two":
        path.write_text(text)
        assert read() == text
    path.parent.rename(project / "moved")
    assert read() is None


def test_ty_sees_an_outside_edit_by_the_next_question_200_times_of_200(project):
    (project / "main.py").write_text("from lib import value\n\nwanted: None = value\n")
    with Server(project=project).start() as running:
        for number in range(100, 300):  # Each text has the same size.
            (project / "lib.py").write_text(f"value = {number}\n")
            [message] = errors(running, project / "main.py")
            assert str(number) in message


def test_a_client_does_not_notice_that_ty_was_killed_but_status_does(project):
    (project / "a.py").write_text("def f(): ...\n\n\nf()\n")
    with Wire(project) as wire:
        answer = wire.call("code", action="callers", name="f")
        assert answer.endswith("resolved by ty")
        below = psutil.Process(wire.process.pid).children(recursive=True)
        [ty] = [process for process in below if process.name() == "ty"]
        ty.kill()
        assert wire.call("code", action="callers", name="f") == answer
        status = run_loom(project, "status").stdout
    assert re.search(r"─ python +running +\d+ +1 .*SIGKILL", status), status
