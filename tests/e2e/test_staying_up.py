"""A server outlasts what happens around it, and leaves nothing however it ends."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import loom
import loom_supervisors
import loom_tools
from loom.project.sandbox import kernel
from loom_supervisors.processes import PORTABLE
from support.command import SERVE
from support.repos import commit, git, write
from support.shortage import Crowd
from support.waiting import alive, all_end, until
from support.wire import Wire, text_of

pytestmark = pytest.mark.linux_only("prlimit and a subreaper")
sandboxed = pytest.mark.skipif(bool(kernel.missing()), reason="this kernel has no sandbox")

STUBBORN = "trap '' TERM HUP; setsid sleep 300 & echo $$ $! >{0}; wait"


def begin_stubborn(wire, project, end):
    """Begin a job and a command that ignore TERM and detach. Returns all the server's processes."""
    wire.call("shell", command=STUBBORN.format("job"), background=True)
    records = [project / "job"]
    if end == "SIGKILL":  # Any other end would first wait seconds for the call's answer.
        wire.begin("shell", command=STUBBORN.format("command"))
        records.append(project / "command")
    until(lambda: all(record.exists() and record.read_text() for record in records))
    pids = wire.descendants()
    assert {int(word) for record in records for word in record.read_text().split()} < set(pids)
    return pids


@contextmanager
def all_ending(pids):
    """Assert that these end after the block. Those that do not are killed."""
    processes = [psutil.Process(pid) for pid in pids if alive(pid)]
    try:
        yield
        all_end(pids, timeout=10)
    finally:
        for process in processes:
            if process.is_running():
                process.kill()


def descriptors(process):
    folder = Path(f"/proc/{process.pid}/fd")
    found = []
    for link in folder.iterdir():
        with suppress(FileNotFoundError):  # It has just been closed.
            found.append(os.readlink(link))
    return sorted(found)


def is_watching(server):
    """Whether it has the feed's queue of file events, and that of the settings, the last."""
    return str(descriptors(server)).count("inotify") == (1 if PORTABLE else 2)


def test_a_server_outlasts_other_programs_that_use_up_the_processes(project):
    crowd = Crowd()
    write(project, {"a.txt": "text\n"})
    os.mkfifo(project / "gate")
    with Wire(project, [*crowd.prefix, *SERVE]) as wire:
        long_call = wire.begin("shell", command="read line <gate; echo $line")
        with open(project / "gate", "w") as gate:
            with crowd.leaving(-20):
                for _ in range(6):  # More than any restart budget.
                    assert "out of threads" in wire.refused("unavailable", "shell", command="true")
                assert "out of threads" in wire.refused("unavailable", "file_read", path="a.txt")
            assert "text" in wire.call("file_read", path="a.txt")
            gate.write("undisturbed\n")
        assert text_of(wire.answer(long_call)).startswith("undisturbed\n")
        with crowd.leaving(-20):
            assert "out of processes" in wire.refused("unavailable", "shell", command="true")
            assert "out of" in wire.refused("unavailable", "shell", command=":", background=True)
        assert wire.call("shell", command="echo again").startswith("again\n")
        wire.process.stdin.close()
        assert wire.process.wait(10) == 0


@pytest.mark.skipif(os.getuid() != 0, reason="only root can have a user whose count holds still")
def test_each_step_of_starting_a_worker_or_a_job_can_fail_and_leaks_nothing(project):
    crowd = Crowd()
    with Wire(project, [*crowd.prefix, *SERVE]) as wire:
        wire.call("shell", command="true")
        server = psutil.Process(wire.process.pid)
        until(lambda: is_watching(server))
        held, children = len(descriptors(server)), len(server.children(recursive=True))

        def is_refused_with(room, tool, **arguments):
            with crowd.leaving(room):
                said = wire.refused("unavailable", tool, **arguments)
            until(lambda: len(descriptors(server)) <= held)
            until(lambda: len(server.children(recursive=True)) <= children)
            return "out of" in said

        for room in range(4):  # An actor, a keeper, a thread that reaps it, and its child.
            assert is_refused_with(room, "shell", command=":", background=True)
            # The failed job's thread may still be ending, and so leave room for one more.
            assert is_refused_with(min(room, 1), "directory_list")
        wire.call("directory_list")
        assert "Traceback" not in wire.stderr()


def test_a_server_outlasts_a_lack_of_descriptors(project):
    with Wire(project) as wire:
        wire.call("shell", command="true")
        server = psutil.Process(wire.process.pid)
        until(lambda: is_watching(server))
        before, limits = descriptors(server), server.rlimit(resource.RLIMIT_NOFILE)
        for room in range(7):
            until(lambda: len(descriptors(server)) <= len(before))
            used = {int(name) for name in os.listdir(f"/proc/{server.pid}/fd")}
            limit = sorted(set(range(200)) - used)[room]
            server.rlimit(resource.RLIMIT_NOFILE, (limit, limits[1]))
            if room < 4:  # A fork takes two pairs of sockets.
                assert "out of file descriptors" in wire.refused("unavailable", "directory_list")
            said = wire.refused("unavailable", "shell", command=":", background=True)
            assert "out of file descriptors" in said
        server.rlimit(resource.RLIMIT_NOFILE, limits)
        until(lambda: len(descriptors(server)) <= len(before))
        wire.call("directory_list")


def test_a_server_that_gives_up_says_why_and_fails(project):
    script = """
import loom, loom.app.tree
def on_message(self, message):
    raise KeyError("a bug")
loom.app.tree.Tree.on_message = on_message
loom.Server().run()
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=project, input=b"", capture_output=True, timeout=30
    )
    assert run.returncode == 1
    assert b"the server gave up (crashed: 'a bug')" in run.stderr.splitlines()[-1]


@pytest.fixture
def outside():
    """A folder that is not under the temp folder, where the sandbox allows everything."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()


@sandboxed
@pytest.mark.parametrize("make", ["clone -q . ../project", "worktree add -qf --detach ../project"])
def test_commands_git_and_jobs_work_in_a_project_that_is_made_anew(outside, make):
    origin, project = outside / "origin", outside / "project"
    origin.mkdir()
    git(origin, "init", "-q")
    commit(origin, {"a": ""})
    git(origin, *make.split())
    with Wire(project) as wire:
        for name in "first", "second":
            wire.call("shell", command=f"touch {name}")
            wire.call("git", operation="commit", args={"message": name, "files": [name]})
            job = wire.call("shell", command="touch by-job", background=True).split()[1]
            assert "exit code 0" in wire.call("shell_job", action="wait", job=job)
            assert name in wire.call("directory_list")
            assert name in git(project, "log", "-1")
            wire.refused("command_failed", "shell", command="touch ../escaped")
            shutil.rmtree(project)
            if name == "first":
                wire.refused("not_found", "shell", command="true")
                git(origin, *make.split())
        assert "while idle" not in wire.stderr()


@sandboxed
def test_a_granted_folder_that_is_made_anew_is_granted_but_not_a_link_in_its_place(outside):
    project, extra, private = (outside / name for name in ("project", "extra", "private"))
    for folder in project, extra, private:
        folder.mkdir()
    with loom.Server(project=project, settings={"shell.writable": [str(extra)]}).start() as running:
        for _ in range(2):
            running.call("shell", command="touch ../extra/file")
            shutil.rmtree(extra)
            extra.mkdir()
        extra.rmdir()
        extra.symlink_to(private)
        with pytest.raises(loom.ToolError, match="Permission denied"):
            running.call("shell", command="touch ../extra/file")


ENDS = {"end of input": lambda server: server.stdin.close(), "SIGKILL": subprocess.Popen.kill}


@pytest.mark.parametrize("end", ENDS)
def test_nothing_is_left_by_a_server_whose_installation_was_removed(project, tmp_path, end):
    packages = tmp_path / "site-packages"
    packages.mkdir()
    own = [Path(module.__file__).parent for module in (loom, loom_tools, loom_supervisors)]
    installed = [*Path(sysconfig.get_path("purelib")).iterdir(), *own]
    for name, entry in {entry.name: entry for entry in installed}.items():
        (packages / name).symlink_to(entry)
    command = [sys.executable, "-SP", "-m", "loom", "mcp"]
    with Wire(project, command, env={**os.environ, "PYTHONPATH": str(packages)}) as wire:
        with all_ending(begin_stubborn(wire, project, end)):
            shutil.rmtree(packages)
            ENDS[end](wire.process)
        assert wire.process.wait(10) == (-signal.SIGKILL if end == "SIGKILL" else 0)


@pytest.mark.parametrize("end", ENDS)
def test_nothing_is_left_by_a_server_whose_processes_were_all_stopped(project, end):
    with Wire(project) as wire, all_ending(pids := begin_stubborn(wire, project, end)):
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        ENDS[end](wire.process)


def test_a_killed_spawner_is_logged_in_one_line(project):
    with Wire(project) as wire:
        wire.call("directory_list")
        [spawner] = [
            child
            for child in psutil.Process(wire.process.pid).children()
            if child.name() == "loom spawner"
        ]
        spawner.kill()
        until(lambda: "spawner ended" in wire.stderr())
        wire.call("file_search", pattern="*")
        assert "killed by SIGKILL" in wire.stderr()
        assert "Traceback" not in wire.stderr()
