"""A tool that reads and writes, and keeps its reading half in a read-only server."""

from typing import Any, Literal

from loom import Context, Server, ToolError, tool


def only_show(schema: dict[str, Any]) -> str:
    schema["properties"]["action"]["enum"] = ["show"]
    return "Show the queue."


@tool(reading_form=only_show)
def queue(ctx: Context, action: Literal["show", "clear"]) -> str:
    """Show or clear the queue."""
    if action == "clear" and ctx.settings.read_only:
        raise ToolError("This server is read-only. Use show.", "read_only")
    return "The queue is empty."


if __name__ == "__main__":
    with Server(tools=[queue], settings={"mcp.read_only": True}).start() as running:
        print(running.call("queue", action="show"))  # The queue is empty.
        try:
            running.call("queue", action="clear")
        except ToolError as error:
            print(error.kind)  # read_only
