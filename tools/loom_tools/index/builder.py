"""Making filters, in a process of the lowest priority that ends when its job is done."""

import os
import sys
import time
from collections.abc import Container
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from loom_tools.feed.stamps import stamp, unsettled_for
from loom_tools.index.filters import make_filter
from loom_tools.index.store import FAULTS, FORMAT, IndexStore, Row, erase, erase_unused, writing
from loom_tools.system.fork import fork
from loom_tools.workspace.workspace import Workspace

LARGEST_FILE = 16 << 20
_BATCH = 200


class Task(NamedTuple):
    stamp: int
    written: bool
    """The kernel reported a change, which a stored filter may lack even if its stamp fits."""


class Builder:
    """One build. It forks, so its owner must have no threads and no open IndexStore."""

    def __init__(
        self, workspace: Workspace, folder: Path, tasks: dict[str, Task], known: Container[str]
    ) -> None:
        """Stored filters of files outside `known` are removed, if these are gone or denied."""
        self.tasks = tasks
        self._workspace = workspace
        self._known = known
        self._pid = fork(lambda: self._run(folder))

    def outcome(self) -> bool | None:
        """Whether it succeeded, or None while it runs. Do not ask again once it has ended."""
        pid, status = os.waitpid(self._pid, os.WNOHANG)
        return status == 0 if pid else None

    def _run(self, folder: Path) -> None:
        try:
            os.nice(19)
            with writing(folder, self._workspace.root):
                erase_unused(folder.parent)
                for older in range(1, FORMAT):
                    erase(folder, older)
                try:
                    self._fill(folder)
                except FAULTS:
                    erase(folder)
                    self._fill(folder)
        except Exception as error:
            print(f"loom: no index was built in {folder}: {error}", file=sys.stderr, flush=True)
            raise

    def _fill(self, folder: Path) -> None:
        with closing(IndexStore(folder)) as store:
            store.prepare()
            store.put([(name, 0, None) for name in store.names() if self._unwanted(name)])
            rows: list[Row] = []
            for name, task in self.tasks.items():
                if task.written or store.get(name, task.stamp) is None:
                    rows.append((name, task.stamp, self._filter(name, task.stamp)))
                if len(rows) == _BATCH:
                    store.put(rows)
                    rows.clear()
            store.put(rows)

    def _unwanted(self, name: str) -> bool:
        """Another server may know of a file that this one has yet to see."""
        return name not in self._known and (
            self._workspace.denies(name) or not os.path.lexists(self._workspace.root / name)
        )

    def _filter(self, name: str, expected: int) -> bytes | None:
        """None if the file cannot be read, or is no longer the one with that stamp."""
        path, flags = f"{self._workspace.root}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with suppress(OSError), open(path, "rb", 0, opener=lambda *_: os.open(path, flags)) as file:
            status = os.fstat(file.fileno())
            if stamp(status) != expected or self._workspace.links.to_a_secret(status):
                return None
            if status.st_size > LARGEST_FILE:
                return b""
            if seconds := unsettled_for(status):
                time.sleep(seconds)  # From then on, any change moves the stamp.
            data = file.readall()
            if stamp(os.fstat(file.fileno())) == expected:
                return make_filter(data)
        return None
