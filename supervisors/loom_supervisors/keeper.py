"""The process between a port's owner and its child. It ends every descendant when either goes.

The owner holds one end of the lifeline. The kernel closes it however the owner dies, which no
`finally` block could promise. The keeper runs none of the child's code, so it is never too busy
to notice. It writes two lines to the lifeline: the child's pid, and later its exit code.
If it cannot fork, it writes minus the error's number in place of the pid.

A keeper that cannot list processes still kills its child's group. One that got SIGSTOP is continued
by `Port.close`, and on Linux by the kernel when its owner dies. If it is stopped while its Python
is still starting and its owner is then killed, it stays, with no child.

If the keeper is killed, the owner does its work. Descendants can then escape only if the child or
the owner is killed in that same moment or, under a command line, if they have detached and lost
their parent.
"""

import os
import select
import signal
import sys
from importlib import import_module

from loom_supervisors.processes import (
    PORTABLE,
    adopt_orphans,
    end_descendants,
    is_running,
    name_process,
    reap,
    resume_when_orphaned,
    send,
)

OWNER_CHECK_MS = 1000
"""How often to look for the owner's death, where no descriptor tells of it."""


def main(terminal: bool = False) -> None:
    """Arguments: lifeline, channel, then `call MODULE:FUNCTION` or `exec PROGRAM ARGUMENT...`."""
    keep(int(sys.argv[1]), int(sys.argv[2]), os.getppid(), sys.argv[3:], terminal)


def keep(
    lifeline: int, channel: int, owner: int, target: list[str], terminal: bool = False
) -> None:
    """It returns only in the child, when its function has."""
    # Both are inherited from the owner, and either would hide the child's end.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # A shell starts a background command with this ignored, and no descendant could be interrupted.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    resume_when_orphaned()
    adopt_orphans()
    if terminal:  # Only a session's leader can take one.
        import fcntl
        import termios

        fcntl.ioctl(1, termios.TIOCSCTTY, 0)
    try:
        child = os.fork()  # Safe: this process has no threads. It saves starting a second Python.
    except OSError as error:
        _report(lifeline, -(error.errno or 1))
        _report(lifeline, 127)
        os._exit(0)
    if child == 0:
        os.close(lifeline)
        os.setpgid(0, 0)  # So that a script's `kill 0` does not reach the keeper.
        if terminal:
            _come_to_foreground()
        _run_target(channel, target[0], target[1:])
        return
    os.close(channel)
    _report(lifeline, child)
    statuses: dict[int, int] = {}
    try:
        _watch(lifeline, owner, child, statuses)
    finally:
        if child not in statuses:
            send(child, signal.SIGTERM)
        end_descendants(statuses, warned=child)
        if reap(statuses):  # They could not be listed. A group is ended with no memory or file.
            send(-child, signal.SIGKILL)
    _report(lifeline, statuses.get(child, -signal.SIGKILL))
    os._exit(0)


def _come_to_foreground() -> None:
    """Become the group that may read the terminal, and that gets the signals of its keys."""
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # Asking from the background would stop it.
    os.tcsetpgrp(1, os.getpgrp())
    for number in (signal.SIGTTOU, signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


def become(command: list[str]) -> None:
    """Replace this Python with a program, or exit with 127 as a shell would."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127)


def _run_target(channel: int, mode: str, target: list[str]) -> None:
    os.set_inheritable(channel, False)
    if mode == "exec":
        os.dup2(channel, 0)
        os.dup2(channel, 1)
        become(target)
    from loom_supervisors.channel import Channel

    adopt_orphans()
    module, _, function = target[0].partition(":")
    name_process(" ".join(["loom", *module.split(".")[-2:-1]]))
    getattr(import_module(module), function)(Channel(channel))


def _watch(lifeline: int, owner: int, child: int, statuses: dict[int, int]) -> None:
    """Return once the child has ended, the owner has let go, or a signal says to stop."""
    signals = signal_pipe(signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    poll = select.poll()
    owners_end = process_descriptor(owner)
    for descriptor in (lifeline, signals, *owners_end):
        poll.register(descriptor, select.POLLIN)
    while reap(statuses) and child not in statuses:
        statuses.clear()
        ready = [descriptor for descriptor, _ in poll.poll(None if owners_end else OWNER_CHECK_MS)]
        if not ready and is_running(owner):
            continue
        if ready != [signals]:
            return
        if set(os.read(signals, 4096)) != {signal.SIGCHLD}:
            return


def signal_pipe(*numbers: int) -> int:
    """A descriptor that yields a byte for each of these signals, which then do nothing else."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in numbers:
        signal.signal(number, lambda *_: None)
    return signals


def process_descriptor(owner: int) -> list[int]:
    """A second sign of the owner's death, for when a fork of it still holds the lifeline."""
    try:
        return [] if PORTABLE else [os.pidfd_open(owner)]
    except (AttributeError, OSError):
        return []


def _report(lifeline: int, number: int) -> None:
    try:
        os.write(lifeline, b"%d\n" % number)
    except OSError:
        return
