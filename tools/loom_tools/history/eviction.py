"""Keeping a history within its limits.

The database may take three quarters of the cap. The rest is for its write-ahead log, and for the
file tools' records that it has yet to take in.
"""

import time
from collections.abc import Iterable

from loom_tools.history.database import Database, Limits

MOST_CHANGES = 20_000
_FEW_VERSIONS = 8
_DAY = 24 * 3600


def expire(database: Database, limits: Limits) -> None:
    """Drop the changes that are too old. The latest always stays."""
    query = """SELECT max(number) FROM changes
        WHERE time < ? AND number < (SELECT max(number) FROM changes)"""
    if number := database.one(query, time.time() - limits.max_days * _DAY):
        _drop_up_to(database, number)


def make_room(database: Database, limits: Limits) -> None:
    """Thin out a file that keeps changing, and only then drop the oldest changes."""
    most = limits.max_size * 3 // 4
    while (too_many := _is_too_many(database)) or database.used_bytes() > most:
        if _thin_busiest(database, limits, too_many):
            continue
        query = "SELECT number FROM changes ORDER BY number LIMIT 1 OFFSET ?"
        count = database.one("SELECT count(*) FROM changes")
        if count > 1:
            _drop_up_to(database, database.one(query, (count - 1) // 50))
        elif not _forget_largest(database):
            break
    database.shrink(most, limits.max_size // 64)  # Each page that it moves goes through the log.


def _is_too_many(database: Database) -> bool:
    """The difference of the numbers is a bound, and spares most calls the count."""
    span = "SELECT (SELECT max(number) FROM changes) - (SELECT min(number) FROM changes)"
    return (database.one(span) or 0) > MOST_CHANGES and (
        database.one("SELECT count(*) FROM changes") > MOST_CHANGES
    )


def _thin_busiest(database: Database, limits: Limits, by_count: bool) -> bool:
    """Drop the older half of one file's versions, if they take too much of what there is.

    Too much is a twentieth for many versions, and an eighth for a few.
    """
    weight, share = (
        ("count(*)", MOST_CHANGES) if by_count else ("total(length(zlib))", limits.max_size)
    )
    found = database.execute(
        f"""SELECT name, count(*) FROM entries JOIN contents ON id = old_content GROUP BY name
        HAVING count(*) > 1 AND {weight} > ?1 / CASE WHEN count(*) > ?2 THEN 20 ELSE 8 END
        ORDER BY {weight} DESC LIMIT 1""",
        (share, _FEW_VERSIONS),
    ).fetchone()
    if not found:
        return False
    name, count = found
    query = (
        "SELECT number FROM entries WHERE name = ? AND old_content ORDER BY number LIMIT 1 OFFSET ?"
    )
    last = database.one(query, name, (count - 1) // 2)
    where = "WHERE name = ? AND number <= ?"
    contents = _contents(database, where, (name, last))
    database.execute(
        f"UPDATE entries SET old_content = NULL, new_content = NULL {where}", (name, last)
    )
    # The entry at `last` stays, so a rewind to any earlier moment learns that the file is unknown.
    lone = database.execute(
        """SELECT number FROM entries WHERE number IN
            (SELECT number FROM entries WHERE name = ? AND number < ?)
        GROUP BY number HAVING count(*) = 1""",
        (name, last),
    ).fetchall()
    for table in "entries", "changes":
        database.execute_many(f"DELETE FROM {table} WHERE number = ?", lone)
    database.release(contents)
    return True


def _drop_up_to(database: Database, number: int) -> None:
    moment = database.one("SELECT time FROM changes WHERE number = ?", number)
    contents = _contents(database, "WHERE number <= ?", [number])
    for table in "entries", "changes", "left_view":
        database.execute(f"DELETE FROM {table} WHERE number <= ?", (number,))
    database.release(contents)
    database.set_fact("complete since", max(moment, database.fact("complete since") or 0))


def _forget_largest(database: Database) -> bool:
    """As a last resort, such as when the cap has been lowered, give up the largest contents."""
    count = 1 + database.one("SELECT count(*) FROM contents") // 20
    query = "SELECT id FROM contents ORDER BY length(zlib) DESC LIMIT ?"
    largest = database.execute(query, (count,)).fetchall()
    for statement in (
        "UPDATE baseline SET content = NULL, why = 'no room' WHERE content = ?",
        "UPDATE entries SET old_content = NULL WHERE old_content = ?",
        "UPDATE entries SET new_content = NULL WHERE new_content = ?",
        "DELETE FROM contents WHERE id = ?",
    ):
        database.execute_many(statement, largest)
    return bool(largest)


def _contents(database: Database, where: str, values: Iterable[object]) -> set[int | None]:
    rows = database.execute(f"SELECT old_content, new_content FROM entries {where}", tuple(values))
    return {content for row in rows for content in row}
