"""What the threads of a job are doing, from the system call that Linux shows for each."""

import os
import re
import select
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from loom_tools.system.platform import PORTABLE

_CALLS = {
    "x86_64": {"read": (0, 19), "poll": (7, 271), "select": (23, 270), "epoll": (232, 281, 441)},
    "aarch64": {"read": (63, 65), "poll": (73,), "select": (72,), "epoll": (22, 441)},
}.get(os.uname().machine, {})
"""The numbers of the calls that wait for input, from the kernel's `unistd` headers."""
_MOST_DESCRIPTORS = 1024
_POLLFD = struct.Struct("ihh")


def survey(pid: int, terminal: str) -> tuple[bool | None, bool]:
    """Whether a thread under this process waits for the terminal, and whether any is running.

    The first is None where that cannot be seen: on other systems, and for a program like `sudo`.
    """
    if PORTABLE or not _CALLS:
        return None, False
    reading = busy = hidden = False
    waiting = [str(pid)]
    for process in waiting:  # The list grows as it is read.
        for thread in Path("/proc", process, "task").glob("*"):
            try:
                waiting += (thread / "children").read_text().split()
                call = (thread / "syscall").read_text().split()
                if call == ["running"]:
                    busy = True
                else:
                    reading = reading or _reads(thread, call, terminal)
            except OSError:
                hidden = hidden or _is_alive(thread)
    return reading or (None if hidden else False), busy


def _is_alive(thread: Path) -> bool:
    with suppress(OSError):
        return (thread / "stat").read_bytes().rpartition(b")")[2].split()[0] not in b"ZX"
    return False


def _reads(thread: Path, call: list[str], terminal: str) -> bool:
    for descriptor in _awaited(thread, int(call[0]), int(call[1], 16), int(call[2], 16)):
        with suppress(FileNotFoundError):
            if os.readlink(thread / "fd" / str(descriptor)) in (terminal, "/dev/tty"):
                return True
    return False


def _awaited(thread: Path, number: int, first: int, second: int) -> Iterator[int]:
    """The descriptors that a call waits to read, from its first two arguments."""
    if number in _CALLS["read"]:
        yield first
    elif number in _CALLS["epoll"]:
        listed = (thread / "fdinfo" / str(first)).read_text()
        watched = re.findall(r"tfd:\s*(\d+) events:\s*(\w+)", listed)[:_MOST_DESCRIPTORS]
        yield from (int(each) for each, events in watched if int(events, 16) & select.POLLIN)
    elif number in _CALLS["poll"] and first:
        entries = _memory(thread, first, min(second, _MOST_DESCRIPTORS) * _POLLFD.size)
        yield from (
            each for each, wanted, _ in _POLLFD.iter_unpack(entries) if wanted & select.POLLIN
        )
    elif number in _CALLS["select"] and second:
        count = min(first, _MOST_DESCRIPTORS)
        bits = int.from_bytes(_memory(thread, second, (count + 7) // 8), "little")
        yield from (each for each in range(count) if bits >> each & 1)


def _memory(thread: Path, address: int, size: int) -> bytes:
    with open(thread / "mem", "rb", 0) as memory:
        return os.pread(memory.fileno(), size, address).ljust(size, b"\0")
