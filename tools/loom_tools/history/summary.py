"""What a project's history covers and takes up, as of its latest catch-up.

`loom history`, `loom doctor` and `server_info` all report it.
"""

import os
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from typing import Any

from loom_tools.history.database import Database, path_of, size_on_disk
from loom_tools.workspace.changeset.store import Store

_REASONS = {
    "ignored": "an ignored folder, or installed packages",
    "denied": "denied",
    "too large": "over max_file_size, or ignored and over 1 MiB",
    "no room": "no room within max_size",
    "special": "not a file, link or folder",
    "not listed": "a folder that could not be listed in full",
    "changed first": "changed while it was being saved",
}
_EXAMPLES = 5


def summary(state: Path, root: Path) -> dict[str, Any]:
    """JSON data. `files` is None until the project has been listed. No denied file is named."""
    path, recent = path_of(state, root), Store(state).history(str(root))
    found: dict[str, Any] = {"files": None, "changes": 0, "bytes": size_on_disk(path)}
    try:
        records = recent.changes()
        found |= {"changes": len(records), "bytes": found["bytes"] + sum(map(recent.size, records))}
        if path.exists():
            with closing(Database(path)) as database, database.transaction(writing=False):
                found["changes"] += database.one(
                    "SELECT count(*) FROM changes WHERE kind != 'checkpoint'"
                )
                if since := database.fact("complete since"):
                    found |= {"whole_since": round(since), **_coverage(database)}
    except (OSError, sqlite3.Error) as error:
        found["trouble"] = str(error)
    return found


def _coverage(database: Database) -> dict[str, Any]:
    files = database.one(
        "SELECT count(*) FROM baseline WHERE why IS NULL AND coalesce(mode, 0) & ? != ?",
        0o170000,
        stat.S_IFDIR,
    )
    gaps = []
    query = "SELECT why, count(*) FROM baseline WHERE why IS NOT NULL GROUP BY why"
    for why, count in database.execute(query).fetchall():
        rows = database.execute(
            "SELECT name FROM baseline WHERE why = ? LIMIT ?",
            (why, 0 if why == "denied" else _EXAMPLES),
        )
        names = [os.fsdecode(name).encode(errors="replace").decode() or "." for (name,) in rows]
        gaps.append({"why": _REASONS.get(why, why), "count": count, "examples": names})
    return {"files": files, "not_covered": gaps}
