"""The trial of the sandbox: a few pieces of ordinary work, done by a process that is inside it.

The first sandboxed worker makes it before its first call, and so does `loom doctor`.
"""

import errno
import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib import import_module

from loom_supervisors.processes import descendants

Environment = Mapping[str, str]

_REFUSALS = (errno.EACCES, errno.EPERM, errno.EXDEV)
"""The errors that a sandbox gives. Any other, such as a full disk, would come without it too."""
_SWITCH_OFF = "The user can set [shell] sandbox = false, which leaves commands unconfined."
_SECONDS = 5


def faults(environment: Environment) -> list[str]:
    """Try each piece of work. For each that is refused, say why and name the setting."""
    found = []
    for probe, work, repair in _PROBES:
        try:
            probe(environment)
        except OSError as error:
            if error.errno in _REFUSALS:
                found.append(f"The sandbox on this machine {work} ({error.strerror}). {repair}")
        except (subprocess.TimeoutExpired, ImportError):  # Neither says anything of the sandbox.
            continue
    return found


def _pipe(environment: Environment) -> None:
    command = ["/bin/sh", "-c", "echo piped | cat /dev/fd/0 >/dev/fd/1 && : >/dev/null"]
    variables = {"PATH": environment.get("PATH", os.defpath), "LC_ALL": "C"}
    done = subprocess.run(
        command, env=variables, input=b"", capture_output=True, timeout=_SECONDS, cwd="/"
    )
    said = " ".join(os.fsdecode(done.stderr).split())
    for number in _REFUSALS:
        if os.strerror(number) in said:
            raise OSError(number, said)


@contextmanager
def _new_file(parent: str) -> Iterator[str]:
    """A new folder that holds an empty file, `file`."""
    folder = os.path.join(parent, f"loom-trial-{os.urandom(6).hex()}")
    with ExitStack() as removals:
        os.mkdir(folder, 0o700)
        removals.callback(os.rmdir, folder)
        open(f"{folder}/file", "xb").close()
        removals.callback(os.unlink, f"{folder}/file")
        yield folder


def _temporary_file(environment: Environment) -> None:
    with _new_file(environment.get("TMPDIR") or "/tmp"):
        return


def _link_and_rename(environment: Environment) -> None:
    with _new_file("/tmp") as first, _new_file("/tmp") as second:
        os.link(f"{first}/file", f"{second}/link")
        try:
            os.rename(f"{second}/file", f"{first}/file")
            os.rename(f"{second}/link", f"{second}/file")
        except OSError:
            os.unlink(f"{second}/link")
            raise


def _semaphore(environment: Environment) -> None:
    """What `multiprocessing.Lock` does, less its imports and the tracker that it may start."""
    import_module("_multiprocessing").SemLock(1, 1, 1, f"/loom-{os.urandom(6).hex()}", True)


def _terminal(environment: Environment) -> None:
    for descriptor in os.openpty():
        os.close(descriptor)


def _list_children(environment: Environment) -> None:
    waits_for_input = ["/bin/sh", "-c", "read -r line"]
    with subprocess.Popen(waits_for_input, stdin=subprocess.PIPE, env={}, cwd="/") as child:
        if child.pid not in descendants() and child.poll() is None:
            raise PermissionError(errno.EPERM, "a running child is not listed")


_PROBES: list[tuple[Callable[[Environment], None], str, str]] = [
    (_pipe, "refuses a pipe through /dev/fd, which shell scripts use", _SWITCH_OFF),
    (
        _temporary_file,
        "refuses a file in the folder that TMPDIR names",
        "The user can add that folder to [shell] writable.",
    ),
    (
        _link_and_rename,
        "refuses to link or rename a file across folders, which breaks cargo and npm",
        f"On Linux that needs kernel 5.19 or later. {_SWITCH_OFF}",
    ),
    (_semaphore, "refuses a semaphore, which breaks Python's multiprocessing", _SWITCH_OFF),
    (_terminal, "refuses to open a pseudo-terminal", _SWITCH_OFF),
    (
        _list_children,
        "refuses to list processes, so what leaves a command's group runs until its worker ends",
        _SWITCH_OFF,
    ),
]


if __name__ == "__main__":  # For `loom doctor`, which gives the grants and the environment.
    import json
    import sys

    from loom.project.sandbox.kernel import enter

    grants, variables = json.load(sys.stdin)
    enter(grants)
    json.dump(faults(variables), sys.stdout)
