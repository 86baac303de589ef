"""One catch-up: taking in the file tools' records, and recording what else has changed.

Until it is taken in, a record is listed and undone as it is. Those of version 1 are taken in the
same way, and keep their IDs. A record is removed only once the database has it.
"""

import json
import os
import stat
import time
from collections.abc import Mapping

from loom_tools.history.baseline import Baseline, Finding, Row
from loom_tools.history.commands import Command, latest_number
from loom_tools.history.coverage import IGNORED, Coverage
from loom_tools.history.database import ABSENT, EMPTY, UNKNOWN, Database, State
from loom_tools.system.git_layout import head_of
from loom_tools.workspace.changeset.record import Record, Version
from loom_tools.workspace.changeset.store import Store
from loom_tools.workspace.paths import PathRules

Moves = dict[str, tuple[State, State]]
_PAUSE, _MOST_SITTINGS = 30, 50


class CatchUp:
    """It runs inside a writing transaction, so two servers never record one change twice."""

    def __init__(
        self, database: Database, workspace: PathRules, baseline: Baseline, author: Command
    ) -> None:
        self.taken: list[str] = []
        """The file tools' records that are now in the database, to be removed after the commit."""
        self._database = database
        self._workspace = workspace
        self._baseline = baseline
        self._author = author
        self._store = Store(workspace.state)
        self._recent = self._store.history(str(workspace.root))

    def compare(self, coverage: Coverage) -> set[str]:
        """Record all that differs. Returns the names that a file tool is writing at this moment.

        A write's record is there before its first step. So if the disk is read first, any step
        that was seen has a record to explain it.
        """
        findings = self._baseline.compare(self._baseline.doubtful())
        finished, busy = self._writes()
        written: set[str] = set()
        for names in finished.values():
            written |= names
        self._keep_unknown(written | busy, findings, coverage)
        findings = {n: each for n, each in findings.items() if n not in written and n not in busy}
        for change in finished:
            self._take(change, findings)
        if written:
            findings |= self._baseline.compare(written)
            finished, busy = self._writes()
            busy = busy.union(*(finished[change] for change in finished.keys() - self.taken))
            self._keep_unknown(busy, findings, coverage)
        self._record_findings({n: each for n, each in findings.items() if n not in busy})
        self._database.set_fact("head", head_of(self._workspace.root))
        if coverage.is_whole and not self._database.fact("complete since"):
            self._database.set_fact("complete since", time.time())
        return busy

    def take_writes(self) -> None:
        for change in self._writes()[0]:
            self._take(change, {})

    def checkpoint(self, name: str, tool: str) -> str:
        return self._add("checkpoint", Command("", tool, name), {})

    def _keep_unknown(
        self, names: set[str], findings: Mapping[str, Finding], coverage: Coverage
    ) -> None:
        """Give a row with no content to each of these written names that was never looked at.

        Its folder may be recorded before its write is. With no row, it would then count as absent,
        so the file would pass for a new one, and a rewind would delete it.
        """
        for name in names:
            found = findings.get(name)
            before = found.old if found else self._baseline.state(name)
            if before == UNKNOWN and not coverage.hides(name):
                mode = (found and found.new.mode) or stat.S_IFREG
                self._baseline.put(name, Row(mode, None, why="changed first"))

    def _writes(self) -> tuple[dict[str, set[str]], set[str]]:
        """The names in each finished record, oldest first, and those in any other."""
        summaries = list(filter(None, map(self._recent.summary, self._recent.changes())))
        unfinished = self._store.unfinished() if summaries else set()
        finished = {}
        busy: set[str] = set()
        for summary in summaries:
            if summary.root == str(self._workspace.root):
                names = set(map(self._workspace.relative, [*summary.paths, *summary.folders]))
                if summary.id in unfinished or busy & names:
                    busy |= names
                else:
                    finished[summary.id] = names
        return finished, busy

    def _take(self, change: str, findings: dict[str, Finding]) -> None:
        """Add a file tool's record, after whatever else had changed before it was made."""
        self.taken.append(change)
        if self._database.one("SELECT 1 FROM changes WHERE id = ?", change):
            return
        if not (record := self._recent.read(change)):
            return
        moves = self._moves_of(record)
        earlier = [name for name, each in findings.items() if each.time <= record.time]
        found = {name: findings.pop(name) for name in earlier}
        for name, (old, _) in moves.items():
            known = self._baseline.state(name)
            if known.content is not None and not known.matches(old):
                found[name] = Finding(known, None, old, True, record.time)
        in_view = [name for name in moves if _tells_all(self._baseline.state(name), moves[name][1])]
        self._record_findings(found, record.time)
        self._add("write", Command("", record.tool, "", server=record.server), moves, record)
        for name in in_view:
            self._baseline.put(name, None if moves[name][1] == ABSENT else Row(*moves[name][1]))

    def _moves_of(self, record: Record) -> Moves:
        def state(version: Version | None) -> State:
            return State(version.mode, self._database.store(version.content)) if version else ABSENT

        moves: Moves = {}
        for folder in record.folders:
            mode = os.stat(folder).st_mode if os.path.isdir(folder) else stat.S_IFDIR | 0o755
            moves[self._workspace.relative(folder)] = ABSENT, State(mode, EMPTY)
        for entry in record.entries:
            moves[self._workspace.relative(entry.path)] = state(entry.before), state(entry.after)
        return moves

    def _record_findings(self, findings: Mapping[str, Finding], moment: float = 0) -> None:
        for name, finding in findings.items():
            self._baseline.put(name, finding.row)
        changed = {
            name: finding for name, finding in findings.items() if finding.is_change and name
        }
        for names in [list(changed)] if self._author.token else _sittings(changed):
            moves = {name: (changed[name].old, changed[name].new) for name in names}
            if moves and self._author.token:
                self._add("command", self._author, moves, moment)
            elif moves:
                # A file's times may be older than its change, and would have it expire at once.
                latest = self._database.one("SELECT time FROM changes ORDER BY number DESC LIMIT 1")
                when = min(max(changed[names[-1]].time, latest or 0), moment or time.time())
                self._add("outside", self._author, moves, when)
        for name, (old, row, *_) in findings.items():
            if old.is_folder and old.content is not None and row and row.why == IGNORED:
                values = os.fsencode(name), latest_number(self._database)
                self._database.execute("INSERT OR REPLACE INTO left_view VALUES (?, ?)", values)

    def _add(self, kind: str, author: Command, moves: Moves, source: Record | float = 0) -> str:
        """`source` is a file tool's record, or the time of any other change if that is not now."""
        if isinstance(source, Record):
            id, moment, reverts = source.id, source.time, source.reverts
        else:
            id, moment, reverts = self._recent.next_id(), source or time.time(), []
        server = os.path.basename(author.server)
        fields = kind, author.tool, author.label, server, author.token, json.dumps(reverts)
        number = self._database.execute(
            "INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (id, moment, *fields, self._database.fact("head")),
        ).lastrowid
        self._database.execute_many(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)",
            [(number, os.fsencode(name), *old, *new) for name, (old, new) in moves.items()],
        )
        return id


def _tells_all(known: State, written: State) -> bool:
    """Whether a write settles a row. A folder's new mode says nothing of what the folder holds."""
    return known != UNKNOWN and not (
        known.is_folder and written.is_folder and known.content is None
    )


def _sittings(changed: Mapping[str, Finding]) -> list[list[str]]:
    """The names in order of time, split at each long pause.

    Edits made while no Loom ran are found together, but `rewind 10m` must spare yesterday's.
    """
    sittings: list[list[str]] = []
    for name in sorted(changed, key=lambda name: -changed[name].time):
        is_apart = sittings and changed[sittings[-1][-1]].time - changed[name].time > _PAUSE
        if not sittings or (is_apart and len(sittings) < _MOST_SITTINGS):
            sittings.append([])
        sittings[-1].append(name)
    return [names[::-1] for names in reversed(sittings)]
