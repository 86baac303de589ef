"""Calling the `undo` tool on the user's own behalf, for the commands that go back in time."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from loom.cli.progress import working
from loom.cli.terminal import say
from loom_tools import Result, Tool

_ROUTE = "loom_undo"
"""The tool runs under a name of its own, since `tools.disabled` is meant for the editor."""


@contextmanager
def undo_tool(project: str | None) -> Iterator[Callable[..., Result]]:
    """A function that takes the tool's arguments. Those that are None are left out."""
    from loom.api.server import Server
    from loom.cli.logs import start_logging
    from loom.dispatch.call import Call
    from loom_tools.undo.tool import Undo

    def perform(**arguments: Any) -> Result:
        given = {name: value for name, value in arguments.items() if value is not None}
        with working(arguments["action"]):
            return running.supervisor.dispatcher.perform(
                Call(_ROUTE, given, client="loom undo", by_user=True)
            )

    start_logging("warning")
    with Server(
        tools=[Tool(Undo.function, _ROUTE, Undo.options)], project=project
    ).start() as running:
        yield perform


def show(result: Result) -> int:
    """Print a result, and return the exit code. A file's text must not drive the terminal."""
    text = result.render().removesuffix("\n")
    if result.error:
        print(text.replace(_ROUTE, "undo", 1), file=sys.stderr)
    elif sys.stdout.isatty():
        say(*text.split("\n"))
    else:
        print(text)
    return 1 if result.error else 0


def declined(question: str) -> bool:
    """Whether the user said no. With no terminal there is nobody to ask."""
    if not sys.stdin.isatty():
        return False
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() not in ("y", "yes")
