"""Bringing one journalled change to its end, and saying what became of it."""

import os
import time
from contextlib import suppress

from loom_tools.system.atomic_write import save
from loom_tools.workspace.changeset import disk, recovery
from loom_tools.workspace.changeset.history import History
from loom_tools.workspace.changeset.journal import JournalFile
from loom_tools.workspace.changeset.record import Entry, Record, is_folder

REPAIR = "repair"
"""The `tool` of a record that says how an interrupted change was taken back."""

_NAMED = 5


def settle(
    record: Record, journal: JournalFile, history: History, kept: str, *, orphan: bool
) -> str:
    """Finish the change if it was committed, and otherwise take it back.

    It returns what the user should hear, if anything. On an OSError the journal file must stay, so
    that this is tried again. `kept` is the folder for old content that cannot be put back.
    """
    progress, said = journal.progress, []
    subject = f"{record.tool} was interrupted"
    if progress.committed:
        if progress.overwriting or any(
            entry.moves_out or is_folder(entry.after) for entry in record.entries
        ):
            journal.sync()  # What follows cannot be taken back.
        disturbed = recovery.cut_to_length(record, progress)
        recovery.drop_deleted(record)
        recovery.close_folders(record, progress)
        if orphan and not history.read(record.id):
            history.add(record)
        with suppress(OSError):
            history.prune_if_due(record)
        if orphan:
            said.append(f"{subject} after making all of its change, {record.id}, which stands.")
    else:
        if (recorded := history.summary(record.id)) and recorded.tool != REPAIR:
            history.remove(record.id)
        findings = recovery.examine(record, progress)
        disturbed = findings.disturbed
        try:
            undoable = orphan and _record_repair(record, findings.ours, history)
        except OSError:  # Until it is recorded, only what loses no file's content is taken back.
            entries = [(index, record.entries[index]) for index in findings.ours]
            harmless = [index for index, entry in entries if entry.in_place or not entry.after]
            recovery.take_back(record, progress, findings._replace(ours=harmless))
            raise
        disturbed = disturbed + recovery.take_back(record, progress, findings)
        _keep(record, disturbed, kept)
        recovery.drop_deleted(record)
        recovery.close_folders(record, progress)
        if undoable:
            said.append(f"{subject}, so what it had written was taken back.")
            said.append(f"To bring that part back, undo change {record.id}.")
        elif orphan and disturbed:
            said.append(f"{subject}.")
        elif orphan:
            said.append(f"{subject} before it had changed any file.")
    if folder := _keep(record, disturbed, kept):
        names = [os.path.relpath(record.entries[index].path, record.root) for index in disturbed]
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        said.append(
            f"Something else has changed {', '.join(names[:_NAMED])}{more} since, so that was left "
            f"as it is, and may hold part of the change. The earlier content is kept in {folder}."
        )
    return " ".join(said)


def _record_repair(record: Record, ours: list[int], history: History) -> bool:
    """Record the repair before making it, under the ID that the change never came to use."""
    if history.summary(record.id):
        return True  # An earlier repair was interrupted in its turn.
    if ours:
        entries = [record.entries[index] for index in ours]
        reversed_entries = [Entry(path, after, before) for path, before, after, _ in entries]
        repair = record._replace(time=time.time(), tool=REPAIR, entries=reversed_entries)
        history.add(repair._replace(reverts=[], folders=[]))
    return bool(ours)


def _keep(record: Record, disturbed: list[int], kept: str) -> str | None:
    """Save the earlier content of these entries as plain files. Returns their folder, if any."""
    folder = None
    for index in disturbed:
        path, before, _, _ = record.entries[index]
        if before and not is_folder(before):
            folder = f"{kept}/{record.id}"
            copy = f"{folder}/{os.path.relpath(path, record.root)}"
            if not disk.status_of(copy):
                os.makedirs(os.path.dirname(copy), exist_ok=True)
                save(copy, before.content, sync=True, sole_writer=True)
    return folder
