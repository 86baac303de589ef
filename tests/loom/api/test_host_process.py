"""Loom tunes the memory of `loom mcp`, and never that of a program which embeds a server."""

import subprocess
import sys

import pytest

SCRIPT = """
import gc, os, signal, sys, threading
from loom import Http, Server, cli
from loom.services.history import actor

seen, shrunk = set(), threading.Event()
sys.addaudithook(lambda event, args: event == "ctypes.dlsym" and seen.add(args[1]))
gc.disable()
gc.callbacks.append(lambda *_: seen.add("collect"))

def shrink(real=actor.shrink_server):
    real()
    shrunk.set()

actor.shrink_server, actor._ENTRIES_A_MESSAGE = shrink, 1

def report():
    shrunk.wait(60)
    for thread in threading.enumerate():
        if thread.name == "loom warm-up":
            thread.join()
    print(shrunk.is_set(), *sorted(seen & {"collect", "malloc_trim", "mallopt"}), flush=True)
    os.kill(os.getpid(), signal.SIGTERM)

threading.Thread(target=report, daemon=True).start()
if sys.argv[2] == "command":
    cli.main(["mcp", "--project", sys.argv[1], "--http", "--port", "0"])
else:
    Server(project=sys.argv[1]).run(Http(port=0))
"""


@pytest.mark.long
@pytest.mark.linux_only("mallopt")
@pytest.mark.parametrize(
    ("process", "expected"), [("host", []), ("command", ["collect", "malloc_trim", "mallopt"])]
)
def test_only_a_process_of_looms_own_has_its_memory_tuned(project, process, expected):
    for name in "abc":
        (project / name).write_text(name)
    command = [sys.executable, "-c", SCRIPT, project, process]
    assert subprocess.check_output(command, text=True).split() == ["True", *expected]
