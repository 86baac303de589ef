"""The writer of a project's history, as one server's process holds it between catch-ups."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from loom_tools.history import database as store
from loom_tools.history.baseline import PENDING, Baseline
from loom_tools.history.catching_up import CatchUp
from loom_tools.history.commands import Command, Commands, latest_number
from loom_tools.history.coverage import Coverage
from loom_tools.history.database import Database, Limits
from loom_tools.history.effects import effects_of, listed
from loom_tools.history.eviction import expire, make_room
from loom_tools.history.urgency import pending_names
from loom_tools.system.git_layout import head_of
from loom_tools.workspace.changeset.store import Store
from loom_tools.workspace.paths import PathRules

Data = dict[str, Any]

_SLICE = 0.1
"""Seconds of saving in one transaction, so that other servers get their turn."""
_EXPIRE_EVERY = 600
_ANY_PENDING = "SELECT 1 FROM baseline WHERE why = ?"


class Recorder:
    """Its public methods return JSON data. They are called through `answer`."""

    def __init__(
        self,
        workspace: Callable[[], PathRules],
        limits: Limits,
        own_folders: Sequence[str],
        environment: Mapping[str, str],
    ) -> None:
        self._new_workspace = workspace
        self._workspace = workspace()
        self.coverage = Coverage(self._workspace, limits, own_folders)
        self._limits = limits
        self._environment = environment
        self._path = store.path_of(self._workspace.state, self._workspace.root)
        self._database: Database | None = None
        self._pending: Iterator[str] | None = None
        self._expired_at = -float("inf")
        self._seen: int | None = None
        """The number of the latest change when this process last compared the disk."""

    def answer(self, method: str, arguments: Data) -> Data:
        """What a method returns, or the `trouble` if the store could not be used."""
        try:
            return dict(getattr(self, method)(**arguments))
        except (OSError, sqlite3.Error) as error:
            return {"trouble": self._trouble(error)}

    def catch_up(
        self,
        running: Sequence[Any],
        deadline: float,
        *,
        ended: Sequence[Any] | None = None,
        look: bool = True,
        quietly: bool = False,
        backlog: bool = True,
        checkpoint: str | None = None,
        marked_by: str = "checkpoint",
    ) -> Data:
        """Record what has changed, and save files until the monotonic deadline.

        `running` are this server's commands, less the one that has just `ended`. Without `look`,
        only the file tools' records are taken in. A catch-up that nobody asked for goes `quietly`:
        it leaves the changes to any command that is running. Without `backlog`, the files that
        were already waiting to be saved are left for `save`.
        """
        answer: Data = {}
        with self._writing(deadline) as (database, baseline):
            commands = Commands(database, str(self._workspace.scratch), running)
            if quietly and commands.any_in_foreground():
                return {"postponed": True}
            command = commands.find(Command(*ended)) if ended else None
            is_anew = self._seen is not None and not baseline.row("")
            self._doubt_what_others_recorded(database)
            work = CatchUp(database, self._workspace, baseline, command or commands.author())
            # While the project is away, its files are not gone.
            looking = look and self.coverage.is_known and os.path.isdir(self._workspace.root)
            busy = work.compare(self.coverage) if looking else None
            if not looking:
                work.take_writes()
            commands.update()
            if checkpoint is not None:
                answer["checkpoint"] = work.checkpoint(checkpoint, marked_by)
            self._tidy(database, baseline)
            if command:
                answer["effects"] = self._effects(database, baseline, command, is_anew)
            seen = latest_number(database)
        recent = Store(self._workspace.state).history(str(self._workspace.root))
        for change in work.taken:
            with suppress(OSError):
                recent.remove(change)
        if busy is not None:
            self._seen = seen
            self.coverage.stamps, self.coverage.is_whole = dict.fromkeys(busy, ""), False
        saved = self.answer("save", {"deadline": deadline if backlog else 0})
        return answer | saved | {"postponed": bool(busy)}

    def mark(self, running: Sequence[Any], ended: Sequence[Any] | None = None, **rest: Any) -> Data:
        """Do as `catch_up`, but if no file may have changed, only note which commands run."""
        database, coverage = self._open(), self.coverage
        if coverage.stamps or coverage.is_whole or database.one(_ANY_PENDING, PENDING):
            return self.catch_up(running, ended=ended, **rest)
        with database.transaction():
            commands = Commands(database, str(self._workspace.scratch), running)
            database.set_fact("head", head_of(self._workspace.root))
            commands.update()
            if ended and (command := Command(*ended)).token in commands.known:
                return {"effects": effects_of(database, self._workspace, commands.find(command))}
        return {}

    def forget(self, token: str) -> Data:
        """Note the end of a command during which no file changed."""
        with (database := self._open()).transaction():
            database.set_fact("head", head_of(self._workspace.root))
            database.execute("DELETE FROM running WHERE token = ?", (token,))
        return {}

    def save(self, deadline: float) -> Data:
        """Save the files whose content is still to be stored."""
        while self._open().one(_ANY_PENDING, PENDING):
            if time.monotonic() >= deadline:
                return {"unsaved": True}
            root = self._workspace.root
            names = self._pending or iter(pending_names(self._open(), root, self._environment))
            self._pending = None
            with self._writing(min(deadline, time.monotonic() + _SLICE)) as (database, baseline):
                finished = baseline.save_pending(names)
                self._tidy(database, baseline)
            self._pending = None if finished else names
            time.sleep(0.002)  # A process that waits for the lock only polls it.
        return {"unsaved": False}

    def _doubt_what_others_recorded(self, database: Database) -> None:
        """This server's feed never reports a file that came and went between two of its looks."""
        if self._seen is not None:
            query = "SELECT name FROM entries WHERE number > ?"
            for (name,) in database.execute(query, (self._seen,)):
                self.coverage.stamps.setdefault(os.fsdecode(name), "")

    def _effects(
        self, database: Database, baseline: Baseline, command: Command, is_anew: bool
    ) -> Data:
        effects = effects_of(database, self._workspace, command) or {"notes": [], "change": None}
        if is_anew:
            effects["notes"].append("the history was begun anew, so what this did cannot be undone")
        if folders := [
            f"{n or '.'}/" for n in sorted(baseline.partial) if self._workspace.admits(n)
        ]:
            effects["notes"].append(
                f"the history holds only part of {listed(folders)}, so more may have changed, "
                "which cannot be undone"
            )
        return effects

    def _tidy(self, database: Database, baseline: Baseline) -> None:
        database.release(baseline.replaced)
        if time.monotonic() > self._expired_at + _EXPIRE_EVERY:
            self._expired_at = time.monotonic()
            expire(database, self._limits)
        make_room(database, self._limits)

    @contextmanager
    def _writing(self, deadline: float) -> Iterator[tuple[Database, Baseline]]:
        database = self._open()
        self.coverage.workspace = self._new_workspace()  # It knows hard links only for a while.
        with database.transaction():
            yield database, Baseline(database, str(self._workspace.root), self.coverage, deadline)

    def _open(self) -> Database:
        if self._database and self._database.is_replaced():
            self._close()
        if not self._database:
            self._database = Database(self._path)
            pages = max(8, min(1000, self._limits.max_size // 32 // 4096))
            self._database.execute(f"PRAGMA wal_autocheckpoint = {pages}")
            self._database.set_fact("root", os.fsencode(self._workspace.root))
        return self._database

    def _close(self) -> None:
        database, self._database, self._pending = self._database, None, None
        self.coverage.doubt_everything()
        if database:
            database.close()

    def _trouble(self, error: OSError | sqlite3.Error) -> str:
        """Words for a failure of the store. A damaged one is set aside."""
        if not (isinstance(error, sqlite3.Error) and store.is_damage(error)):
            return str(getattr(error, "strerror", None) or error)
        self._close()
        with suppress(OSError):
            os.replace(self._path, f"{self._path}.damaged")
            store.remove(self._path)
        return f"it was damaged ({error}), so a new one is begun"
