"""What a command did to the project, as lines for its result."""

import os
import shlex
import stat
from collections.abc import Sequence
from typing import Any

from loom_tools.history.commands import Command
from loom_tools.history.database import ABSENT, Database, State
from loom_tools.history.renames import Held, pair_renames
from loom_tools.text.wording import counted
from loom_tools.workspace.paths import PathRules

_NAMED = 12
_NAME_LIMIT = 100


def effects_of(database: Database, workspace: PathRules, command: Command) -> dict[str, Any]:
    """`notes` and the ID of its `change`, or nothing if no file changed while it ran.

    Who wrote a file cannot be told, so the changes of commands that overlapped it count too.
    """
    changes = database.execute(
        """SELECT number, id, command, head FROM changes
        WHERE number > ?1 AND kind = 'command' AND (NOT ?2 OR command = ?3) ORDER BY number""",
        (command.since, command.is_job, command.token),
    ).fetchall()
    if not changes:
        return {}
    files: dict[str, str] = {}
    folders: dict[str, str] = {}
    lost: dict[str, None] = {}
    renames: dict[str, str] = {}
    for number, *_ in changes:
        gone: dict[str, Held] = {}
        come: dict[str, Held] = {}
        for _, key, *fields in database.execute("SELECT * FROM entries WHERE number = ?", [number]):
            old, new = State(*fields[:2]), State(*fields[2:])
            is_folder = old.is_no_file and new.is_no_file
            name = os.fsdecode(key)
            shown = name + "/" * is_folder if workspace.admits(name) else "a denied file"
            (folders if is_folder else files)[name] = shown
            if old.content is None:
                lost[shown] = None
            elif new.content is not None and not is_folder and ABSENT in (old, new):
                side, state = (come, new) if old == ABSENT else (gone, old)
                side[name] = stat.S_IFMT(state.mode or stat.S_IFREG), state.content
        renames |= pair_renames(gone, come)
    for source, target in renames.items():
        if source in files and target in files:
            files[source] += f" → {files.pop(target)}"
    names = list((files or folders).values())
    notes = [f"changed {counted(len(names), 'file' if files else 'folder')}: {listed(names)}"]
    if lost:
        notes.append(f"the history does not cover {listed(list(lost))}, so that cannot be undone")
    own = [id for _, id, token, _ in changes if token == command.token]
    if len(changes) > 1 or not own:
        why = (
            "this was recorded in parts"
            if len(own) == len(changes)
            else "other work overlapped this"
        )
        notes.append(
            f"{why}, so those files are in {listed([c[1] for c in changes])}; "
            f'undo action="rewind" to={changes[0][1]} goes back to before them all'
        )
    if moved := head_note(changes[0][3], database.fact("head")):
        notes.append(moved)
    return {"notes": notes, "change": own[-1] if own else None}


def listed(names: Sequence[str]) -> str:
    """The first few, each on one short line."""
    shown = [name if name.isprintable() else ascii(name) for name in names[:_NAMED]]
    shown = [name if len(name) <= _NAME_LIMIT else f"…{name[-_NAME_LIMIT:]}" for name in shown]
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(shown) + more


def head_note(then: str | None, now: str | None) -> str | None:
    """Where git's HEAD was, and how to put it back without touching a file."""
    if not then or not now or then == now:
        return None
    commit, _, branch = then.partition(" ")
    if not commit:
        return None
    if not branch:
        command = f"git update-ref --no-deref HEAD {commit[:12]} && git reset"
    elif branch == now.partition(" ")[2]:
        command = f"git reset {commit[:12]}"
    else:
        command = f"git symbolic-ref HEAD {shlex.quote(branch)} && git reset {commit[:12]}"
    where = f"{branch.removeprefix('refs/heads/')} at {commit[:12]}" if branch else commit[:12]
    return (
        f"HEAD was {where}, and has moved. Undo and rewind restore files and leave HEAD alone; "
        f"`{command}` puts it back and changes no file"
    )
