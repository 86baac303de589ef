"""A started server, for calls from Python."""

import asyncio
from contextlib import suppress
from typing import Any, Self

from loom.call import Call
from loom.runtime import outcome
from loom.tree import Tree
from loom_supervisors import ActorDied
from loom_tools import ToolError


class Running:
    """What `Server.start` returns. Leaving its `with` block stops the tree."""

    def __init__(self, supervisor: Tree) -> None:
        self.supervisor = supervisor
        self._runtime = supervisor.runtime

    def call(self, name: str, /, **arguments: Any) -> Any:
        """Run a tool and return its text, or its data if it has any. A failure is a ToolError."""
        return self._runtime.perform(_call(name, arguments)).unwrap()

    async def acall(self, name: str, /, **arguments: Any) -> Any:
        """`call`, for asyncio. Cancelling the task cancels the call."""
        reply = self._runtime.submit(_call(name, arguments))
        with suppress(ToolError, ActorDied):
            await asyncio.wrap_future(reply)
        return outcome(reply).unwrap()

    def tools(self) -> list[dict[str, Any]]:
        """The entries of `tools/list`."""
        return self._runtime.listings()

    def tree(self) -> dict[str, Any]:
        """The supervision tree as JSON data, with each worker's pid and each tool's figures."""
        return self._runtime.tree()

    def stop(self) -> None:
        """Stop the tree, and return when its processes have gone."""
        self.supervisor.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _call(name: str, arguments: dict[str, Any]) -> Call:
    from pydantic_core import to_jsonable_python

    plain = {
        key: v if isinstance(v, str) else to_jsonable_python(v) for key, v in arguments.items()
    }
    return Call(name, plain, client="python")
