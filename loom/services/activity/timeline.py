"""Reading a project's activity, with or without a running server.

    timeline = Timeline(root)
    page = timeline.page(Filter(text="pytest", failed=True))
    older = timeline.page(Filter(text="pytest", failed=True), page.next)
    update = timeline.changed(page.version, Filter(text="pytest", failed=True))
    detail = timeline.detail(page.rows[0].id)

Each answer has `data()`, which gives JSON data. A row's diff is in the history, by `row.change.id`.
"""

import heapq
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar, get_args

from loom.project.masking import Masker
from loom.project.screen import Screen
from loom.project.settings.deny import deny_regex
from loom.project.settings.load import load
from loom.project.settings.places import state_folder
from loom.services.activity import changes
from loom.services.activity.entry import Kind
from loom.services.activity.rows import Detail, Filter, Page, Row, Update
from loom.services.activity.store import Store, abandoned, empty
from loom.services.activity.view import View
from loom_tools import ToolError
from loom_tools.history.reading import reading
from loom_tools.text.wording import counted
from loom_tools.workspace.paths import PathRules

T = TypeVar("T")

UPDATE_LIMIT = 1000
"""With more changed rows than this, an update only says to start again."""
EVERYTHING = Filter()


class _Version(NamedTuple):
    """What a reader has seen. As text, its fields are joined by dots."""

    rules: str
    """It changes with the deny rules, and when the record is cleared or replaced."""
    revision: str
    stamp: str
    """It changes with the history, the notices, and the running rows whose server has gone."""
    last_change: str = ""


class _Look:
    """What is cheap to learn of the record. The history is opened only for `view`."""

    def __init__(self, timeline: "Timeline", database: sqlite3.Connection, trouble: str) -> None:
        self.database = database
        self._rules = timeline.rules
        self._opened = ExitStack()
        history = changes.stamp(self._rules)  # Before it is read, so that no change is missed.
        query = "SELECT identity, revision, dropped, cleared FROM record"
        identity, revision, dropped, cleared = database.execute(query).fetchone()
        self.fates = abandoned(database)
        self.notices = [*filter(None, [trouble]), *timeline.notices(dropped, cleared)]
        stamp = _digest([history, list(self.fates), self.notices])
        self.version = _Version(f"{_digest(timeline.deny)}-{identity}", str(revision), stamp)

    def view(self) -> View:
        try:
            history = changes.Changes(self._rules, self._opened.enter_context(reading(self._rules)))
        except (ToolError, sqlite3.Error) as error:
            self.notices.append(f"Changes are not shown. {error}")
            history = changes.Changes(self._rules, None)
        self.version = self.version._replace(last_change=next(reversed(history.events), ""))
        mask = Masker(os.environ.items())
        return View(self.database, self.fates, history, Screen(self._rules), mask)

    def close(self) -> None:
        self._opened.close()


class Timeline:
    """Make one for each request, so that a new deny rule holds at once.

    Making one raises SettingsError while the settings are broken. Bad input is a ToolError.
    """

    def __init__(self, root: Path) -> None:
        settings = load(root).settings
        self.deny = deny_regex(tuple(settings.workspace.deny))
        state = str(state_folder())
        self.rules = PathRules(str(root), state=state, scratch=os.devnull, deny=self.deny)
        self._settings = settings.activity
        self._store = Store(root)

    def page(
        self, wanted: Filter = EVERYTHING, cursor: str | None = None, limit: int = 100
    ) -> Page:
        """The newest rows that match, or with a `cursor`, those that follow an earlier page."""
        return self._read(partial(_page, _checked(wanted), _position_in(cursor), max(1, limit)))

    def changed(self, version: str, wanted: Filter = EVERYTHING) -> Update | None:
        """What has changed since a page or an update, or None. That answer is cheap."""
        return self._read(partial(_changed, version, _checked(wanted)))

    def detail(self, id: str) -> Detail:
        """One row with its output. A change's ID finds the row that the change belongs to."""
        return self._read(partial(_detail, id))

    def notices(self, dropped: int, cleared: float) -> list[str]:
        said = [f"{loss}, at {_moment(loss.time)}." for loss in self._store.losses()]
        if self._settings.enabled is False:
            said.append("Only changes are being recorded, because activity.enabled is false.")
        if dropped:
            most = self._settings
            said.append(
                f"The record has dropped {counted(dropped, 'older row')}. It keeps "
                f"{most.max_rows:,} rows, {most.max_size / (1 << 20):.3g} MiB and "
                f"{most.max_days:g} days at most."
            )
        elif cleared:
            said.append(f"The record was cleared at {_moment(cleared)}.")
        return said

    def _read(self, read: Callable[[_Look], T]) -> T:
        """The history's changes are shown even if the record cannot be."""
        try:
            with self._store.reading() as database, closing(_Look(self, database, "")) as look:
                return read(look)
        except (sqlite3.Error, OSError) as error:
            trouble = (
                f"Only changes are shown, because the record cannot be read: {error}. "
                "If that lasts, run `loom log --clear`."
            )
        with closing(empty()) as database, closing(_Look(self, database, trouble)) as look:
            return read(look)


Position = tuple[float, int, str]


def _position(row: Row) -> Position:
    """Numbers sort as numbers, and before changes' IDs, which are longer."""
    return row.time, len(row.id), row.id


def _position_in(cursor: str | None) -> Position:
    moment, _, id = (cursor or "inf").partition("_")
    try:
        return float(moment), len(id), id
    except ValueError:
        raise ToolError("That is no cursor. Read the first page again.") from None


def _merged(*sources: Iterable[Detail]) -> Iterable[Row]:
    rows = ((detail.row for detail in source) for source in sources)
    return heapq.merge(*rows, key=_position, reverse=True)


def _page(wanted: Filter, before: Position, limit: int, look: _Look) -> Page:
    view = look.view()
    events = (each for each in view.changes.events.values() if each.time <= before[0])
    found = _merged(
        view.recorded(wanted, "started <= ?", before[:1]), view.unrecorded(wanted, events)
    )
    rows = list(islice((row for row in found if _position(row) < before), limit + 1))
    following = f"{rows[limit - 1].time!r}_{rows[limit - 1].id}" if rows[limit:] else None
    return Page(rows[:limit], following, ".".join(look.version), look.notices)


def _changed(version: str, wanted: Filter, look: _Look) -> Update | None:
    seen = _Version(*[*version.split("."), "", "", ""][:4])
    if seen[:3] == look.version[:3]:
        return None
    view = look.view()
    again = Update([], [], ".".join(look.version), look.notices, reset=True)
    events, order = view.changes.events, list(view.changes.events)
    is_first_batch = seen.revision == "0" and look.version.rules.startswith(seen.rules)
    if not (seen.rules == look.version.rules or is_first_batch) or not _is_number(seen.revision):
        return again
    if seen.last_change and seen.last_change not in events:
        return again
    new = order[order.index(seen.last_change) + 1 :] if seen.last_change else order
    new += (id for id in order if id > seen.last_change)  # One may be taken in before an older.
    touched = {*new, *(each for id in new for each in events[id].reverts if each in events)}
    query = "SELECT id FROM rows WHERE revision > ?"
    ids = {row[0] for row in look.database.execute(query, [int(seen.revision)])}
    ids |= {view.owners[each] for each in touched if each in view.owners} | look.fates.keys()
    if len(ids) + len(touched) > UPDATE_LIMIT:
        return again
    recorded = view.recorded(wanted, f"id IN ({', '.join(map(str, ids))})", ())
    rows = list(_merged(recorded, view.unrecorded(wanted, map(events.__getitem__, touched))))
    absorbed = (change for change, id in view.owners.items() if id in ids)
    gone = {*map(str, ids), *absorbed} - {row.id for row in rows}
    return Update(rows, sorted(gone), again.version, look.notices)


def _detail(id: str, look: _Look) -> Detail:
    view = look.view()
    found: Iterable[Detail] = ()
    if id in view.changes.events and id not in view.owners:
        found = view.unrecorded(EVERYTHING, [view.changes.events[id]])
    elif id in view.owners or _is_number(id):
        found = view.recorded(EVERYTHING, "id = ?", [view.owners.get(id) or int(id)])
    for detail in found:
        return detail
    raise ToolError(
        f"This project's activity has no row {id[:40]!r}: the ID is wrong, or the row has been "
        "dropped. `loom log` shows what there is.",
        "not_found",
    )


def _checked(wanted: Filter) -> Filter:
    if wanted.kind not in ("", *get_args(Kind)):
        raise ToolError(f"There is no kind {wanted.kind[:40]!r}. Use: {', '.join(get_args(Kind))}.")
    return wanted


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 16


def _digest(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"


def _moment(seconds: float) -> str:
    return time.strftime("%H:%M on %Y-%m-%d", time.localtime(seconds))
