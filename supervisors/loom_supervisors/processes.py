"""Finding and ending the processes under this one. The POSIX calls of the library are here.

All that ending needs is imported beforehand: by then the installation may have been removed.

Linux's table is read from /proc, and any other by psutil, as with `LOOM_PORTABLE=1`. There, a
descendant that has both left the session and lost its parent is not found.
"""

import errno
import os
import signal
import sys
import time

PORTABLE = sys.platform != "linux" or os.environ.get("LOOM_PORTABLE") == "1"
"""Whether to do without /proc, pidfd and prctl. The variable lets tests on Linux ask for that."""

if PORTABLE:
    import psutil

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

GRACE_SECONDS = 1.0
"""From TERM to KILL."""

_PR_SET_PDEATHSIG, _PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 1, 15, 36


class _Process:
    """One row of the system's process table."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        if not PORTABLE:
            with open(f"/proc/{pid}/stat", "rb", buffering=0) as stat:
                fields = stat.read().rpartition(b")")[2].split()  # The name may hold anything.
            self.parent, self.session = int(fields[1]), int(fields[3])
            self.zombie, started = fields[0] == b"Z", float(fields[19])
        else:
            try:
                process = psutil.Process(pid)
                self.parent, self.session = process.ppid(), os.getsid(pid)
                self.zombie = process.status() == psutil.STATUS_ZOMBIE
                started = process.create_time()
            except (psutil.Error, RuntimeError) as error:
                raise ProcessLookupError from error
        self.identity = pid, started
        """A pid alone may come to mean another process."""


def adopt_orphans() -> None:
    """On Linux, become the parent of any descendant that loses its own, so that none escapes."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def resume_when_orphaned() -> None:
    """On Linux, have the kernel continue this process, if it is stopped, when its parent dies."""
    _prctl(_PR_SET_PDEATHSIG, signal.SIGCONT)


def name_process(name: str) -> None:
    """On Linux, set the name that `top` shows. A fork would otherwise look like its parent."""
    _prctl(_PR_SET_NAME, os.fsencode(name))


def _prctl(option: int, value: int | bytes) -> None:
    if not PORTABLE:
        import ctypes

        # Python's own handle on the C library. Making another would cost each fork some pages.
        argument = ctypes.c_ulong(value) if isinstance(value, int) else value
        ctypes.pythonapi.prctl(option, argument, 0, 0, 0)


def reap(statuses: dict[int, int]) -> bool:
    """Collect the exit codes of ended children, and say whether any child is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def end_descendants(statuses: dict[int, int] | None = None, *, warned: int | None = None) -> int:
    """Inside a port: end and reap every process under this one, and return how many ran.

    Children's exit codes go into `statuses`. The process `warned` has had its TERM already.
    """
    statuses = {} if statuses is None else statuses
    # A subreaper with no child has no descendant. Elsewhere orphans are known by session.
    if not reap(statuses) and not PORTABLE:
        return 0
    own, session = os.getpid(), os.getsid(0) if PORTABLE else None
    count = _end(
        lambda process: process.parent == own or process.session == session,
        spared=(own, session),
        # A listing misses a process whose parent forks and exits under it. The kernel does not.
        any_left=lambda: reap(statuses),
        warned=warned,
    )
    reap(statuses)
    return count


def end_session(session: int, child: int | None) -> None:
    """End what is left in the session of a keeper that has died.

    Its child goes last: while it lives, detached descendants come to it, and so can be found.
    """
    try:
        if child and os.getsid(child) == session:
            send(child, signal.SIGSTOP)
    except OSError:
        child = None
    for spared in (session, child), (session,):
        _end(lambda process: process.session == session, spared)


def send(pid: int, number: int) -> None:
    """Signal a process, or with a negative `pid` a group, unless it has gone."""
    try:
        os.kill(pid, number)
    except (ProcessLookupError, PermissionError):
        return


def is_running(pid: int) -> bool:
    """One that cannot be looked at just now counts as running."""
    try:
        return not _Process(pid).zombie
    except (FileNotFoundError, ProcessLookupError, IndexError):
        return False
    except (OSError, MemoryError):
        return True


def wait_for_leader(session: int) -> None:
    """Wait for the end of a session's leader that is on its way out, and is not a child."""
    began = time.monotonic()
    try:
        while os.getsid(session) == session and is_running(session):
            time.sleep(min(0.05, 0.0005 + (time.monotonic() - began) / 4))
    except ProcessLookupError:
        return


def descendants() -> list[int]:
    """The pids under this process. It raises PermissionError where listing is denied."""
    own = os.getpid()
    return [process.pid for process in _with_descendants(lambda process: process.parent == own)]


def _all_pids() -> list[int]:
    if not PORTABLE:
        return [int(name) for name in os.listdir("/proc") if name.isdigit()]
    try:
        return psutil.pids()
    except (psutil.Error, RuntimeError, IndexError) as error:  # The last is for an empty list.
        raise PermissionError(errno.EPERM, "Processes cannot be listed") from error


def _with_descendants(chosen: "Callable[[_Process], bool]") -> list[_Process]:
    """The chosen processes and all their descendants, parents first."""
    found: list[_Process] = []
    children: dict[int, list[_Process]] = {}
    for pid in _all_pids():
        try:
            process = _Process(pid)
        except (FileNotFoundError, ProcessLookupError, PermissionError, IndexError):
            continue
        (found if chosen(process) else children.setdefault(process.parent, [])).append(process)
    for process in found:  # The list grows as it is read.
        found += children.pop(process.pid, [])
    return found


def _end(
    chosen: "Callable[[_Process], bool]",
    spared: tuple[int | None, ...] = (),
    any_left: "Callable[[], bool]" = lambda: False,
    warned: int | None = None,
) -> int:
    """One TERM each, then KILL. It looks again each round: a dying process may start others."""
    began = time.monotonic()
    asked: set[tuple[int, float]] = set()
    while (waited := time.monotonic() - began) < GRACE_SECONDS + 2:
        try:
            listed = _with_descendants(lambda process: process.identity in asked or chosen(process))
        except PermissionError:  # A sandbox denies it. The keeper, outside, ends what is left.
            break
        except (OSError, MemoryError):  # No descriptor or memory is free just now.
            time.sleep(0.05)
            continue
        found = [process for process in listed if process.pid not in spared]
        if not any_left() and all(process.zombie for process in found):
            break
        for process in found:
            if waited >= GRACE_SECONDS:  # Zombies too: one may have lost only its main thread.
                send(process.pid, signal.SIGKILL)
            if not process.zombie and process.identity not in asked:
                asked.add(process.identity)
                if process.pid != warned:
                    send(process.pid, signal.SIGTERM)
                send(process.pid, signal.SIGCONT)
        time.sleep(min(0.05, 0.002 + waited / 4))
    return len(asked)
