"""A spawner's process. It imports some modules once, and forks a keeper for each request.

A request is one byte, with a port's lifeline, channel and output attached. The fork reads the
rest from that lifeline, and answers there with its pid. So this process waits for no one.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module

from loom_supervisors import keeper
from loom_supervisors.processes import name_process, reap, resume_when_orphaned

PID_DIGITS = 12


def main() -> None:
    """Arguments: the socket for requests, the owner's pid, then the modules to import."""
    requests, owner = socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2])
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel then reaps the keepers.
    resume_when_orphaned()
    name_process("loom spawner")
    _become_keeper(owner, *_serve(requests, owner, sys.argv[3:]))


def _preload(module: str) -> None:
    with suppress(ImportError):  # Whichever fork needs it will say so.
        import_module(module)
    gc.freeze()  # Or a collection in a fork would copy every page.


def _serve(requests: socket.socket, owner: int, modules: list[str]) -> list[int]:
    """It returns only in a fork, with that request's descriptors."""
    _preload(modules.pop(0))
    poll, owners_end = select.poll(), keeper.process_descriptor(owner)
    for descriptor in requests.fileno(), *owners_end:
        poll.register(descriptor, select.POLLIN)
    while os.getppid() == owner:
        ready = [each for each, _ in poll.poll(0 if modules else keeper.OWNER_CHECK_MS)]
        if modules and not ready:
            _preload(modules.pop(0))
        if ready != [requests.fileno()]:
            continue
        message, descriptors, _, _ = socket.recv_fds(requests, 1, 3)
        if not message:
            poll.unregister(requests)
            break
        with suppress(OSError):  # The owner sees its lifeline close, and starts a Python itself.
            if len(descriptors) == 3 and not os.fork():
                requests.close()  # A sandboxed child must not be able to ask for a free one.
                for descriptor in owners_end:
                    os.close(descriptor)
                return descriptors
        for descriptor in descriptors:
            os.close(descriptor)
    _outlast_keepers(owner, poll)
    os._exit(0)


def _outlast_keepers(owner: int, owners_end: "select.poll") -> None:
    """A stopped keeper is continued when its parent dies, so this goes no sooner than the owner."""
    signals = keeper.signal_pipe(signal.SIGCHLD)
    owners_end.register(signals, select.POLLIN)
    while reap({}) and os.getppid() == owner:
        if (signals, select.POLLIN) in owners_end.poll(keeper.OWNER_CHECK_MS):
            os.read(signals, 4096)


def _become_keeper(owner: int, lifeline: int, channel: int, output: int) -> None:
    try:
        os.setsid()
        with open(lifeline, "rb", closefd=False) as lines:
            request = json.loads(lines.readline())
        os.chdir(request["cwd"])
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        for name in request["unset"]:
            os.environ.pop(name, None)
        os.environ.update(request["set"])
        sys.path[:] = request["path"]
        os.write(lifeline, b"%*d" % (PID_DIGITS, os.getpid()))
    except (OSError, ValueError):
        os._exit(1)
    name_process("loom keeper")
    keeper.keep(lifeline, channel, owner, ["call", request["target"]])
