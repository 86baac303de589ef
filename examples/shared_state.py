"""Two tools on one connection, made from the server's config, whose errors are answers."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

from loom import Context, Server, ToolError, ToolPool, tool


def connect(config: dict[str, str]) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(config["database"])) as connection:
        yield connection


database = ToolPool("database", setup=connect, keep_alive=True)


@tool(pool=database)
def execute(ctx: Context, sql: str) -> None:
    """Run a statement."""
    ctx.state.execute(sql)


@tool(pool=database, read_only=True)
def tables(ctx: Context) -> list[str]:
    """List the tables."""
    return [name for (name,) in ctx.state.execute("select name from sqlite_master")]


if __name__ == "__main__":
    server = Server(tools=[execute, tables], config={"database": ":memory:"}, errors=sqlite3.Error)
    with server.start() as running:
        running.call("execute", sql="create table a (x)")
        try:
            running.call("execute", sql="drop table b")
        except ToolError as error:
            print(error.message)  # OperationalError: no such table: b
        print(running.call("tables"))  # ['a']
