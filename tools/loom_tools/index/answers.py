"""A catalogue and its files' filters, kept in step, and the answers that the two give.

In the status, `files` counts the catalogue, `unindexed` the files that every search must read, and
`bytes` the stored filters. `freshness` is `inotify` or `stats`, and `why_stats` explains the
second.
"""

import heapq
import time
from collections.abc import Container, Iterable
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

from loom_tools.errors import ToolError
from loom_tools.feed.catalogue import Catalogue
from loom_tools.finding.trigrams import Query
from loom_tools.index.builder import Builder, Task
from loom_tools.index.candidates import candidates
from loom_tools.index.endings import Endings
from loom_tools.index.store import IndexStore
from loom_tools.workspace.globs import select
from loom_tools.workspace.workspace import Workspace

Data = dict[str, Any]

_TRIES, _REST_SECONDS = 3, 60


class Index:
    def __init__(self, workspace: Workspace, folder: Path, catalogue: Catalogue) -> None:
        self._workspace = workspace
        self._catalogue = catalogue
        self._backlog = catalogue.follow_searched()
        self._store = IndexStore(folder)
        self._endings = Endings(catalogue)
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
            "bytes": sum(segment.size for segment in self._store.segments.values()),
            "freshness": "stats" if why_not else "inotify",
            **({"why_stats": why_not} if why_not else {}),
            "folder": str(self._store.folder),
        }

    def answer(
        self,
        start: str,
        glob: str | None,
        include_ignored: bool,
        query: Query | None = None,
        newest: int | None = None,
        after: str = "",
        most: int | None = None,
    ) -> Data:
        """The files under the folder `start` that match `glob` and may satisfy `query`.

        They are `names`, in path order. With `newest`, all but that many of those that need no
        vetting are left out, and `older` counts them. If the caller must walk after all, there
        are no `names`, and `without` may have files that it need not read.

        With a `query`, there are `spans` for some of them, and only the first `most` come. If
        there may be `more`, the same search goes on by asking for those `after` the last.
        """
        if not after:
            self._catalogue.refresh(start)
        self.take_changes()
        try:
            if include_ignored or not self._catalogue.stands_for_walk(start):
                answer = self._without(start, query) if query else {}
            elif query:
                answer = self._batch(start, glob, query, after, most)
            else:
                return self._listing(start, glob, newest)
        except ToolError:
            return {}
        if self._store.is_intact():
            return answer
        self._take_filters(())
        return {}

    def work(self) -> None:
        """Take in a finished builder's filters, or start one. This waits for nothing."""
        if self._builder:
            if (succeeded := self._builder.outcome()) is not None:
                tasks, self._builder = self._builder.tasks, None
                self._finish(tasks, succeeded)
        elif self.busy:
            known = self._catalogue.stamps.keys() - self._catalogue.hidden
            self._builder = Builder(self._workspace, self._store, self._tasks, known)
            self._tasks = {}

    def _select(self, start: str, glob: str | None, names: list[str]) -> list[str]:
        return select(self._workspace, glob, self._workspace.root / start, names)

    def _without(self, start: str, query: Query) -> Data:
        wanted = {*self._candidates(start, query), *self._catalogue.irregular}
        return {"without": [name for name in self._catalogue.names(start) if name not in wanted]}

    def _batch(
        self, start: str, glob: str | None, query: Query, after: str, most: int | None
    ) -> Data:
        found = self._candidates(start, query, after, most)
        if glob and len(found) == most:  # Now the glob may be the quicker way to narrow.
            among = set(self._select(start, glob, self._catalogue.names(start)))
            found = self._candidates(start, query, after, most, among)
        names, stamps = self._select(start, glob, list(found)), self._catalogue.stamps
        spans = {name: [stamps[name], *found[name]] for name in names if found[name]}
        return {"names": names, "spans": spans, "more": len(found) == most}

    def _candidates(
        self,
        start: str,
        query: Query,
        after: str = "",
        most: int | None = None,
        among: Container[str] | None = None,
    ) -> dict[str, list[int]]:
        """Files in path order, each with its spans if it need not be read whole."""
        first, end = max(start and f"{start}/", after and f"{after}\0"), start and f"{start}0"

        def is_wanted(name: str) -> bool:
            return among is None or name in among

        def keep(name: str) -> bool:
            return is_wanted(name) and name not in self._unfiltered and self._is_regular(name)

        # A search reads no link, but names those that it did not follow.
        always = self._unfiltered | (self._catalogue.irregular - self._catalogue.hidden)
        unfiltered = sorted(n for n in always if first <= n and (not end or n < end))
        found = candidates(self._store, query, first, end, keep)
        if unfiltered:
            found = heapq.merge(found, ((name, []) for name in filter(is_wanted, unfiltered)))
        return dict(islice(found, most))

    def _is_regular(self, name: str) -> bool:
        """Whether this is a regular file that is searched."""
        table = self._catalogue
        return name in table.stamps and name not in table.hidden and name not in table.irregular

    def _listing(self, start: str, glob: str | None, newest: int | None) -> Data:
        catalogue = self._catalogue
        by_age = self._endings.newest_first(glob) if glob and newest and not start else None
        names = catalogue.names(start) if by_age is None else by_age
        if not (glob and by_age and self._endings.is_exact(glob)):
            names = self._select(start, glob, names)
        if newest is None:
            return {"names": names, "older": 0}
        if by_age is None:  # The sort is stable, so equal times stay in path order.
            names = sorted(names, key=catalogue.mtimes.__getitem__, reverse=True)
        doubtful = catalogue.irregular | catalogue.linked
        kept = [*islice(filterfalse(doubtful.__contains__, names), min(newest, len(names)))]
        kept += doubtful.intersection(names) if doubtful else ()
        return {"names": sorted(kept), "older": len(names) - len(kept)}

    def take_changes(self) -> None:
        """Drop the filters of the files that the catalogue has seen change."""
        catalogue = self._catalogue
        for name, written in self._backlog.items():
            self._endings.note(name)
            self._unfiltered.discard(name)
            earlier = [self._tasks.pop(name, None)]
            if self._builder:
                earlier.append(self._builder.tasks.pop(name, None))
            if self._is_regular(name):
                written = written or any(task and task.written for task in earlier)
                self._tasks[name] = Task(catalogue.stamps[name], written)
                self._unfiltered.add(name)
        self._backlog.clear()

    def _take_filters(self, built: Iterable[str]) -> None:
        """Catch up with the store, which other servers write to as well."""
        stamps, building = self._catalogue.stamps, self._builder.tasks if self._builder else ()
        for name in self._store.refresh().union(built):
            if name in self._tasks or name in building or not self._is_regular(name):
                continue
            if self._store.has(name, stamps[name], filtered=True):
                self._unfiltered.discard(name)
            elif name not in self._unfiltered:  # Its segment was damaged or replaced.
                self._unfiltered.add(name)
                self._tasks[name] = Task(stamps[name], False)
        self._unfiltered = set(self._unfiltered)  # A set keeps the room that it once needed.

    def _finish(self, tasks: dict[str, Task], succeeded: bool) -> None:
        if succeeded:
            self._take_filters(tasks)
            self._failures = 0
            return
        self._tasks |= tasks
        self._failures += 1
        if self._failures >= _TRIES:
            self._rest_until = time.monotonic() + _REST_SECONDS
