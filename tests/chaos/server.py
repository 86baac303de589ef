"""The built-in tools, and one more that kills an actor of the running tree."""

import loom
from loom import Server, Stdio, Supervisor, tool
from loom.app.builtin import FULL


def actors(supervisor):
    for child in supervisor.which_children():
        if child.actor:
            yield child.actor
            if isinstance(child.actor, Supervisor):
                yield from actors(child.actor)


@tool(isolation="thread")
def strike(number: int, upper: bool) -> str:
    """Kill one actor. There are few `upper` ones, which would seldom be drawn from among all."""
    targets = [a for a in actors(running.supervisor) if not upper or "/tools/" not in a.name]
    target = targets[number % len(targets)]
    target.kill()
    return target.name


if __name__ == "__main__":
    tools = [*(getattr(loom, name) for name in FULL), strike]
    running = Server(tools=tools, settings={"search.min_files": 0}).start(Stdio())
    running.supervisor.wait()
