"""The buttons that undo, redo and rewind.

Each press starts a tree for one call through the router, as `loom undo` does, and stops it again.
"""

import re
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from loom.api.server import Server
from loom.dispatch.call import Call
from loom.project.settings.load import load
from loom.services.control.client import servers
from loom_tools import Result, ToolError, Workspace
from loom_tools.undo.previewed import Previewed

Query = Mapping[str, str]

_ABOUT_THE_TEXT = re.compile(r"dry run:|the diff is cut|[\d,]+ more not shown")
"""Notes on the tool's own listing of the files, which the page does not show."""


class Buttons:
    """A query names the `action`, the `change`, and the pid of the `server` that is viewed."""

    def __init__(self, read_only: bool) -> None:
        self._read_only = read_only
        self._turn = threading.Lock()
        """Allows one button's call at a time."""

    def standing(self, workspace: Workspace, query: Query) -> dict[str, Any]:
        """Why the page may not show them, or an empty text."""
        return {"read_only": self._why_read_only(workspace.root, query.get("server", ""))}

    def preview(self, workspace: Workspace, query: Query) -> dict[str, Any]:
        result = self._call(workspace.root, query, dry_run=True)
        notes = [note for note in result.notes if not _ABOUT_THE_TEXT.match(note)]
        return {**result.facts["preview"], "said": _first_line(result), "notes": notes}

    def confirm(self, workspace: Workspace, query: Query) -> dict[str, Any]:
        """Write what the preview with this `fingerprint` showed, or nothing."""
        result = self._call(workspace.root, query, fingerprint=query.get("fingerprint", ""))
        return {"said": _first_line(result), "change": result.facts.get("change")}

    def _call(self, root: Path, query: Query, **more: object) -> Result:
        if reason := self._why_read_only(root, query.get("server", "")):
            raise ToolError(f"{reason}, so the dashboard changes nothing.", "read_only")
        if not (query.get("action") and query.get("change")):
            raise ToolError("Name an action and a change.")
        arguments = {"action": query["action"], "change": query["change"], **more}
        call = Call(Previewed.name, arguments, client="loom dashboard", by_user=True)
        with self._turn, Server(tools=[Previewed], project=root).start() as running:
            result = running.supervisor.dispatcher.perform(call)
        if result.error:
            raise ToolError(result.text, result.error)
        return result

    def _why_read_only(self, root: Path, pid: str) -> str:
        """Without a pid, any server of the project may be the one that is meant."""
        if self._read_only:
            return "The dashboard was started with --read-only"
        if load(root).settings.mcp.read_only:
            return "mcp.read_only or LOOM_READ_ONLY is set"
        meant = servers(int(pid) if pid.isdecimal() and len(pid) < 10 else None)
        if any(server.get("root") == str(root) and server["read_only"] for server in meant):
            return "The server that you are viewing is read-only"
        return ""


def _first_line(result: Result) -> str:
    return result.text.partition("\n")[0]
