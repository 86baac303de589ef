"""Making filters, in processes of the lowest priority that end when their job is done."""

import gc
import os
import sys
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

from loom_tools.feed.stamps import unsettled_for
from loom_tools.index.filters import cut
from loom_tools.index.segment import Indexed, write_segment
from loom_tools.index.store import IndexStore, erase_unused, writing
from loom_tools.system.fork import fork
from loom_tools.system.platform import usable_cores
from loom_tools.system.stamp import stamp
from loom_tools.workspace.workspace import Workspace

LARGEST_FILE = 16 << 20
LARGEST_SEGMENT = 128 << 20
"""In bytes of text. It bounds a builder's memory."""
SHARE = 4 << 20
"""The least text that is worth a process of its own."""
_MOST_PROCESSES = 8
_OPENING = 1000
"""What a file costs apart from its text, in bytes of text."""


class Task(NamedTuple):
    stamp: int
    written: bool
    """The kernel reported a change, which a stored filter may lack even if its stamp fits."""


class Builder:
    """One build. It forks, so its owner must have no threads."""

    def __init__(
        self, workspace: Workspace, store: IndexStore, tasks: dict[str, Task], known: Container[str]
    ) -> None:
        """Stored filters of files outside `known` are given up, if these are gone or denied."""
        self.tasks = tasks
        self._workspace = workspace
        self._top = os.path.join(workspace.root, "")
        self._store = store
        self._known = known
        self._pid = fork(self._run)

    def outcome(self) -> bool | None:
        """Whether it succeeded, or None while it runs. Do not ask again once it has ended."""
        pid, status = os.waitpid(self._pid, os.WNOHANG)
        return status == 0 if pid else None

    def _run(self) -> None:
        gc.disable()  # Nothing here makes a cycle, and each block makes a thousand tuples.
        store = self._store
        with self._reporting():
            os.nice(19)
            with writing(store.folder, self._workspace.root):
                erase_unused(store.folder.parent)
                store.refresh()
                store.erase_litter()
                self.tasks = {
                    name: task
                    for name, task in self.tasks.items()
                    if task.written or not store.has(name, task.stamp)
                }
                weights = {name: self._weigh(name) for name in self.tasks}
                retired = self._retire(weights)
                self._write_all(weights)
                for path in retired:
                    path.unlink(missing_ok=True)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            message = f"loom: no index was built in {self._store.folder}: {error}"
            print(message, file=sys.stderr, flush=True)
            raise

    def _weigh(self, name: str) -> int:
        with suppress(OSError):
            if (size := os.lstat(self._top + name).st_size) <= LARGEST_FILE:
                return _OPENING + size
        return _OPENING

    def _retire(self, weights: dict[str, int]) -> list[Path]:
        """Choose the segments to replace, and add their files to the tasks and to `weights`.

        One goes if it is mostly out of date, holds a denied file, or is small beside what is being
        written. So sizes grow geometrically, and segments stay few.
        """
        store, retired = self._store, []
        work = sum(weights.values())
        for path, segment in sorted(store.segments.items(), key=lambda item: sum(item[1].weights)):
            # Another server may know of a file that this one has yet to see.
            unknown = [name for name in segment.names if name not in self._known]
            denied = set(filter(self._workspace.denies, unknown))
            gone = {name for name in unknown if not os.path.lexists(self._top + name)}
            live = [
                number
                for number, name in enumerate(segment.names)
                if store.homes[name] is segment
                and not (name in weights or name in denied or name in gone)
            ]
            weight = sum(segment.weights[number] for number in live)
            is_small = weight <= min(2 * work, LARGEST_SEGMENT // 8)
            if denied or is_small or 2 * weight < sum(segment.weights):
                retired.append(path)
                work += weight
                for number in live:
                    self.tasks[segment.names[number]] = Task(segment.stamps[number], False)
                    weights[segment.names[number]] = segment.weights[number]
        return retired

    def _write_all(self, weights: dict[str, int]) -> None:
        """Cut the files into segments of like weight, the same number for each process."""
        total = sum(weights.values())
        processes = min(usable_cores(), _MOST_PROCESSES, total // SHARE + 1)
        count = processes * ceil(total / processes / LARGEST_SEGMENT)
        segments: list[dict[str, int]] = [{} for _ in range(count)]
        done = 0
        for name in sorted(weights):
            segments[done * count // total][name] = weights[name]
            done += weights[name]
        shares = [segments[number::processes] for number in range(processes)]
        helpers = [fork(partial(self._help, share)) for share in shares[1:]]
        try:
            self._write(shares[0])
        finally:
            failures = [os.waitpid(helper, 0)[1] for helper in helpers]
        if any(failures):
            raise ChildProcessError("one of the builder's processes failed")

    def _help(self, segments: list[dict[str, int]]) -> None:
        with self._reporting():
            self._write(segments)

    def _write(self, segments: list[dict[str, int]]) -> None:
        for weights in segments:
            files = map(self._index, weights, weights.values())
            write_segment(self._store.new_path(), filter(None, files))

    def _index(self, name: str, weight: int) -> Indexed | None:
        """None if the file cannot be read, or is no longer the one with its task's stamp."""
        expected, written = self.tasks[name]
        path, flags = self._top + name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with suppress(OSError), open(path, "rb", 0, opener=lambda *_: os.open(path, flags)) as file:
            status = os.fstat(file.fileno())
            if stamp(status) == expected and not self._workspace.links.to_a_secret(status):
                if status.st_size > LARGEST_FILE:
                    return Indexed(name, expected, weight, None)
                if seconds := unsettled_for(status):
                    time.sleep(seconds)  # From then on, any change moves the stamp.
                data = file.readall()
                if stamp(os.fstat(file.fileno())) == expected:
                    return Indexed(name, expected, weight, cut(data))
        # An older filter may have the same stamp, so an entry that fits no file must hide it.
        return Indexed(name, 0, weight, None) if written and name in self._store.homes else None
