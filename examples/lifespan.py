"""Two tools on one database connection, which opens with the server and closes when it stops."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from loom import Context, Server, ToolPool, tool


def connect(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        yield connection


database = ToolPool("database", setup=connect, preload=True)


@tool(pool=database)
def query(ctx: Context, sql: str) -> list[tuple[object, ...]]:
    """Run one SQL statement, and give its rows."""
    return list(ctx.state.execute(sql))


@tool(pool=database, read_only=True)
def changes(ctx: Context) -> int:
    """Count the rows that have changed since the connection was opened."""
    return int(ctx.state.total_changes)


if __name__ == "__main__":
    path = Path(sys.argv[1]).resolve()
    Server("database", tools=[query, changes], config=path, errors=sqlite3.Error).run()
