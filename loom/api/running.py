"""A started server, for calls from Python."""

import asyncio
import base64
from contextlib import suppress
from typing import Any, Self

from loom.app.tree import Tree
from loom.dispatch.call import Call
from loom.dispatch.outcomes import outcome
from loom_supervisors import ActorDied
from loom_tools import ToolError


class Running:
    """What `Server.start` returns. Leaving its `with` or `async with` block stops the tree."""

    def __init__(self, supervisor: Tree) -> None:
        self.supervisor = supervisor
        self._offering = supervisor.offering
        self._dispatcher = supervisor.dispatcher

    def call(self, name: str, /, **arguments: Any) -> Any:
        """Run a tool and return its text, or its data if it has any. A failure is a ToolError."""
        return self._dispatcher.perform(_call(name, arguments)).unwrap()

    async def acall(self, name: str, /, **arguments: Any) -> Any:
        """`call`, for asyncio. Cancelling the task cancels the call."""
        call = _call(name, arguments)
        if self._dispatcher.is_discovering(name):
            await asyncio.to_thread(self._dispatcher.discover, name)
        reply = self._dispatcher.submit(call)
        with suppress(ToolError, ActorDied):
            await asyncio.wrap_future(reply)
        return outcome(reply).unwrap()

    def read(self, uri: str) -> str | bytes:
        """The content of a resource. A failure is a ToolError."""
        if (guide := self._offering.guide_at(uri)) is not None:
            return guide
        entry, call = self._offering.resource(uri, None)
        content = self._dispatcher.perform(call).unwrap()
        if not entry:
            if len(content) != 1:
                raise ToolError(f"{uri} has {len(content)} parts. Read it with an MCP client.")
            [content] = content
        return str(content["text"]) if "text" in content else base64.b64decode(content["blob"])

    def prompt(self, name: str, /, **arguments: Any) -> list[dict[str, Any]]:
        """The messages of a prompt, as a client gets them. A failure is a ToolError."""
        call = self._offering.published.prompt(name).call(_plain(arguments))
        return list(self._dispatcher.perform(call).unwrap())

    def resource_changed(self, uri: str) -> None:
        """Tell the clients that subscribed to this resource to read it again."""
        self._offering.published.changed(uri)

    def tools(self) -> list[dict[str, Any]]:
        """The entries of `tools/list`."""
        self._dispatcher.discover()
        return self._dispatcher.listings()

    def tree(self) -> dict[str, Any]:
        """The supervision tree as JSON data, with each worker's pid and each tool's figures."""
        return self.supervisor.tree()

    def stop(self) -> None:
        """Stop the tree, and return when its processes have gone."""
        self.supervisor.stop_and_settle()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.stop)


def _call(name: str, arguments: dict[str, Any]) -> Call:
    return Call(name, _plain(arguments), client="python")


def _plain(arguments: dict[str, Any]) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    return {key: v if isinstance(v, str) else to_jsonable_python(v) for key, v in arguments.items()}
