import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from loom import Server, tool
from loom_supervisors import Spawner, spawner
from support.waiting import all_end, until

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


@pytest.fixture
def forking(monkeypatch):
    """A spawner, and a way to open ports from it."""
    monkeypatch.syspath_prepend(HERE)
    actor, ports = Spawner(["colorsys"], {**os.environ, "DROPPED": "1"}).start(), []

    def open_port(target, cwd="/", **variables):
        env = {**os.environ, **variables}
        ports.append(actor.open_port(f"port_children:{target}", cwd=cwd, env=env))
        return ports[-1]

    yield actor, open_port
    for port in ports:
        port.stop(0)
    actor.stop()
    actor.end_process(grace=10)


def test_a_fork_has_the_imports_its_own_surroundings_and_no_way_to_the_spawner(forking, project):
    told = forking[1]("surroundings", str(project), ADDED="é").receive()
    assert (told["preloaded"], told["cwd"], told["sockets"]) == (True, str(project), 1)
    assert told["env"]["ADDED"] == "é" and "DROPPED" not in told["env"]


@pytest.mark.parametrize(("target", "code"), [("last_words", 7), ("crash", 1)])
def test_a_forks_exit_code_is_known(forking, target, code):
    assert forking[1](target).wait(10) == code


def test_ports_go_on_and_still_start_after_the_spawner_is_killed(forking):
    actor, open_port = forking
    echo, family = open_port("echo"), open_port("family")
    pids = family.receive()
    os.kill(actor.pid, signal.SIGKILL)
    assert open_port("last_words").wait(10) == 7
    assert "SIGKILL" in str(actor.wait(10))
    echo.send("still here")
    assert echo.receive() == "still here"
    family.close()
    all_end([pids["keeper"], pids["child"], pids["plain"]])


def test_a_stopped_spawner_is_killed_and_the_port_starts_without_it(forking, monkeypatch):
    actor, open_port = forking
    assert open_port("last_words").wait(10) == 7
    monkeypatch.setattr(spawner, "_PATIENCE", 0.1)
    os.kill(pid := actor.pid, signal.SIGSTOP)
    assert not open_port("surroundings").receive()["preloaded"]
    all_end([pid])


@pytest.mark.linux_only("a subreaper")
def test_every_descendant_ends_after_kill_9_of_a_forked_keeper(forking):
    port = forking[1]("family")
    pids = port.receive()
    os.kill(pids["keeper"], signal.SIGKILL)
    assert port.wait(10) == -signal.SIGKILL
    all_end(list(pids.values()))


@pytest.mark.linux_only("a subreaper")
@pytest.mark.parametrize("stopped", [[], ["keeper", "spawner"]])
def test_nothing_is_left_after_kill_9_of_the_owner(stopped):
    script = "import port_children; port_children.owner_of_forks()"
    with subprocess.Popen(
        [sys.executable, "-c", script], env={**os.environ, "PYTHONPATH": str(HERE)}, stdout=-1
    ) as owner:
        pids = json.loads(owner.stdout.readline())
        for name in stopped:
            os.kill(pids[name], signal.SIGSTOP)
        owner.kill()
    all_end(list(pids.values()))


@tool
def is_forked() -> bool:
    """Whether its keeper was started by another process than the server."""
    return psutil.Process().parent().ppid() != int(os.environ["SERVER_PID"])


def test_a_server_forks_its_own_tools_only_and_outlives_its_spawner(project, loom, monkeypatch):
    def spawner_pid():
        services = next(each for each in loom.tree()["children"] if each["id"] == "services")
        return next(each for each in services["children"] if each["id"] == "spawner").get("pid")

    loom.call("file_write", path="a", content="text")
    first = spawner_pid()
    assert psutil.Process(first).children()
    os.kill(first, signal.SIGKILL)
    assert loom.call("file_read", path="a") == "text"
    assert "a" in loom.call("directory_list")
    until(lambda: loom.call("file_write", path="a", content="text") and spawner_pid() != first)

    monkeypatch.setenv("SERVER_PID", str(os.getpid()))
    with Server(tools=[is_forked], project=project).start() as own:
        assert own.call("is_forked") is False
