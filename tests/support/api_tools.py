"""Tools with models and with `setup`."""

import asyncio
import datetime
import os
from pathlib import Path

from pydantic import BaseModel, Field

from loom import Context, tool


class Parcel(BaseModel):
    weight: float = Field(gt=0)
    due: datetime.date | None = None
    parts: list["Parcel"] = []


def ship(parcel: Parcel) -> Parcel:
    """Give a parcel back."""
    assert isinstance(parcel, Parcel)
    return parcel


def forward(ctx: Context) -> dict:
    """Pass a model to another tool."""
    return ctx.call("ship", parcel=Parcel(weight=5))


def pid() -> int:
    return os.getpid()


def tally():
    calls = []
    yield calls
    Path("closed.txt").write_text(f"after {len(calls)}")


async def tally_async():
    calls = []
    yield calls, asyncio.get_running_loop()
    Path("closed.txt").write_text(f"after {len(calls)}")


@tool(setup=tally, workers=1)
def count(ctx: Context, crash: bool = False) -> int:
    assert not crash
    ctx.state.append(1)
    return len(ctx.state)


@tool(setup=tally_async, workers=1)
async def count_async(ctx: Context, crash: bool = False) -> int:
    calls, loop = ctx.state
    assert not crash and loop is asyncio.get_running_loop()
    calls.append(1)
    return len(calls)
