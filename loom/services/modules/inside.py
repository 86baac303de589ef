"""The half that runs in a worker process."""

import sys
import traceback
from typing import Any

from loom.dispatch.locate import find
from loom.project.sandbox import kernel
from loom_supervisors.channel import Channel
from loom_tools import Tool


def run(namespace: dict[str, Any], path: str, folder: str, source: bytes) -> None:
    """Run a snapshot of `path` as if it were that file."""
    sys.path.append(folder)  # Last, so that a project's own json.py or loom.py shadows nothing.
    namespace["__file__"] = path
    exec(compile(source, path, "exec"), namespace)


def describe(channel: Channel) -> None:
    """Take a snapshot's reference, its path and a sandbox. Answer with its tools, or an error."""
    reference, path, grants = channel.receive()
    kernel.enter(grants)
    try:
        namespace: Any = find(reference)
        answer = {"tools": _tools(namespace)}
    except BaseException as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == path]
        where = f"line {frames[-1].lineno}: " if frames else ""
        channel.send({"error": f"{where}{type(error).__name__}: {error}"})
    else:
        channel.send(answer)


def _tools(namespace: dict[str, Any]) -> list[dict[str, Any]]:
    from loom.dispatch.equip import check_pools
    from loom.dispatch.schema.describe import describe_tool

    names = {id(value): name for name, value in namespace.items()}
    tools = []
    defined = {value: None for value in namespace.values() if isinstance(value, Tool)}
    check_pools((tool.name, tool.options) for tool in defined)
    for tool in defined:
        if tool.function.__module__.startswith(("loom.", "loom_tools.")):
            continue
        setup = tool.options.setup
        if callable(tool.options.timeout) or (setup and id(setup) not in names):
            raise TypeError(
                f"Tool {tool.name}: in a module, timeout is a number, and setup is a function "
                "with a name at the top level."
            )
        signature, output_schema = describe_tool(tool)
        tools.append(
            {
                "name": tool.name,
                "attribute": names[id(tool)],
                "defined_in": tool.function.__code__.co_filename,
                "setup": setup and names[id(setup)],
                "options": tool.options._replace(
                    setup=None,
                    errors=(),
                    isolation="process",
                    reading_form=None,
                    command=None,
                    takes_claim=False,
                ),
                "signature": signature,
                "output_schema": output_schema,
            }
        )
    return tools
