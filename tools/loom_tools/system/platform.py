"""What differs between Linux and macOS."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LINUX, MACOS = sys.platform == "linux", sys.platform == "darwin"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if LINUX else os.cpu_count() or 1


def start_writing_out(descriptor: int) -> None:
    """On Linux, start a file's way to the disk, and do not wait for it."""
    if LINUX:
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def copy_extended_attributes(path: str, descriptor: int) -> None:
    """On Linux, copy a file's extended attributes, ACLs among them, as far as is allowed."""
    with suppress(OSError):
        for name in os.listxattr(path) if LINUX else ():
            with suppress(OSError):
                os.setxattr(descriptor, name, os.getxattr(path, name))


@contextmanager
def socket_address(folder: str | Path, name: str) -> Iterator[str]:
    """A socket's path may be only about 100 bytes. On Linux a descriptor stands for the folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{name}" if LINUX else f"{folder}/{name}"
    finally:
        os.close(descriptor)


def exit_descriptor(pid: int) -> int | None:
    """A descriptor that becomes readable when a process ends, where the system has them."""
    try:
        return os.pidfd_open(pid)
    except (AttributeError, OSError):
        return None


def kill_all_with(variable: str) -> None:
    """On Linux, kill every process whose environment holds this `NAME=value`."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if variable.encode() in (process / "environ").read_bytes().split(b"\0"):
                os.kill(int(process.name), signal.SIGKILL)
