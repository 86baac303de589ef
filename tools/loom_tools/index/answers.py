"""A catalogue and its files' filters, kept in step, and the answers that the two give."""

import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from loom_tools.errors import ToolError
from loom_tools.feed.catalogue import Catalogue
from loom_tools.finding.trigrams import Query
from loom_tools.index.builder import Builder, Task
from loom_tools.index.filters import Filters
from loom_tools.index.store import FAULTS, IndexStore
from loom_tools.workspace.globs import select
from loom_tools.workspace.workspace import Workspace

Data = dict[str, Any]

MOST_FILTER_BYTES = 256 << 20
"""Files beyond this are always searched."""
_TRIES, _REST_SECONDS = 3, 60


class Index:
    def __init__(self, workspace: Workspace, folder: Path, catalogue: Catalogue) -> None:
        self._workspace = workspace
        self._folder = folder
        self._catalogue = catalogue
        self._backlog = catalogue.follow_searched()
        self._filters = Filters()
        self._unfiltered: set[str] = set()
        """Regular files that any pattern may match."""
        self._tasks: dict[str, Task] = {}
        self._builder: Builder | None = None
        self._failures = 0
        self._rest_until = 0.0
        catalogue.refresh()
        self.take_changes()

    @property
    def busy(self) -> bool:
        """Whether `work` has anything to do."""
        return bool(self._builder or (self._tasks and time.monotonic() >= self._rest_until))

    def status(self) -> Data:
        ready, why_not = not (self._tasks or self._builder), self._catalogue.watches.why_not
        return {
            "ready": ready,
            "state": "ready" if ready else "building" if self.busy else "failing",
            "files": len(self._catalogue.stamps) - len(self._catalogue.hidden),
            "unindexed": len(self._unfiltered),
            "bytes": self._filters.size,
            "freshness": "stats" if why_not else "inotify",
            **({"why_stats": why_not} if why_not else {}),
            "folder": str(self._folder),
        }

    def answer(
        self,
        start: str,
        glob: str | None,
        include_ignored: bool,
        query: Query | None = None,
        newest: int | None = None,
    ) -> Data:
        """The files under the folder `start` that match `glob` and may satisfy `query`.

        They are `names`, in path order. With `newest`, all but that many of those that need no
        vetting are left out, and `older` counts them. If the caller must walk after all, there
        are no `names`, and `without` may have files that it need not read.
        """
        self._catalogue.refresh(start)
        self.take_changes()
        names = self._catalogue.names(start)
        if include_ignored or not self._catalogue.stands_for_walk(start):
            if not query:
                return {}
            wanted = {*self._candidates(query), *self._catalogue.irregular}
            return {"without": [name for name in names if name not in wanted]}
        if query:
            prefix = start and f"{start}/"
            names = sorted(name for name in self._candidates(query) if name.startswith(prefix))
        try:
            names = select(self._workspace, glob, self._workspace.root / start, names)
        except ToolError:
            return {}
        kept = names if newest is None or len(names) <= newest else self._newest(names, newest)
        return {"names": kept, "older": len(names) - len(kept)}

    def work(self) -> None:
        """Take in a finished builder's filters, or start one. This waits for nothing."""
        if self._builder:
            if (succeeded := self._builder.outcome()) is not None:
                tasks, self._builder = self._builder.tasks, None
                self._finish(tasks, succeeded)
        elif self.busy:
            known = self._catalogue.stamps.keys() - self._catalogue.hidden
            self._builder = Builder(self._workspace, self._folder, self._tasks, known)
            self._tasks = {}

    def _candidates(self, query: Query) -> list[str]:
        return [*self._filters.matching(query), *self._unfiltered]

    def _newest(self, names: list[str], count: int) -> list[str]:
        catalogue = self._catalogue
        doubtful = catalogue.irregular | catalogue.linked
        plain = [name for name in names if name not in doubtful] if doubtful else names
        # The sort is stable, so equal times stay in path order.
        newest = sorted(plain, key=catalogue.mtimes.__getitem__, reverse=True)[:count]
        return sorted([*newest, *(doubtful.intersection(names) if doubtful else ())])

    def take_changes(self) -> None:
        """Drop the filters of the files that the catalogue has seen change."""
        catalogue = self._catalogue
        for name, written in self._backlog.items():
            self._filters.discard(name)
            self._unfiltered.discard(name)
            earlier = [self._tasks.pop(name, None)]
            if self._builder:
                earlier.append(self._builder.tasks.pop(name, None))
            is_searched = name in catalogue.stamps and name not in catalogue.hidden
            if is_searched and name not in catalogue.irregular:
                written = written or any(task and task.written for task in earlier)
                self._tasks[name] = Task(catalogue.stamps[name], written)
                self._unfiltered.add(name)
        self._backlog.clear()

    def _finish(self, tasks: dict[str, Task], succeeded: bool) -> None:
        if succeeded:
            with suppress(*FAULTS), closing(IndexStore(self._folder)) as store:
                for name, task in tasks.items():
                    bits = store.get(name, task.stamp)
                    if bits and name in self._unfiltered and self._filters.size < MOST_FILTER_BYTES:
                        self._filters.add(name, bits)
                        self._unfiltered.remove(name)
                self._failures = 0
                return
        self._tasks |= tasks
        self._failures += 1
        if self._failures >= _TRIES:
            self._rest_until = time.monotonic() + _REST_SECONDS
