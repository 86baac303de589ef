"""The service that adds to a write's result the errors that it introduced."""

import os
import threading
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

from loom.dispatch.call import Call
from loom.dispatch.service import Service
from loom.project.project import Project
from loom.project.settings.places import state_folder
from loom.services.feed.service import Feed
from loom.services.languages.diagnostics_report import WAIT_SECONDS, Report
from loom.services.languages.service import Languages
from loom_tools import Result
from loom_tools.api.requests import Data, Handler
from loom_tools.hooks.tool import Hook
from loom_tools.lsp.diagnostics_requests import BEFORE_REMOVAL, SUFFIXES, WRITTEN
from loom_tools.memory.conversation import Conversation

if TYPE_CHECKING:
    from loom.services.languages.diagnostics_check import Baselines, Check, Findings, Scope
    from loom.services.languages.diagnostics_importers import Importers

T = TypeVar("T")

_BASELINE_SHARE = 2 / 3
"""How much of the wait a change that removes files may spend before it is made."""
_MOST_LISTENERS = 256
_ONE_SHOT_CLIENT = "loom call"


@dataclass
class _Writes:
    """What one call from a client has written, the calls that it made included."""

    before: Data = field(default_factory=dict)
    baselines: "Baselines" = field(default_factory=dict)
    dry_run: tuple[Data, Data] | None = None
    waited: float = 0


@dataclass(eq=False)
class _Pending:
    """A check that has yet to be told. Each server has its own, so none holds up another."""

    scope: "Scope"
    before: Data
    baselines: "Baselines"
    check: "Check"
    findings: "Future[Findings]"
    paths_told_of: list[str]
    """The files that an earlier result left unchecked."""


class Diagnostics(Service):
    """A listener is a client, or one conversation of an editor.

    A write that comes before its server's last check has ended replaces that check with one of
    both changes, so that a slow server is not given a growing queue.
    """

    def __init__(self, project: Project, languages: Languages, feed: Feed, serving: bool) -> None:
        self._project = project
        self._languages = languages
        self._feed = feed
        self._serving = serving
        self._importers: Importers | None = None
        self._lock = threading.Lock()
        """Guards each call's writes, and the checks that have yet to be told."""
        self._writes: WeakKeyDictionary[Call, _Writes] = WeakKeyDictionary()
        self._pending: dict[str, list[_Pending]] = {}
        self._told: set[tuple[str, str]] = set()

    def handlers(self) -> list[Handler]:
        return [
            SUFFIXES.handled_by(self._suffixes),
            BEFORE_REMOVAL.handled_by(self._before_removal),
            WRITTEN.handled_by(self._written),
        ]

    def after_call(self, call: Call, result: Result) -> Result:
        if not _is_shown(call) or not self._project.settings.code.diagnostics:
            return result
        with self._lock:
            writes = self._writes.pop(call, None)
        if writes or self._pending or call.tool == Hook.name:
            notes = self._notes(call, writes or _Writes())
            return result._replace(notes=[*result.notes, *notes])
        return result

    def _suffixes(self, call: Call) -> tuple[str, ...]:
        from loom.services.languages.known import languages

        return tuple(end for each in languages(self._project.settings) for end in each.extensions)

    def _before_removal(self, call: Call, paths: list[str]) -> None:
        writes, began = self._writes_of(call), time.monotonic()
        if not (writes.before or writes.waited):
            check = self._new_check()
            taken = _in_background(lambda: check.baselines(paths))
            if wait([taken], WAIT_SECONDS * _BASELINE_SHARE).done and not taken.exception():
                writes.baselines = taken.result()
            writes.waited = time.monotonic() - began

    def _written(self, call: Call, before: Data, proposed: Data) -> None:
        writes = self._writes_of(call)
        if not proposed:
            writes.before = before | writes.before
        elif not call.parent:
            writes.dry_run = before, proposed

    def _writes_of(self, call: Call) -> _Writes:
        with self._lock:
            return self._writes.setdefault([call, *call.ancestors()][-1], _Writes())

    def _notes(self, call: Call, writes: _Writes) -> list[str]:
        listener, report = _listener(call), Report(partial(self._is_news, call))
        deadline = time.monotonic() + WAIT_SECONDS - writes.waited
        with self._lock:
            checks = self._pending.pop(listener, [])
        begun = []
        scopes = self._new_check().scopes(writes.before) if writes.before else {}
        for scope, (_, paths) in scopes.items():
            before = {path: writes.before[path] for path in paths}
            unfinished = [e for e in checks if e.scope == scope and not e.findings.done()]
            checks = [each for each in checks if each not in unfinished]
            begun.append(self._begin(scope, before, writes.baselines, unfinished))
        wait([each.findings for each in begun], deadline - time.monotonic())
        for each in *checks, *begun:
            if each.findings.done() and not call.reply.done():  # A cut call's notes go nowhere.
                report.add(each.findings, each.paths_told_of)
            elif self._is_one_shot(call):
                report.too_slow()
            else:
                self._keep(listener, each)
                if each in begun:
                    report.still_checking()
        if dry_run := writes.dry_run:
            check = self._new_check()
            findings = _in_background(lambda: check.run(*dry_run, {}))
            if wait([findings], deadline - time.monotonic()).done:
                report.add(findings, is_dry_run=True)
            else:
                check.abandon()
                report.too_slow()
        if self._lacks_old_texts(call):
            report.no_history()
        return report.lines()

    def _begin(
        self, scope: "Scope", before: Data, baselines: "Baselines", unfinished: list[_Pending]
    ) -> _Pending:
        names = []
        for earlier in reversed(unfinished):
            earlier.check.abandon()
            before, baselines = before | earlier.before, earlier.baselines
            names += earlier.paths_told_of
        check = self._new_check()
        findings = _in_background(lambda: check.run(before, {}, baselines))
        return _Pending(scope, before, baselines, check, findings, names)

    def _keep(self, listener: str, pending: _Pending) -> None:
        root = self._project.root or ""
        pending.paths_told_of = [os.path.relpath(path, root) for path in pending.before]
        with self._lock:
            self._pending.setdefault(listener, []).append(pending)
            if len(self._pending) > _MOST_LISTENERS:
                del self._pending[next(iter(self._pending))]

    def _new_check(self) -> "Check":
        from loom.services.languages.diagnostics_check import Check  # A start does not pay for it.
        from loom.services.languages.diagnostics_importers import Importers

        with self._lock:
            self._importers = self._importers or Importers(self._feed.follow(wide=True))
        return Check(self._project, self._languages.ask, self._importers)

    def _is_one_shot(self, call: Call) -> bool:
        """Whether the process ends with this call, so that nothing can be told later."""
        return not self._serving and (call.tool == Hook.name or call.client == _ONE_SHOT_CLIENT)

    def _lacks_old_texts(self, call: Call) -> bool:
        """Only the history knows what a file held before an editor's own tool wrote it."""
        if call.tool != Hook.name or self._project.settings.history.enabled:
            return False
        written = call.arguments["paths"] if call.arguments.get("kind") == "write" else []
        return any(path.endswith(self._suffixes(call)) for path in written)

    def _is_news(self, call: Call, remark: str) -> bool:
        """Whether the listener has yet to hear of this, as it now will."""
        if call.tool == Hook.name:  # With no server, each event has a new process.
            record = Conversation.of_hooks(state_folder(), _listener(call))
            word = f"unchecked-{zlib.crc32(os.fsencode(remark)):x}"
            if is_news := word not in record.told():
                record.add([word])
            return is_news
        is_news = (call.client, remark) not in self._told
        self._told.add((call.client, remark))
        return is_news


def _listener(call: Call) -> str:
    return str(call.arguments["conversation"]) if call.tool == Hook.name else call.client


def _is_shown(call: Call) -> bool:
    """Whether a model is sure to read this call's notes."""
    if call.tool == Hook.name:
        return call.arguments.get("moment") == "after"
    return not (call.parent or call.internal)


def _in_background(work: Callable[[], T]) -> "Future[T]":
    """The thread only waits for language servers, so nothing need wait for it at the end."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # A server may answer with anything.
            future.set_exception(error)

    try:
        threading.Thread(target=run, name="diagnostics", daemon=True).start()
    except RuntimeError as error:  # The system has no thread to give.
        future.set_exception(error)
    return future
