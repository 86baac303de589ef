"""The queue between calls and the store, and the actor that empties it in batches.

A call only appends to the queue. All else, describing and masking included, is done a moment later
on the actor's thread, which has no timer while the queue is empty. So `kill -9` loses what happened
in the last `BATCH_SECONDS`, and nothing can tell of that.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache

from loom.project.masking import Mask, without_secrets_of
from loom.project.project import Project
from loom.project.screen import Screen, Texts
from loom.services.activity.entry import OUTPUT_LIMIT, REASON_LIMIT, SUBJECT_LIMIT, Entry, TurnEnded
from loom.services.activity.store import Store
from loom.telemetry import log
from loom_supervisors import Actor, Address

Describe = Callable[[Mask], Entry | TurnEnded]

BATCH_SECONDS = 0.2
QUEUE_LIMIT = 10_000
UNSTORED_LIMIT = 2000
"""How many rows wait for a store that fails."""
_RETRY_SECONDS = (0.5, 1, 2, 4, 8)
_LOCK_SECONDS = 0.5
_NAME_LIMIT = 200
_CUT = "[earlier output was not kept]\n"


class Recorder:
    """It outlives its actors, and any thread may add to it."""

    def __init__(self, project: Project) -> None:
        self.address: Address[Writer] = Address()
        self.trouble = ""
        """Why the last batch was not stored."""
        self._project = project
        self._queue: deque[tuple[Hashable, Describe]] = deque()
        self._overflow: deque[None] = deque()
        """An item for each row that the queue had no room for. Appending needs no lock."""
        self._is_due = False
        self._flushing = threading.Lock()
        """Allows one batch to be described and stored at a time."""
        self._unstored: dict[Hashable, Entry | TurnEnded] = {}
        self._running: set[Hashable] = set()
        """The rows that are stored as running. Their ends are never given up."""
        self._lost = 0
        self._failures = 0

    def add(self, row: Hashable, describe: Describe, *, is_end: bool = True) -> None:
        """A later addition for the same `row` replaces one that has not been stored yet."""
        if len(self._queue) < QUEUE_LIMIT or row in self._running:
            self._queue.append((row, describe))
        elif is_end:
            self._overflow.append(None)
        if not self._is_due and (writer := self.address.current):
            self._is_due = True
            writer.send_after(BATCH_SECONDS, None)

    def flush(self, *, is_last: bool = False) -> float | None:
        """Store what is waiting. If that fails, returns the seconds until the next try, if any."""
        with self._flushing:
            self._is_due = False  # First, so that whatever this batch misses asks for another.
            if not (self._project.root and (self._queue or self._unstored or self._lost)):
                return None
            store = Store(self._project.root)
            self._describe_queue()
            self._note_losses(store)
            try:
                store.add(self._unstored.values(), self._project.settings.activity, _LOCK_SECONDS)
            except Exception as error:  # After a crash, the same batch would fail for ever.
                self.trouble = getattr(error, "strerror", None) or str(error)
                return self._after_failure(store, is_last)
            for row, entry in self._unstored.items():
                if isinstance(entry, Entry) and not (entry.ended or entry.expires):
                    self._running.add(row)
                else:
                    self._running.discard(row)
            self._unstored, self._failures, self.trouble = {}, 0, ""
            return None

    def _describe_queue(self) -> None:
        batch = dict(self._queue.popleft() for _ in range(len(self._queue)))
        for _ in range(len(self._overflow)):
            self._overflow.pop()
            self._lost += 1
        mask, screen = cache(self._project.masker()), self._project.screen()
        for row, describe in batch.items():
            try:
                entry = describe(mask)
                if isinstance(entry, Entry):
                    entry = _fit_to_keep(entry, mask, screen)
                self._unstored[row] = entry
            except Exception:
                log.exception("A row of the activity could not be described")
                self._lost += 1
            time.sleep(0)  # Or a call would wait for the interpreter until the batch is done.

    def _after_failure(self, store: Store, is_last: bool) -> float | None:
        self._failures += 1
        gives_up = is_last or self._failures > len(_RETRY_SECONDS)
        spare = [row for row in self._unstored if is_last or row not in self._running]
        for row in spare if gives_up else spare[:-UNSTORED_LIMIT]:
            entry = self._unstored.pop(row)
            self._lost += isinstance(entry, Entry) and bool(entry.ended or is_last)
        self._note_losses(store)
        if gives_up:
            self._failures = 0
            return None
        self._is_due = True
        return _RETRY_SECONDS[self._failures - 1]

    def _note_losses(self, store: Store) -> None:
        if self._lost:
            with suppress(OSError):
                store.note_loss(self._lost)
                self._lost = 0


class Writer(Actor):
    def __init__(self, recorder: Recorder, is_on: Callable[[], bool]) -> None:
        super().__init__()
        self._recorder = recorder
        self._is_on = is_on

    def describe(self) -> dict[str, object]:
        return {"recording": self._is_on()}

    def on_start(self) -> None:
        self.tell(None)  # The actor before it may have left rows, and a timer that never came.

    def on_message(self, message: None) -> None:
        if seconds := self._recorder.flush():
            self.send_after(seconds, None)


def _fit_to_keep(entry: Entry, mask: Mask, screen: Screen) -> Entry:
    """Masked, screened, and only then cut."""
    said = (
        text and without_secrets_of(entry.subject, text) for text in (entry.reason, entry.output)
    )
    texts = Texts(*(text and mask(_valid(text)) for text in (entry.subject, *said)))
    paths, folder = [_start(mask(_valid(path)), 1000) for path in entry.paths], _valid(entry.folder)
    subject, reason, output = screen(texts, paths, folder, entry.kind in ("command", "job"))
    if len(output) > OUTPUT_LIMIT:
        tail = output[-OUTPUT_LIMIT:]
        output = _CUT + (tail.partition("\n")[2] or tail)
    return entry._replace(
        subject=_start(subject, SUBJECT_LIMIT),
        reason=_start(reason, REASON_LIMIT),
        output=output,
        paths=[path for path in paths if not screen.denies(path)],
        folder=folder[:1000],
        tool=_start(_valid(entry.tool), _NAME_LIMIT),
        client=_start(_valid(entry.client), _NAME_LIMIT),
        place=_valid(entry.place),
        change=_valid(entry.change[:_NAME_LIMIT]),
        decision=_valid(entry.decision[:_NAME_LIMIT]),
    )


def _valid(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _start(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}…"
