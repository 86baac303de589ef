"""A conversation with one language server, from its start."""

import time
from concurrent.futures import Future, wait
from itertools import islice
from typing import Any

from loom.services.languages.connection import Connection, Fail
from loom.services.languages.documents import Documents
from loom.services.languages.includes import without_secrets
from loom.services.languages.reports import Reports, folders
from loom.services.languages.watchdog import Watchdog
from loom_tools.api.requests import Data
from loom_tools.lsp.positions import about_file, to_path, to_uri

_DIAGNOSTIC = "textDocument/diagnostic"
_HANDED_OVER_AT_ONCE = 8
_ASK_AGAIN = (-32801, -32802)
"""The errors of a server that changed its mind meanwhile: ContentModified, ServerCancelled."""
_START_SECONDS = 60
_QUIET_SECONDS = 0.3
"""A server that pushes diagnostics with no version may send them in parts, this far apart."""
_LATE = {"error": "The server did not answer in time."}
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
        "workspaceEdit": {"documentChanges": True, "resourceOperations": ["rename"]},
        "fileOperations": {"willRename": True},
    },
    "textDocument": {
        "diagnostic": {},
        "publishDiagnostics": {"versionSupport": True},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "rename": {"prepareSupport": True},
        "callHierarchy": {},
        "typeHierarchy": {},
    },
}


class Session:
    """Deadlines are on the monotonic clock, which all processes share."""

    def __init__(self, recipe: Data, fail: Fail) -> None:
        self._recipe = recipe
        self._fail = fail
        self._reports = Reports(recipe)
        self._documents = Documents(recipe, lambda *note: self._connection.notify(*note))
        self._greeting: Future[Data] | None = None
        self._capabilities: Data | None = None
        self._unread: dict[str, None] = {}
        """The changed files that a server which does not read them itself has yet to be given."""
        self._diagnosed: dict[str, int] = {}
        """The generation for which each document's diagnostics were pushed."""

    def answer(
        self, changes: list[Any] | None, questions: list[Any], texts: Data, deadline: float
    ) -> Data:
        """`changes` is the feed's answer, or None if it gave none in time."""
        if changes:
            self._documents.follow(*changes[:2])
            if not self._greeting:  # After the first listing, so no change falls between the two.
                self._start()
        if not self._is_greeted(deadline):
            return {"state": "starting"}
        changed = self._documents.announce()
        # A third of the time is kept, to get what the server has so far.
        patience = deadline - (deadline - time.monotonic()) / 3
        if not self._recipe["reads_changes"]:
            self._hand_over(changed, patience)
        paths = [_document_of(params) for _, params in questions]
        pushed = [
            path
            for path, (method, _) in zip(paths, questions, strict=True)
            if path and method == _DIAGNOSTIC and not self._can_pull()
        ]
        refused = self._documents.show(filter(None, paths), texts)
        if pushed:
            self._have_pushed_again(pushed, paths, texts, deadline)
        if self._recipe["complete"] == "indexed" and not self._documents.open:
            sources = filter(self._documents.is_source, self._documents.files)
            self._documents.show(islice(sources, 1), {})  # Its first document starts the indexing.
        while True:
            complete = self._reports.wait_for(self._reports.is_complete, patience)
            results = self._results(questions, paths, pushed, refused, deadline)
            # If it went back to indexing meanwhile, the questions are put again when it has done.
            if not complete or self._reports.is_complete() or time.monotonic() >= patience:
                break
        why = self._doubt(changes, complete)
        if _LATE in results:
            self._watchdog.suspect()
            why = "it was busy, and did not answer in time"
        state = "indexing" if why else "ready"
        return {"state": state, "why": why, "capabilities": self._capabilities, "results": results}

    def _results(
        self,
        questions: list[Any],
        paths: list[str | None],
        pushed: list[str],
        refused: dict[str, str],
        deadline: float,
    ) -> list[Data]:
        """All the requests go out before the first is waited for."""
        asked = [
            None
            if path in refused or (method == _DIAGNOSTIC and path in pushed)
            else self._connection.request(method, params)
            for path, (method, params) in zip(paths, questions, strict=True)
        ]
        results = []
        for path, question, response in zip(paths, questions, asked, strict=True):
            if response:
                results.append(self._result(response, question, deadline))
            elif path in refused:
                results.append({"error": refused[path]})
            else:
                results.append(self._pushed(str(path), deadline))
        return results

    def _start(self) -> None:
        recipe, self._started = self._recipe, time.monotonic()
        self._documents.events.clear()
        self._connection = Connection(recipe, self._reports.receive, self._fail)
        self._watchdog = Watchdog(self._connection, recipe["max_memory"], self._fail)
        greeting = {
            "processId": None,
            "clientInfo": {"name": "loom"},
            "rootUri": to_uri(recipe["root"]),
            "workspaceFolders": folders(recipe),
            "capabilities": _CAPABILITIES,
            "initializationOptions": recipe["options"],
        }
        self._greeting = self._connection.request("initialize", greeting)

    def _is_greeted(self, deadline: float) -> bool:
        if self._capabilities is None and self._greeting:
            if not _arrives(self._greeting, deadline):
                if time.monotonic() - self._started > _START_SECONDS:
                    self._fail(f"it did not start within {_START_SECONDS} s")
                self._watchdog.suspect(can_ping=False)
                return False
            if error := self._greeting.result().get("error"):
                self._fail(f"it refused to start ({error.get('message')})")
            self._capabilities = self._greeting.result()["result"]["capabilities"]
            self._connection.notify("initialized", {})
        return self._capabilities is not None

    def _doubt(self, changes: list[Any] | None, complete: bool) -> str:
        """Why answers that arrived may not be whole, if there is a reason."""
        if self._unread or not (complete and self._reports.is_complete()):
            return "it is still indexing the project"
        if trouble := self._reports.trouble:
            return f"it could not load all of the project ({' '.join(trouble.split())[:300]})"
        if not changes:
            return "the latest changes on disk were not known in time"
        if "full" in changes[2].values():
            return "the project has too many files to tell it of every change"
        return str(self._recipe["doubt"])

    def _hand_over(self, changed: list[str], deadline: float) -> None:
        """Open each changed file, which makes any server read it. A deleted one is shown empty."""
        documents = self._documents
        self._unread |= dict.fromkeys(filter(documents.is_source, changed))
        if changed and not self._can_pull():
            documents.close_all()  # It would go on using the old text of what they include.
        while batch := list(islice(self._unread, _HANDED_OVER_AT_ONCE)):
            gone = {path: "" for path in batch if path not in documents.files}
            refused = documents.show(batch, gone)
            outlines = [  # One comes only when its file has been parsed.
                self._connection.request(*about_file("documentSymbol", path))
                for path in batch
                if path not in refused
            ]
            if not all(_arrives(outline, deadline) for outline in outlines):
                self._watchdog.suspect()
                return
            for path in batch:
                del self._unread[path]

    def _result(self, response: Future[Data], question: list[Any], deadline: float) -> Data:
        while _arrives(response, deadline):
            if not (error := response.result().get("error")):
                return {"result": response.result().get("result")}
            if error.get("code") not in _ASK_AGAIN:
                return {"error": str(error.get("message"))}
            time.sleep(0.02)
            response = self._connection.request(*question)
        response.cancel()
        return _LATE

    def _can_pull(self) -> bool:
        offered = "diagnosticProvider" in (self._capabilities or {})
        return offered or _DIAGNOSTIC in self._reports.registered

    def _have_pushed_again(
        self, pushed: list[str], paths: list[str | None], texts: Data, deadline: float
    ) -> None:
        """Reopen the documents whose diagnostics may be stale. Nothing else makes a server push."""
        documents = self._documents
        stale = [path for path in pushed if self._diagnosed.get(path) != documents.generation]
        for path in stale:
            documents.close(path)
        if stale:
            _arrives(self._connection.ping(), deadline)  # What a closing pushes comes before this.
            for path in stale:
                self._reports.published.pop(path, None)
            documents.show(filter(None, paths), texts)
            self._diagnosed |= dict.fromkeys(stale, documents.generation)

    def _pushed(self, path: str, deadline: float) -> Data:
        published = self._reports.published
        if not (document := self._documents.open.get(path)):
            return {"error": "The file is not in this server's language."}
        if not self._reports.wait_for(
            lambda: path in published and published[path].version in (None, document.version),
            deadline,
        ):
            return _LATE
        while published[path].version is None:
            if (left := published[path].at + _QUIET_SECONDS - time.monotonic()) <= 0:
                break
            if time.monotonic() + left > deadline:
                return _LATE
            time.sleep(left)
        items = [without_secrets(each, self._documents.workspace) for each in published[path].items]
        return {"result": {"kind": "full", "items": items}}


def _arrives(response: Future[Data], deadline: float) -> bool:
    return bool(wait([response], max(0, deadline - time.monotonic())).done)


def _document_of(params: Any) -> str | None:
    """The path of the document that a question is about."""
    match params:
        case {"textDocument": {"uri": str(uri)}} | {"item": {"uri": str(uri)}}:
            path = to_path(uri)
            return str(path) if path else None
    return None
