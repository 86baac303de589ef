"""However a call or a server ends, it leaves no process behind."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path

import psutil
import pytest

from loom_tools.system.platform import PORTABLE
from support.command import SERVE
from support.unruly_server import SCRIPT
from support.waiting import alive, all_end, until
from support.wire import NEW, Wire, text_of

# macOS has no `setsid` command. Only a subreaper can find an orphan that has left the session.
_DETACH = "import os, sys; os.setsid(); os.execvp(sys.argv[1], sys.argv[1:])"
SETSID = shlex.join([sys.executable, "-c", _DETACH]) if PORTABLE else "setsid"
STUBBORN = f"""
trap '' TERM HUP INT
rm -f pids
sleep 300 & plain=$!
{SETSID} sleep 300 & detached=$!
orphan=$({"" if PORTABLE else SETSID} sleep 300 >/dev/null 2>&1 & echo $!)
echo $$ $plain $detached $orphan >pids.new && mv pids.new pids
wait
"""


def begin_stubborn(wire):
    """Begin a command whose processes ignore signals. Returns its id, and them, shell first."""
    record = Path(json.loads(wire.call("server_info"))["root"], "pids")
    id = wire.begin("shell", command=STUBBORN)
    until(record.exists)
    pids = [int(word) for word in record.read_text().split()]
    record.unlink()
    assert len(pids) == 4
    assert all(map(alive, pids))
    return id, pids


@pytest.mark.long_after_first
def test_a_cancelled_call_ends_its_processes_and_gets_no_answer(wire):
    id, pids = begin_stubborn(wire)
    wire.notify("notifications/cancelled", requestId=id)
    all_end(pids)
    assert wire.call("shell", command="echo next").startswith("next\n")


def test_killing_a_busy_worker_ends_its_processes(shared):
    wire = shared(NEW)
    id, pids = begin_stubborn(wire)
    psutil.Process(pids[0]).parent().kill()
    all_end(pids)
    assert text_of(wire.answer(id)).startswith("error[crashed]: ")


@pytest.mark.parametrize(
    ("command", "end", "code"),
    [
        pytest.param(SERVE, lambda server: server.stdin.close(), 0, id="end of input"),
        pytest.param(SCRIPT, lambda server: server.terminate(), 0, id="SIGTERM"),
        pytest.param(SERVE, lambda server: server.kill(), -signal.SIGKILL, id="SIGKILL"),
    ],
)
def test_no_descendant_outlives_the_server(project, command, end, code):
    with Wire(project, command) as wire:
        wire.refused("not_found", "file_read", path="nothing")
        id, pids = begin_stubborn(wire)
        descendants = wire.descendants()
        end(wire.process)
        all_end({*pids, *descendants})
        assert wire.process.wait(10) == code
        if code == 0:
            assert wire.answer(id)["error"]["code"] == -32603
        assert "Traceback" not in wire.stderr()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_call_in_flight_may_finish_after_a_signal(project, number):
    os.mkfifo(project / "gate")
    with Wire(project) as wire:
        id = wire.begin("shell", command="cat gate")
        with open(project / "gate", "w") as gate:
            wire.process.send_signal(number)
            gate.write("finished\n")
        assert text_of(wire.answer(id)).startswith("finished\n")
        assert wire.process.wait(10) == 0
        assert wire.stderr() == ""


@pytest.mark.linux_only("signals aimed at a thread")
def test_a_signal_that_another_thread_takes_still_ends_the_server(project):
    with Wire(project) as wire:
        wire.ask("tools/list")
        threads = [each.id for each in psutil.Process(wire.process.pid).threads()]
        os.kill(sorted(threads)[1], signal.SIGTERM)
        assert wire.process.wait(20) == 0
