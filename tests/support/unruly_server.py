"""A user's script, whose tools misbehave. With the argument `open`, a tool can kill its actors."""

import ctypes
import os
import sys
import threading

from loom import Context, FileRead, Server, ServerInfo, Shell, Stdio, tool

SCRIPT = (sys.executable, __file__)


@tool
def echo(text: str) -> str:
    """Answer with the text."""
    return text


@tool
def throw() -> str:
    """Raise."""
    raise RuntimeError("boom")


@tool
def leave() -> str:
    """Exit."""
    os._exit(3)


@tool
def segfault() -> str:
    """Read address zero."""
    return str(ctypes.string_at(0))


@tool(timeout=0.2)
def spin() -> str:
    """Never let go of the processor."""
    while True:
        continue


@tool(timeout=0.2)
def block() -> str:
    """Wait for nothing."""
    return str(threading.Event().wait())


@tool
def hold(ctx: Context) -> str:
    """Report its pid as progress, then wait for nothing."""
    ctx.progress(os.getpid())
    return str(threading.Event().wait())


@tool
def count(ctx: Context, to: int, total: str = "", label: str = "step") -> str:
    """Report each step, then make the file `counted`."""
    for step in range(1, to + 1):
        ctx.progress(step, float(total or to), f"{label} {step}")
    ctx.workspace.resolve("counted").touch()
    return "counted"


def chatter() -> str:
    """Print in every way, and answer with what standard input holds."""
    print("from print", flush=True)
    os.write(1, b"from the descriptor\n")
    os.system("echo from a child")
    return repr(sys.stdin.read())


@tool(isolation="thread")
def chatter_here() -> str:
    """`chatter`, in the server's own process."""
    return chatter()


@tool
def half_a_pair(ctx: Context) -> str:
    """Report and answer with a lone surrogate."""
    ctx.progress(1, message="a\ud800b")
    return "a\ud800b"


@tool(isolation="thread")
def kill(child: str) -> str:
    """Kill a child of the root supervisor."""
    [actor] = (each.actor for each in running.supervisor.which_children() if each.id == child)
    actor.kill()
    return "killed"


TOOLS = [echo, throw, leave, segfault, spin, block, hold, count, chatter, chatter_here, half_a_pair]
TOOLS += [FileRead, ServerInfo, Shell]

if __name__ == "__main__":
    if sys.argv[1:] == ["open"]:
        with Server("unruly", "1.2.3", tools=[*TOOLS, kill]).start(Stdio()) as running:
            running.supervisor.wait()
    else:
        Server("unruly", "1.2.3", tools=TOOLS).run()
