"""One consistent view of the record, joined with one of the history.

A change belongs to the row of the call that made it, and a prompt's checkpoint to the prompt's
row. Any other change, such as an outside edit, is a row of its own.
"""

import json
import sqlite3
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from loom.project.masking import Masker
from loom.project.screen import Screen, Texts
from loom.services.activity.changes import Changes
from loom.services.activity.entry import Kind
from loom.services.activity.rows import FAILED, Detail, Filter, Row
from loom.services.activity.store import Fate
from loom_tools.history.commands import PROMPT
from loom_tools.history.reading import Event

_LAST_LINES = 5
_LAST_CHARACTERS = 600
_CHECKPOINT_SECONDS = 120
"""How long after a prompt its checkpoint may be made."""
_SEARCHED = ("kind", "state", "tool", "client", "subject", "error", "reason", "decision", "output")
_MAY_HAVE = f"""(change != '' OR kind = 'prompt' OR state = 'running'
    OR instr(lower({" || ".join(_SEARCHED)}), ?))"""
"""A quick test for a word, which passes each row that has text elsewhere too."""


class View:
    def __init__(
        self,
        database: sqlite3.Connection,
        fates: dict[int, Fate],
        changes: Changes,
        screen: Screen,
        mask: Masker,
    ) -> None:
        database.row_factory = sqlite3.Row
        self.changes = changes
        self._database = database
        self._fates = fates
        self._screen = screen
        self._mask = mask

    @cached_property
    def owners(self) -> dict[str, int]:
        """The row that each change belongs to."""
        query = "SELECT change, min(id) FROM rows WHERE change != '' GROUP BY change"
        owners = dict(self._database.execute(query).fetchall())
        return owners | {change: id for id, change in self._checkpoints.items()}

    @cached_property
    def _checkpoints(self) -> dict[int, str]:
        """Each prompt's checkpoint. The history makes it later, so the row cannot name it."""
        query = "SELECT started, id FROM rows WHERE kind = 'prompt' ORDER BY started"
        prompts = self._database.execute(query).fetchall()
        found: dict[int, str] = {}
        for event in self.changes.events.values():
            if (event.kind, event.tool) == ("checkpoint", PROMPT):
                after = bisect_right(prompts, event.time, key=lambda prompt: prompt[0])
                if after and event.time - prompts[after - 1][0] < _CHECKPOINT_SECONDS:
                    found.setdefault(prompts[after - 1][1], event.id)
        return found

    def recorded(self, wanted: Filter, where: str, values: Sequence[object]) -> Iterator[Detail]:
        """The record's rows that match, newest first."""
        if wanted.failed:
            where += f" AND state IN {FAILED}"
        words = wanted.text.casefold().split()
        if plain := [word for word in words if word.isascii()]:  # SQLite folds no other letters.
            where, values = f"{where} AND {_MAY_HAVE}", [*values, max(plain, key=len)]
        query = f"SELECT * FROM rows WHERE {where} AND started >= ? ORDER BY started DESC, id DESC"
        for stored in self._database.execute(query, [*values, wanted.since]):
            change = self.change_of(stored)
            if not _is_of(
                wanted, stored["kind"], stored["server"], self.changes.events.get(change)
            ):
                continue
            # Screening is slow, and only takes away. So what is stored is looked at first.
            if words:
                fate = self._fates.get(stored["id"], ())
                if not self._has(words, change, [*(stored[name] for name in _SEARCHED), *fate]):
                    continue
            detail = self._from_record(stored, change)
            if self._matches(words, detail):
                yield detail

    def unrecorded(self, wanted: Filter, events: Iterable[Event]) -> Iterator[Detail]:
        """The rows for those of these changes that belong to no other row, newest first."""
        words = wanted.text.casefold().split()
        alone = [] if wanted.failed else [each for each in events if each.id not in self.owners]
        for event in sorted(alone, key=lambda each: (each.time, each.id), reverse=True):
            kind = _kind_of(event)
            if (
                event.time >= wanted.since
                and _is_of(wanted, kind, event.server, event)
                and self._has(words, event.id, [kind, "ok", _tool_of(event), event.label])
                and self._matches(words, detail := self._from_history(event))
            ):
                yield detail

    def change_of(self, stored: sqlite3.Row) -> str:
        is_prompt = stored["kind"] == "prompt"
        return self._checkpoints.get(stored["id"], "") if is_prompt else str(stored["change"])

    def _matches(self, words: list[str], detail: Detail) -> bool:
        texts = detail.row._asdict() | {"output": detail.output} if words else {}
        change = detail.row.change.id if detail.row.change else ""
        return not words or self._has(words, change, [texts[name] for name in _SEARCHED])

    def _has(self, words: list[str], change: str, texts: list[str]) -> bool:
        text = "\n".join([change, *texts]).casefold() if words else ""
        return all(
            word in text or (change and change in self.changes.naming(word)) for word in words
        )

    def _from_record(self, stored: sqlite3.Row, change: str) -> Detail:
        state, reason = self._fates.get(stored["id"], (stored["state"], stored["reason"]))
        paths, folder = json.loads(stored["paths"] or "[]"), stored["folder"]
        texts = Texts(stored["subject"], reason, stored["output"])
        texts = self._screen(texts, paths, folder, stored["kind"] in ("command", "job"))
        event = self.changes.events.get(change)
        row = Row(
            str(stored["id"]),
            stored["started"],
            stored["kind"],
            state,
            stored["tool"],
            texts.subject,
            stored["client"],
            stored["server"],
            stored["ended"] and max(0, stored["ended"] - stored["started"]),
            stored["error"],
            texts.reason,
            _last_lines(texts.output) if state in FAILED else "",
            bool(texts.output),
            self.changes.describe(event) if event else None,
            stored["decision"],
            str(stored["parent"] or ""),
            "" if self._screen.denies(folder) else folder,
            stored["place"],
        )
        return Detail(row, texts.output)

    def _from_history(self, event: Event) -> Detail:
        subject = self._screen.label(self._mask(event.label), event.kind == "command")
        row = Row(event.id, event.time, _kind_of(event), "ok", _tool_of(event), subject)
        return Detail(row._replace(server=event.server, change=self.changes.describe(event)), "")


def _kind_of(event: Event) -> Kind:
    if event.kind != "checkpoint":
        return "change"
    return "prompt" if event.tool == PROMPT else "checkpoint"


def _tool_of(event: Event) -> str:
    return "outside edit" if event.kind == "outside" else event.tool


def _is_of(wanted: Filter, kind: str, server: str, event: Event | None) -> bool:
    if wanted.server and wanted.server not in (server, server.partition("-")[0]):
        return False
    return wanted.kind in ("", kind) or bool(event and wanted.kind == _kind_of(event))


def _last_lines(output: str) -> str:
    lines = "\n".join(output.rstrip().split("\n")[-_LAST_LINES:])
    return lines if len(lines) <= _LAST_CHARACTERS else f"…{lines[-_LAST_CHARACTERS:]}"
