"""What a language server says unasked: its progress, its status and its diagnostics."""

import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from loom_tools.api.requests import Data
from loom_tools.lsp.positions import to_path, to_uri

_GO_MANIFESTS = ("/go.mod", "/go.work")
"""gopls says that it could not load a module by an error in one of these."""


class Published(NamedTuple):
    version: int | None
    items: list[Data]
    at: float


class Reports:
    """The connection's reading thread fills it, and the session waits on it."""

    def __init__(self, recipe: Data) -> None:
        self.published: dict[str, Published] = {}
        """The latest diagnostics that were pushed, by path."""
        self.registered: set[str] = set()
        """The methods that the server offered after its start."""
        self.trouble = ""
        """Why the server says that it cannot load the project."""
        self._recipe = recipe
        self._changed = threading.Condition()
        """Guards what the reading thread has stored, and wakes the session."""
        self._working: set[object] = set()
        self._manifest_errors: dict[str, str] = {}
        self._has_worked = False
        self._quiescent = False

    def is_complete(self) -> bool:
        """Whether an answer would come from the whole project."""
        return {
            "at once": True,
            "idle": not self._working,
            "indexed": self._has_worked and not self._working,
            "quiescent": self._quiescent,
        }[self._recipe["complete"]]

    def wait_for(self, condition: Callable[[], object], deadline: float) -> bool:
        with self._changed:
            return bool(self._changed.wait_for(condition, deadline - time.monotonic()))

    def receive(self, method: str, params: Any) -> Any:
        with self._changed:
            self._changed.notify_all()
            match method:
                case "textDocument/publishDiagnostics":
                    self.published[str(to_path(params["uri"]))] = Published(
                        params.get("version"), params["diagnostics"], time.monotonic()
                    )
                    if params["uri"].endswith(_GO_MANIFESTS):
                        self._note_manifest(params["uri"], params["diagnostics"])
                case "$/progress" if params["value"].get("kind") == "begin":
                    self._working.add(params["token"])
                case "$/progress" if params["value"].get("kind") == "end":
                    self._working.discard(params["token"])
                    self._has_worked = True
                case "experimental/serverStatus":
                    self._quiescent = params["quiescent"]
                    self.trouble = "" if params["health"] == "ok" else params.get("message", "")
                case "client/registerCapability":
                    self.registered |= {each["method"] for each in params["registrations"]}
                case "workspace/configuration":
                    return [self._setting(item.get("section")) for item in params["items"]]
                case "workspace/workspaceFolders":
                    return folders(self._recipe)
                case "workspace/applyEdit":
                    return {"applied": False}
        return None

    def _note_manifest(self, uri: str, items: list[Data]) -> None:
        faults = (item for item in items if item.get("source") in ("go list", "syntax"))
        self._manifest_errors[uri] = next((fault["message"] for fault in faults), "")
        self.trouble = next(filter(None, self._manifest_errors.values()), "")

    def _setting(self, section: str | None) -> Any:
        value = self._recipe["settings"]
        for key in section.split(".") if section else ():
            value = value.get(key) if isinstance(value, dict) else None
        return value


def folders(recipe: Data) -> list[Data]:
    return [{"uri": to_uri(recipe["root"]), "name": "project"}]
