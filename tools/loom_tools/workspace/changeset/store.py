"""The journal and the history that all of a user's Loom processes share.

    changes/v2/journal/NAME          one writer's locks and change: see `journal`
    changes/v2/journal/NAME.notice   what became of an interrupted change, until its user is told
    changes/v2/kept/ID/PATH          old content that a repair could not put back
    changes/v2/recent/PROJECT/ID     a change that was made
    changes/v1/history/PROJECT/ID    one that was made by a release that knows only regular files

A writer publishes its keys and then looks at everyone else's, so of two that want one file, at
least one sees the other. The later gives way, and so no two can wait on each other.
"""

import json
import os
import signal
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from loom_tools.errors import ToolError, os_errors
from loom_tools.system.atomic_write import save
from loom_tools.workspace.changeset import disk
from loom_tools.workspace.changeset.history import History
from loom_tools.workspace.changeset.journal import Damaged, JournalFile
from loom_tools.workspace.changeset.journal_v1 import OlderJournalFile
from loom_tools.workspace.changeset.locks import keys_of, sharing, stripes_of
from loom_tools.workspace.changeset.record import Record, Summary, is_folder
from loom_tools.workspace.changeset.settling import settle

_NOTICE = ".notice"


class Store:
    def __init__(self, state: str | os.PathLike[str]) -> None:
        self._changes = os.path.join(state, "changes")
        self._locks = os.path.join(state, "locks", "v1")
        self._journal = f"{self._changes}/v2/journal"
        self._kept = f"{self._changes}/v2/kept"
        self.subject = f"Loom's journal in {self._changes}"

    def history(self, root: str) -> History:
        return History(self._changes, root)

    def unfinished(self) -> set[str]:
        """The IDs of the changes in the journal, whose records may yet be removed or replaced."""
        summaries = (journal.summary() for journal in self._journal_files())
        return {summary.id for summary in summaries if summary}

    @contextmanager
    def locked(self, root: str, paths: Collection[str], wait: float) -> Iterator[JournalFile]:
        """Hold the locks of these real paths, with no unfinished change left on any of them."""
        deadline = time.monotonic() + wait
        name = f"{time.monotonic_ns():016x}{os.urandom(4).hex()}"
        while True:
            with ExitStack() as held:
                with os_errors(self.subject):
                    self._create()
                    keys = keys_of(paths)
                    journal = JournalFile.publish(f"{self._journal}/{name}", root, keys)
                    held.callback(journal.close)
                    held.callback(_withdraw, journal)
                    if not held.enter_context(sharing(self._locks, stripes_of(keys), deadline)):
                        raise _busy(wait)
                    waited = self._wait_for_rivals(journal, keys, deadline)
                if not waited:
                    yield journal
                    return
            if time.monotonic() >= deadline:
                raise _busy(wait)

    def commit(self, record: Record, journal: JournalFile) -> None:
        """Journal a change, make it and record it, or raise and take back what was made."""
        if journal.has_record:
            raise ToolError("The previous commit is not settled. Open a new changeset.", "io_error")
        with _deferring_termination():
            try:
                with os_errors(self.subject):
                    journal.write(record)
                    self.history(record.root).add(record)
                    disk.apply(record, journal, _require_no_termination)
                    _require_no_termination()
                    journal.log("committed")
            except BaseException as error:
                try:
                    left = self._end(record, journal, orphan=False)
                except OSError as failure:
                    left = _stuck(record, failure)
                if left:
                    said = error.message if isinstance(error, ToolError) else repr(error)
                    raise ToolError(f"{said} {left}", "io_error") from error
                raise
            with suppress(OSError):
                self._end(record, journal, orphan=_is_terminating())
                return
            try:
                self._end(record, journal, orphan=False)
            except OSError as failure:  # The change stands, and the next call tidies up after it.
                folders = any(is_folder(entry.after) for entry in record.entries)
                if journal.progress.overwriting or folders:
                    said = f"The change stands. {_stuck(record, failure)}"
                    raise ToolError(said, "io_error") from failure

    def recover(self) -> None:
        """Settle every change whose writer is gone. It never waits, and skips what it cannot do."""
        with suppress(OSError):
            for journal in self._journal_files():
                with suppress(OSError):
                    if journal.lock(deadline=0):
                        self._inherit(journal)

    def review(self, root: str, *, repair: bool, wait: float) -> list[str]:
        """Make a project whole before a tool looks at it, and say what keeps it from being so.

        A change that is being written or repaired just now gets `wait` seconds to end. An OSError
        means that the journal could not be looked at.
        """
        deadline, notes = time.monotonic() + wait, []
        for journal in self._journal_files():
            if not _concerns(journal, root):
                continue
            summary = journal.summary()
            if not journal.lock(deadline if summary else 0):
                if summary and wait:
                    notes.append(f"{_describe(summary)} is still being written.")
            elif repair:
                try:
                    self._inherit(journal)
                except OSError as failure:
                    notes += [_stuck(summary, failure)] if summary else []
            elif summary and journal.exists() and not _is_away(journal, summary):
                notes.append(
                    f"{_describe(summary)} was left unfinished, so they may be mixed. "
                    "The next Loom that can write will repair it."
                )
        return notes

    def take_notices(self, root: str) -> list[str]:
        """What became of this project's interrupted changes. Each is given out once."""
        texts = []
        with suppress(OSError):
            for path in _listing(self._journal):
                if path.endswith(_NOTICE):
                    with suppress(FileNotFoundError, ValueError), open(path, "rb") as file:
                        notice = json.load(file)
                        if notice["root"] == root:
                            os.unlink(path)
                            texts.append(notice["text"])
        return texts

    def _wait_for_rivals(self, own: JournalFile, keys: frozenset[str], deadline: float) -> bool:
        """Wait for a writer that wants one of these keys. True means: look again."""
        gave_way = False
        for rival in self._journal_files(skip=own.name):
            if keys.isdisjoint(rival.keys()):
                continue
            if not rival.lock(deadline=0):
                if rival.name < own.name:
                    own.remove()
                    own.close()
                    gave_way = True
                if not rival.lock(deadline):
                    return True
            summary = rival.summary()
            try:
                if self._inherit(rival):
                    return True
            except OSError as failure:
                if summary:
                    raise ToolError(_stuck(summary, failure), "io_error") from failure
                raise
        return gave_way

    def _inherit(self, journal: JournalFile) -> bool:
        """Settle a journal file whose lock is ours. False if its project is away, so it stays."""
        if not journal.exists():
            return True
        summary = journal.summary()
        if summary and _is_away(journal, summary):
            return False
        self._create()
        try:
            record = journal.read()
        except Damaged:
            os.makedirs(self._kept, exist_ok=True)
            said = "A change was interrupted, and its record is damaged, so files may be mixed."
            self._post(journal, f"{said} The record is kept as {self._kept}/{journal.name}.")
            os.rename(journal.path, f"{self._kept}/{journal.name}")
            return True
        if record:
            self._end(record, journal, orphan=True)
        journal.remove()
        return True

    def _end(self, record: Record, journal: JournalFile, *, orphan: bool) -> str:
        if said := settle(record, journal, self.history(record.root), self._kept, orphan=orphan):
            self._post(journal, said)
        if not orphan:
            journal.clear()
        return said

    def _post(self, journal: JournalFile, text: str) -> None:
        notice = json.dumps({"root": journal.project.get("root"), "text": text})
        save(f"{self._journal}/{journal.name}{_NOTICE}", notice.encode(), sole_writer=True)

    def _journal_files(self, skip: str = "") -> Iterator[JournalFile]:
        """Each file of both journals, open until the next is asked for."""
        for path in _listing(self._journal):
            if not path.endswith((_NOTICE, f"/{skip}")):
                with suppress(FileNotFoundError), closing(JournalFile(path)) as journal:
                    yield journal
        for path in _listing(f"{self._changes}/v1/journal"):
            self._create()
            with (
                suppress(FileNotFoundError, ValueError),
                closing(OlderJournalFile(path, self._locks)) as old,
            ):
                yield old

    def _create(self) -> None:
        if not (os.path.isdir(self._journal) and os.path.isdir(self._locks)):
            os.makedirs(self._changes, 0o700, exist_ok=True)  # it holds copies of source files
            os.makedirs(self._locks, exist_ok=True)
            os.makedirs(self._journal, exist_ok=True)


def _listing(folder: str) -> list[str]:
    try:
        return [f"{folder}/{name}" for name in sorted(os.listdir(folder)) if name[0] != "."]
    except FileNotFoundError:
        return []


def _withdraw(journal: JournalFile) -> None:
    """Remove a writer's file, unless it holds a change that could not be settled."""
    with suppress(OSError):
        if not journal.has_record:
            journal.remove()


def _is_away(journal: JournalFile, summary: Summary) -> bool:
    """Whether the project is renamed or unmounted: no folder, or another one, is in its place."""
    status = disk.status_of(summary.root)
    if status and status.st_ino == journal.project.get("inode", status.st_ino):
        return False
    return not _has_temporary_files(summary)


def _has_temporary_files(summary: Summary) -> bool:
    """A summary does not say which folders come or go, so each that might is tried."""
    paths = set(summary.paths)
    for index, path in enumerate(summary.paths):
        while path in paths:
            for change in summary.id, f"{summary.id}-old":
                if disk.status_of(disk.temporary(change, index, path)):
                    return True
            path = os.path.dirname(path)
    return False


def _concerns(journal: JournalFile, root: str) -> bool:
    """Whether a change is to this project, under any name, or to one around or inside it."""
    then, inode = journal.project.get("root"), journal.project.get("inode")
    if then is None:
        return False
    if (status := disk.status_of(then)) and inode in (None, status.st_ino):
        return os.path.commonpath([root, then]) in (root, then)
    if (status := disk.status_of(root)) and inode == status.st_ino:
        journal.move_to(root)
        summary = journal.summary()
        return bool(summary and _has_temporary_files(summary))
    return False


def _describe(summary: Summary) -> str:
    return f"A change ({summary.id}) to {len(summary.paths):,} files, from {summary.paths[0]},"


def _stuck(change: Record | Summary, failure: OSError) -> str:
    return (
        f"Change {change.id} by {change.tool} is unfinished, so its files may be mixed. Their "
        f"content is safe in Loom's journal, but the repair fails: {failure}. Mend that, and the "
        "next call will repair them."
    )


def _busy(wait: float) -> ToolError:
    said = f"Another write has held the lock for over {wait:g} s. Nothing was changed. Try again."
    return ToolError(said, "busy")


def _is_terminating() -> bool:
    return signal.SIGTERM in signal.sigpending()


def _require_no_termination() -> None:
    if _is_terminating():
        raise ToolError("The write was told to stop.", "unavailable")


@contextmanager
def _deferring_termination() -> Iterator[None]:
    """Hold back SIGTERM, so that a writer whose server has died can take its own change back."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
