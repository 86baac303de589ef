"""`Server`: a set of tools, and the ways to run it."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from loom import __version__
from loom.workers import locate
from loom_tools import Tool, tool

if TYPE_CHECKING:
    from loom.running import Running
    from loom.transports import Transport
    from loom.tree import Tree
    from loom_supervisors import ChildSpec


class Server:
    """Inert until started, because each worker process imports the script that defines it."""

    def __init__(
        self,
        name: str = "loom",
        version: str = __version__,
        *,
        tools: Iterable[Tool[..., Any] | Callable[..., Any]] | None = None,
        project: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Without `tools`, it serves the built-in ones. Without `project`, it finds the root.

        `settings` are stronger than files and variables: `{"mcp.read_only": True}`.
        """
        self.name = name
        self.version = version
        self.tools = None if tools is None else [_as_tool(each) for each in tools]
        self.internal: list[Tool[..., Any]] = []
        """Functions that run as tools do, but that only Loom itself calls."""
        self.project = project
        self.settings = dict(settings or {})

    def start(self, transport: "Transport | None" = None) -> "Running":
        """Start the tree in the background."""
        from loom.running import Running

        tree = self._tree(transport)
        tree.start()
        return Running(tree)

    def run(self, transport: "Transport | None" = None) -> None:
        """Serve, by default on stdio, until the client leaves or a signal comes."""
        from loom.serve import serve
        from loom.transports import Stdio

        transport = transport or Stdio()
        serve(self._tree(transport), transport)

    def child_specs(self, transport: "Transport | None" = None) -> "list[ChildSpec]":
        """This server as a child for your own Supervisor."""
        from loom_supervisors import ChildSpec

        self._tree(transport)  # So that a mistake is raised here, as itself.
        return [ChildSpec(self.name, lambda: self._tree(transport), restart="transient")]

    def _tree(self, transport: "Transport | None") -> "Tree":
        if locate.importing:
            raise RuntimeError(
                "A worker imported your script, and the script started another server. "
                'Start it under `if __name__ == "__main__":`.'
            )
        from loom.runtime import Runtime
        from loom.tree import Tree

        return Tree(Runtime(self), transport)


def _as_tool(given: object) -> Tool[..., Any]:
    if isinstance(given, Tool):
        return given
    if callable(given):
        return tool(given)
    raise TypeError(f"{given!r} is not a tool. Pass a function, or a built-in such as FileRead.")
