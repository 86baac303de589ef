import gc
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from loom_supervisors import ChannelClosed, Port, processes
from support.actors import Probe
from support.waiting import alive, all_end, until

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
linux = pytest.mark.linux_only("a subreaper")


@pytest.fixture
def open_port(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    ports = []

    def open_port(target, **options):
        ports.append(Port(f"port_children:{target}" if type(target) is str else target, **options))
        return ports[-1]

    yield open_port
    for port in ports:
        port.stop(0)


def test_messages_of_any_size_go_both_ways_and_prints_go_elsewhere(open_port, tmp_path):
    with open(tmp_path / "output", "w") as output:
        port = open_port("echo", output=output)
    for message in [{"a": [1, None]}, "line\nbreak é \udcff", "x" * 3_000_000]:
        port.send(message)
        assert port.receive() == message
    assert port.stop(10) == 0
    assert (tmp_path / "output").read_text() == "noise\n" * 3


def test_a_command_talks_through_the_socket_with_its_own_folder_and_environment(open_port, project):
    script = 'read line; echo "$line $WORD $(pwd)"'
    port = open_port(["/bin/sh", "-c", script], cwd=str(project), env={"WORD": "there"})
    port.socket.sendall(b"hello\n")
    with port.socket.makefile() as output:
        assert output.read() == f"hello there {project}\n"


def test_a_file_in_the_working_folder_shadows_no_module(open_port, project, monkeypatch):
    for name in ("json", "port_children", "loom_supervisors"):
        (project / f"{name}.py").write_text("raise SystemExit(9)")
    monkeypatch.chdir(HERE.parent)
    sys.path[0] = HERE.name
    assert open_port("last_words", cwd=str(project)).wait(10) == 7


@pytest.mark.parametrize(
    ("target", "code", "words"),
    [
        (["true"], 0, "exited with code 0"),
        ("crash", 1, "exited with code 1"),
        (["no-such-program"], 127, "exited with code 127"),
        (["sh", "-c", "kill -PIPE $$"], -signal.SIGPIPE, "was killed by SIGPIPE"),
    ],
)
def test_the_exit_code_reaches_waiters_and_monitors(open_port, target, code, words):
    port, heard = open_port(target), []
    port.monitor(heard.append)
    assert (port.wait(10), port.alive, until(lambda: heard)) == (code, False, [code])
    assert Port.explain(code) == words


@pytest.mark.parametrize("target", ["sleep 60", "", []])
def test_a_target_of_the_wrong_shape_is_refused(target):
    with pytest.raises(ValueError, match="module:function"):
        Port(target)


def test_last_words_outlive_the_child(open_port):
    port = open_port("last_words")
    assert (port.wait(10), port.receive()) == (7, "bye")
    with pytest.raises(ChannelClosed):
        port.receive()
    with pytest.raises(ChannelClosed):
        port.send("anyone?")


def test_signals_that_the_owner_blocks_do_not_hide_the_end(open_port):
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, signal.SIGTERM})
    try:
        port = open_port("last_words")
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    assert port.wait(10) == 7


def test_a_child_can_be_interrupted_even_if_its_owner_cannot(open_port):
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        port = open_port(["sh", "-c", "kill -INT $$"])
    finally:
        signal.signal(signal.SIGINT, handler)
    assert port.wait(10) == -signal.SIGINT


def test_close_frees_threads_blocked_in_send_and_receive(open_port):
    port = open_port(["sleep", "60"])
    with ThreadPoolExecutor() as threads:
        blocked = [threads.submit(port.receive), threads.submit(port.send, "x" * 3_000_000)]
        until(lambda: port.pid)
        port.close()
        assert [type(each.exception(10)) for each in blocked] == [ChannelClosed] * 2
    assert port.wait(10) == -signal.SIGTERM


@linux
@pytest.mark.parametrize("end", ["close", "kill child", "terminate keeper", "exit", "kill group"])
def test_nothing_is_left_when_the_end_is_reported(open_port, end):
    port = open_port("family", env={**os.environ, "THEN": end})
    pids = port.receive()
    if end == "close":
        port.close()
    elif end == "kill child":
        os.kill(pids["child"], signal.SIGKILL)
    elif end == "terminate keeper":
        os.kill(pids["keeper"], signal.SIGTERM)
    assert port.wait(10) == (0 if end == "exit" else -9 if "kill" in end else -15)
    assert port.pid == pids["child"]
    assert not any(map(alive, pids.values()))


def test_a_child_that_ignores_term_gets_it_once_and_is_then_killed(open_port, tmp_path):
    with open(tmp_path / "output", "w") as output:
        port = open_port("stubborn", output=output)
    port.receive()
    port.close()
    assert port.wait(10) == -signal.SIGKILL
    assert (tmp_path / "output").read_text() == "TERM\n"


@linux
@pytest.mark.parametrize("fork", ["alone", "fork"])
def test_everything_ends_after_kill_9_of_the_owner(fork):
    command = [sys.executable, HERE / "port_children.py", fork]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        pids = [int(pid) for pid in owner.stdout.readline().split()]
        assert [alive(pid) for pid in pids] == [True] * 4
        owner.kill()
        all_end(pids)


@linux
def test_every_descendant_ends_after_kill_9_of_the_keeper(open_port):
    port = open_port("family")
    pids = port.receive()
    os.kill(pids["keeper"], signal.SIGKILL)
    assert port.wait(10) == -signal.SIGKILL
    all_end(pids.values())
    with pytest.raises(ChannelClosed):
        port.receive()


@linux
def test_a_child_can_end_its_own_descendants_and_go_on(open_port):
    port = open_port("tidy")
    pids, count = port.receive()
    assert (count, [alive(pid) for pid in pids]) == (2, [False, False])
    port.send("still here")
    assert port.receive() == "still here"


@pytest.mark.parametrize("killed", ["owner", "keeper"])
def test_without_what_only_linux_has_all_but_a_detached_orphan_ends(monkeypatch, killed):
    monkeypatch.setenv("LOOM_PORTABLE", "1")
    command = [sys.executable, HERE / "port_children.py", "fork"]  # The fork holds the lifeline.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        keeper, child, plain, detached = map(int, owner.stdout.readline().split())
        try:
            os.kill(owner.pid if killed == "owner" else keeper, signal.SIGKILL)
            all_end([keeper, child, plain])
            assert alive(detached)  # So the switch did reach the keeper and its child.
        finally:
            os.kill(detached, signal.SIGKILL)
            owner.kill()


def test_a_process_that_one_listing_misses_is_still_ended():
    with subprocess.Popen(["sleep", "60"]) as hidden:
        shown = iter([False, True])
        processes._end(
            lambda process: process.pid == hidden.pid and next(shown, False),
            any_left=lambda: hidden.poll() is None,
        )
        assert hidden.wait(10) == -signal.SIGTERM


def test_where_there_is_no_proc_descendants_are_found_with_what_was_imported_beforehand():
    script = """
import psutil, subprocess, sys
sys.platform = "darwin"
from loom_supervisors.processes import end_descendants
sys.meta_path.clear()
shell = subprocess.Popen("sleep 60 & echo; wait", shell=True, stdout=subprocess.PIPE)
shell.stdout.readline()
print(end_descendants(), shell.stdout.read())
"""
    said = subprocess.check_output(
        [sys.executable, "-c", script], start_new_session=True, timeout=20
    )
    assert said == b"2 b''\n"


@linux
def test_a_keeper_that_can_open_no_file_still_ends_its_childs_group(open_port):
    port = open_port(["sh", "-c", "trap '' TERM; sleep 60 & echo $PPID $$ $!; wait"])
    keeper, *pids = map(int, port.socket.recv(100).split())
    until(lambda: psutil.Process(keeper).status() == psutil.STATUS_SLEEPING)
    psutil.Process(keeper).rlimit(psutil.RLIMIT_NOFILE, (3, 3))
    port.close()
    all_end(pids, timeout=10)


def test_closing_a_port_whose_keeper_was_stopped_ends_everything(open_port):
    port = open_port("family")
    pids = port.receive()
    os.kill(pids["keeper"], signal.SIGSTOP)
    port.close()
    assert port.wait(10) == -signal.SIGTERM


def test_a_port_dies_with_the_actor_that_owns_it(lab, open_port):
    port, probe = open_port(["sleep", "60"]), lab.start(Probe())
    probe.own(port.close)
    probe.tell(port.receive)
    probe.kill()
    assert port.wait(10) == -signal.SIGTERM


def test_an_ended_port_gives_its_descriptors_back():
    port = Port(["true"])
    sockets = [port.socket, port._lifeline]
    port.wait(10)
    del port
    gc.collect()
    assert until(lambda: all(each.fileno() == -1 for each in sockets))


@pytest.mark.linux_only("/proc in place of psutil")
def test_a_child_imports_no_actor_code():
    script = "import sys, loom_supervisors.keeper, loom_supervisors.channel; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pykka", "psutil", "loom_supervisors.actor"} & set(loaded)
