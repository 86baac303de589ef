"""Tools that misbehave, wait or call each other, for tests of the tree."""

import ctypes
import os
import sys
import threading

from loom import Context, ToolError, tool


@tool(timeout=0.5)
def misbehave(how: str = "") -> str:
    """Fail in the way named, or give the process's id."""
    if how == "raise":
        raise KeyError("a bug")
    if how == "sys.exit":
        sys.exit(0)
    if how == "os._exit":
        os._exit(3)
    if how == "segfault":
        ctypes.string_at(0)
    while how == "spin":
        pass
    if how == "block":
        threading.Event().wait()
    if how == "refuse":
        raise ToolError("No.", "denied")
    return str(os.getpid())


@tool(workers=2)
def meet(fifo: str) -> str:
    """Give the process's id, once the test has opened and closed `fifo`."""
    with open(fifo) as pipe:
        pipe.read()
    return str(os.getpid())


@tool(workers=1)
def relay(ctx: Context, name: str, arguments: dict) -> str:
    """Call another tool."""
    return ctx.call(name, **arguments)


@tool(workers=1)
def descend(ctx: Context, levels: int) -> str:
    """Call itself."""
    return ctx.call("descend", levels=levels - 1) if levels else "bottom"
