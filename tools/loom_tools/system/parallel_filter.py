"""Sieving a long list of names on every core, without changing what comes out.

The caller goes forward through the list, alone in charge of order, limits and errors. Forked
helpers go backward from the end, and mark in shared memory the names that it can pass over. It
never waits for them, so a helper that is slow, is killed or cannot start costs only speed.
"""

import os
import signal
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from loom_tools.system.fork import can_fork, fork, leave_parent
from loom_tools.system.platform import usable_cores

if TYPE_CHECKING:
    from mmap import mmap

Keep = Callable[[list[str], bool], Iterable[str]]
"""Those of the names that the caller needs, in order. The flag says that nobody is waiting."""

ALONE_SECONDS = 0.005
"""A caller gets help once it has run this long, and looks like running four times as long."""
MOST_HELPERS = 7
"""In a search each has its own buffers and RE2 cache, so their number bounds its memory."""
_LONGEST_BATCH = 64

# The first byte of a batch says who has it. Races are harmless: two may sieve the same batch.
_FREE, _TAKEN, _SIEVED = range(3)


def sift(names: list[str], keep: Keep) -> Generator[str, None, None]:
    """`names`, less some that `keep` rejects. Close this generator to end the helpers."""
    began = time.monotonic()
    for done, name in enumerate(names, 1):
        yield name
        spent = time.monotonic() - began
        if spent >= ALONE_SECONDS and spent * (len(names) - done) > 4 * ALONE_SECONDS * done:
            yield from _with_help(names[done:], keep)
            return


def _with_help(names: list[str], keep: Keep) -> Iterator[str]:
    from mmap import mmap

    count = min(usable_cores() - 1, MOST_HELPERS, len(names) - 1) if can_fork() else 0
    size = min(len(names) // (16 * (count + 1)) + 1, _LONGEST_BATCH)
    batches = [names[at : at + size] for at in range(0, len(names), size)]
    width = size + 1
    helpers: list[int] = []
    with mmap(-1, len(batches) * width) as board:
        try:
            owner = os.getpid()
            with suppress(OSError):
                for _ in range(count):
                    helpers.append(fork(lambda: _help(batches, keep, board, width, owner)))
            for at, batch in zip(range(0, len(board), width), batches, strict=True):
                if board[at] == _SIEVED:
                    rejected = board[at + 1 : at + width]
                    yield from (name for name, no in zip(batch, rejected, strict=False) if not no)
                else:
                    board[at] = _TAKEN
                    yield from keep(batch, False)
        finally:
            _end(helpers)


def _help(batches: list[list[str]], keep: Keep, board: "mmap", width: int, owner: int) -> None:
    leave_parent()
    for number in reversed(range(len(batches))):
        at = number * width
        if board[at] != _FREE:
            continue
        if os.getppid() != owner:
            break
        board[at] = _TAKEN
        batch = batches[number]
        kept = set(keep(batch, True))
        # A mark is only ever set for a rejected name, so any part of them is safe to read.
        board[at + 1 : at + 1 + len(batch)] = bytes([name not in kept for name in batch])
        board[at] = _SIEVED


def _end(helpers: list[int]) -> None:
    for helper in helpers:
        with suppress(ProcessLookupError):
            os.kill(helper, signal.SIGKILL)
    for helper in helpers:
        with suppress(ChildProcessError):
            os.waitpid(helper, 0)
