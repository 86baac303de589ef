"""The tables that a search reads, kept in step with the nodes."""

import sqlite3
from collections.abc import Iterable

from loom_tools.memory import words


def add(db: sqlite3.Connection, key: int, title: str, text: str, paths: Iterable[str]) -> None:
    in_title, in_text = words.tokens(title), words.tokens(text)
    db.execute(
        "INSERT INTO words (rowid, title, description) VALUES (?, ?, ?)",
        [key, " ".join(in_title), " ".join(in_text)],
    )
    _add_extras(db, key, f"{title}\n{text}", [*in_title, *in_text], paths)


def remove(db: sqlite3.Connection, key: int) -> None:
    """Its spellings stay, since other nodes may share them. A search checks each that it uses."""
    db.execute("DELETE FROM words WHERE rowid = ?", [key])
    db.execute("DELETE FROM extras WHERE rowid = ?", [key])
    db.execute("DELETE FROM unindexed WHERE key = ?", [key])


def catch_up(db: sqlite3.Connection) -> None:
    """Index the nodes of format 1, which has only `words`.

    The migration leaves this undone because a reader migrates a copy each time, and few search it.
    The writer that migrates the file does it at once, so only such a copy is ever behind.
    """
    rows = db.execute("SELECT key, id, title, description FROM unindexed JOIN nodes USING (key)")
    if behind := rows.fetchall():
        for key, id, title, description in behind:
            paths = [path for (path,) in db.execute("SELECT path FROM files WHERE node = ?", [id])]
            text = f"{title}\n{description}"
            _add_extras(db, key, text, words.tokens(text), paths)
        db.execute("DELETE FROM unindexed")


def _add_extras(
    db: sqlite3.Connection, key: int, text: str, tokens: list[str], paths: Iterable[str]
) -> None:
    in_paths = words.tokens(" ".join(paths))
    db.execute(
        "INSERT INTO extras (rowid, paths, signs) VALUES (?, ?, ?)",
        [key, " ".join(in_paths), words.signs(text)],
    )
    db.executemany("INSERT OR IGNORE INTO spellings VALUES (?)", zip({*tokens, *in_paths}))
