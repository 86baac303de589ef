import json
import os
import re
import signal
import stat
import subprocess

from loom.project.scratch import running_folder
from support.command import LOOM, run_loom
from support.waiting import until
from support.wire import Wire


def reports(project, *flags):
    return json.loads(run_loom(project, "status", "--json", *flags).stdout)


def test_a_killed_worker_shows_as_a_restart(project):
    with Wire(project) as wire:
        worker = int(wire.call("shell", command="echo $PPID").split()[0])
        until(lambda: reports(project))
        assert re.search(
            rf"shell +running +{worker} +1 +[\d.]+ +[\d.]+", run_loom(project, "status").stdout
        )
        command = [LOOM, "status", "--watch", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
            try:
                assert json.loads(watch.stdout.readline())[0]["restarts"] == []
                os.kill(worker, signal.SIGKILL)
                [restart] = until(lambda: json.loads(watch.stdout.readline())[0]["restarts"])
            finally:
                watch.kill()
        assert restart["tool"] == "shell"
        assert re.search(r"shell +running +1 +1 .*SIGKILL", run_loom(project, "status").stdout)


def test_it_finds_each_living_server_through_a_private_socket(project):
    (odd := project / "[red]\x1b[2J").mkdir()
    assert "No Loom is serving" in run_loom(project, "status").stdout
    with Wire(project) as first, Wire(odd) as second:
        assert {each["pid"] for each in reports(project)} == {first.process.pid, second.process.pid}
        assert [each["root"] for each in reports(project, "--project", odd)] == [str(odd)]
        assert "[red]?[2J" in run_loom(project, "status").stdout
        for socket in running_folder().glob("*/control"):
            assert [stat.S_IMODE(p.stat().st_mode) for p in (socket, socket.parent)] == [
                0o600,
                0o700,
            ]
        first.process.kill()
        first.process.wait()
        second.process.send_signal(signal.SIGSTOP)
        assert reports(project) == [{"pid": second.process.pid, "unresponsive": True}]


def test_a_frozen_server_is_not_hidden_by_naming_its_project(project):
    with Wire(project) as wire:
        wire.process.send_signal(signal.SIGSTOP)
        assert "does not answer" in run_loom(project, "status", "--project", project).stdout
