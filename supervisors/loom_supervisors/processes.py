"""Finding and ending the processes under this one. The POSIX calls of the library are here."""

import os
import signal
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    import psutil

GRACE_SECONDS = 1.0
"""From TERM to KILL."""

_LINUX = sys.platform == "linux"
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, become the parent of any descendant that loses its own, so that none escapes."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def _prctl(option: int, value: int) -> None:
    if _LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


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

    def find() -> "set[psutil.Process]":
        # A subreaper with no child has no descendant. Elsewhere orphans are known by session.
        if not reap(statuses) and _LINUX:
            return set()
        import psutil

        below = set(psutil.Process().children(recursive=True))
        return below if _LINUX else below | _members(os.getsid(0))

    # A listing misses a process whose parent forks and exits under it. The kernel's count does not.
    count = _end(find, lambda: reap(statuses), warned)
    reap(statuses)
    return count


def end_session(session: int, child: int | None) -> None:
    """End what is left in the session of a keeper that has died.

    Its child goes last: while it lives, detached descendants come to it, and so can be found.
    """

    def find() -> "set[psutil.Process]":
        import psutil

        found = _members(session)
        for member in list(found):
            try:
                found.update(member.children(recursive=True))
            except psutil.Error:
                continue
        return found

    for process in find():
        if process.pid == child:
            _send(process, signal.SIGSTOP)
    _end(lambda: {process for process in find() if process.pid != child})
    _end(find)


def _members(session: int) -> "set[psutil.Process]":
    import psutil

    found = set()
    for pid in set(psutil.pids()) - {session, os.getpid()}:
        try:
            if os.getsid(pid) == session:
                found.add(psutil.Process(pid))
        except (OSError, psutil.Error):
            continue
    return found


def _end(
    find: "Callable[[], set[psutil.Process]]",
    any_left: "Callable[[], bool]" = lambda: False,
    warned: int | None = None,
) -> int:
    """One TERM each, then KILL. It looks again each round: a dying process may start others."""
    began = time.monotonic()
    asked: set[psutil.Process] = set()
    while (waited := time.monotonic() - began) < GRACE_SECONDS + 2:
        found = find() | asked
        running = set(filter(_running, found))
        if not running and not any_left():
            break
        if waited >= GRACE_SECONDS:
            for process in found:  # Zombies too: one may have lost only its main thread.
                _send(process, signal.SIGKILL)
        for process in running - asked:
            if process.pid != warned:
                _send(process, signal.SIGTERM)
            _send(process, signal.SIGCONT)
        asked |= running
        time.sleep(min(0.05, 0.002 + waited / 4))
    return len(asked)


def _running(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _send(process: "psutil.Process", number: int) -> None:
    from contextlib import suppress

    import psutil

    with suppress(psutil.Error):
        process.send_signal(number)
