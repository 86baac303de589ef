"""Plain functions for the tests of pools, to which each test gives its own options."""

import asyncio
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from loom import Context


class Refusal(Exception):
    pass


def connect():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield connection


def query(ctx: Context, sql: str) -> list:
    return ctx.state.execute(sql).fetchall()


def fail(how: str) -> object:
    if how == "result":
        return {(1, 2): "JSON has no such key"}
    raise {
        "own": Refusal("not today"),
        "file": FileNotFoundError("a.txt"),
        "group": ExceptionGroup("both", [Refusal("one"), Refusal("two")]),
        "mixed": ExceptionGroup("both", [Refusal("one"), KeyError("two")]),
        "bug": KeyError("bug"),
    }[how]


def relay(ctx: Context, route: list[str], arguments: dict) -> object:
    """Call the last tool of the route, by way of the others."""
    first, *rest = route
    return ctx.call(first, **({"route": rest, "arguments": arguments} if rest else arguments))


def swallow(ctx: Context) -> str:
    with suppress(Exception):
        ctx.call("fail", how="bug")
    return "fine"


def hang() -> None:
    threading.Event().wait(60)


@asynccontextmanager
async def on_a_loop():
    yield asyncio.get_running_loop(), threading.get_ident()


async def inner(ctx: Context) -> bool:
    await asyncio.sleep(0)
    return ctx.state[0] is asyncio.get_running_loop() and bool(await ctx.acall("plain"))


def plain(ctx: Context) -> bool:
    return ctx.state[1] == threading.get_ident()


async def outer(ctx: Context, blocking: bool = False) -> list:
    if blocking:
        return [ctx.call("inner")]
    return await asyncio.gather(ctx.acall("inner"), ctx.acall("inner"), ctx.acall("plain"))


def staged(config):
    """It does what the files in the folder `config` say, and records each start and end there."""
    with Path(config, "starts").open("a") as starts:
        starts.write(f"{os.getpid()}\n")
    if Path(config, "broken").exists():
        raise OSError("no database")
    if Path(config, "gate").exists():
        Path(config, "gate").read_text()
    try:
        yield config
        Path(config, "ended").touch()
    finally:
        Path(config, "released").touch()


def state(ctx: Context) -> str:
    assert ctx.state is ctx.config
    return str(ctx.state)


def take(megabytes: int, how: str = "briefly") -> int:
    if how == "in a child":
        code = f"import time; held = b'x' * ({megabytes} << 20); time.sleep(60)"
        subprocess.run([sys.executable, "-c", code], check=True)
    held = b"x" * (megabytes << 20)
    if how == "for long":
        hang()
    return os.getpid() + len(held[:0])


def visit(ctx: Context) -> list:
    """The process, how many calls its database has seen, and whether it may write the project."""
    ctx.state.execute("create table if not exists visits (x)")
    ctx.state.execute("insert into visits values (1)")
    return [os.getpid(), ctx.state.total_changes, os.getcwd() in ctx.settings.writable]
