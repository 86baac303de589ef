"""The activity service: it hears of each call, job and editor's event, and queues a row for it."""

import hashlib
import itertools
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from loom.dispatch.call import Call
from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.outcomes import outcome
from loom.dispatch.service import FOR_EVER, Service
from loom.project.masking import Mask
from loom.project.project import Project
from loom.services.activity.calls import Answered, Asked, entry_of, in_project
from loom.services.activity.entry import MARGIN, OUTPUT_LIMIT, Entry, Kind, State, TurnEnded
from loom.services.activity.recorder import Recorder, Writer
from loom_supervisors import ChildSpec
from loom_tools import Result
from loom_tools.commands.screen import plain

_HELD = OUTPUT_LIMIT + MARGIN
_EDITORS_SECONDS = 900
"""How long an editor's own tool is taken to be running, with no word of its end."""


class Activity(Service):
    """Its methods run on the path of a call, so they only take what a row will need."""

    def __init__(self, project: Project, dispatcher: Dispatcher, built_in: bool) -> None:
        self._project = project
        self._dispatcher = dispatcher
        self._built_in = built_in
        self._recorder = Recorder(project)
        self._prefix = os.urandom(4).hex()
        self._numbers = itertools.count()
        self._keys: WeakKeyDictionary[Call, str] = WeakKeyDictionary()

    def child_spec(self) -> ChildSpec:
        start = partial(Writer, self._recorder, partial(self._is_on, self._built_in))
        address = self._recorder.address
        return ChildSpec("activity", start, shutdown=1, backoff=FOR_EVER, address=address)

    def troubles(self) -> list[str]:
        trouble = self._recorder.trouble
        return [f"The activity is not being recorded: {trouble}."] if trouble else []

    def close(self) -> None:
        self._recorder.flush(is_last=True)

    def begin_call(self, call: Call) -> Callable[[Future[Result]], None] | None:
        """Returns what to call with its reply. The user's own previews are not activity."""
        if call.internal or not self._is_on(self._built_in or call.by_user):
            return None
        given = call.arguments if isinstance(call.arguments, dict) else {}
        if call.by_user and (given.get("dry_run") or given.get("action") == "list"):
            return None
        arguments = {k: v[:_HELD] if type(v) is str else v for k, v in given.items()}
        self._keys[call] = key = self._new_key()
        route = self._dispatcher.routes.get(call.tool)
        asked = Asked(
            key,
            self._keys.get(call.parent, "") if call.parent else "",
            time.time(),
            call.tool.removeprefix("loom_") if call.by_user else call.tool,
            route.spec if route else None,
            f"{call.client} ({call.caller.name})" if call.caller else call.client,
            arguments,
        )
        self._recorder.add(key, partial(self._describe, asked, None), is_end=False)
        return partial(self._end_call, call, asked)

    def begin_job(self, call: Call, id: str, command: str) -> Callable[[str, str, Result], None]:
        """Returns what to call with how it ended, the end of its output, and its effects."""
        if not self._is_on(self._built_in):
            return lambda ending, output, effects: None
        cwd = call.arguments.get("cwd", ".")
        job = Entry(self._new_key(), "job", time.time(), f"job {id}", command[:_HELD], call.client)
        job = job._replace(
            server=self._server(),
            parent=self._keys.get(call, ""),
            folder="" if cwd == "." else in_project(cwd, str(self._project.root)),
            place=call.place or "",
        )
        self._recorder.add(job.key, lambda _: job, is_end=False)
        return partial(self._end_job, job)

    def note_prompt(self, client: str, conversation: str, prompt: str) -> None:
        now = time.time()
        entry = Entry(self._new_key(), "prompt", now, "", prompt.strip()[:_HELD], client)
        self.note_turn_ended(conversation)
        self._add_from_editor(entry._replace(server=self._hook_server(), state="ok", ended=now))

    def note_turn_ended(self, conversation: str) -> None:
        self._add_from_editor(TurnEnded(f"{conversation} "))

    def note_editors_tool(
        self,
        client: str,
        conversation: str,
        call: str,
        *,
        tool: str,
        is_command: bool,
        subject: str,
        paths: Sequence[str],
        folder: str,
        state: State,
        reason: str,
        output: str,
        change: str,
    ) -> None:
        """Its start or its end, which `conversation` and `call` pair even between processes."""
        now, digest = time.time(), hashlib.sha256(call.encode(errors="replace")).hexdigest()
        kind: Kind = "command" if is_command else "call"
        entry = Entry(f"{conversation} {digest[:16]}", kind, now, tool, subject[:_HELD], client)
        entry = entry._replace(
            server=self._hook_server(),
            paths=paths[:50],
            folder=folder,
            expires=now + _EDITORS_SECONDS,
            state=state,
            ended=None if state == "running" else now,
            reason=reason[:_HELD],
            output=plain(output[-_HELD:])[0],
            change=change,
        )
        self._add_from_editor(entry)

    def _add_from_editor(self, entry: Entry | TurnEnded) -> None:
        if self._is_on(True):
            self._recorder.add(object(), lambda _: entry)

    def _is_on(self, by_default: bool) -> bool:
        enabled = self._project.settings.activity.enabled
        return bool(self._project.root) and (by_default if enabled is None else enabled)

    def _new_key(self) -> str:
        return f"{self._prefix}{next(self._numbers):06x}"

    def _server(self) -> str:
        return os.path.basename(self._project.scratch.path)

    def _hook_server(self) -> str:
        """A process that answers one event of an editor is no server, and its rows outlive it."""
        return self._server() if self._built_in else ""

    def _end_call(self, call: Call, asked: Asked, reply: Future[Result]) -> None:
        facts: Any = {}
        error, first_line, rest = "cancelled", "", ""
        if not reply.cancelled():
            result = outcome(reply)
            error, rest, facts = result.error or "", result.text, result.facts
            if error:
                first_line, _, rest = rest.partition("\n")
        if not (asked.spec and asked.spec.options.command):
            rest = ""
        told = error, first_line[:_HELD], rest[-_HELD:], facts, call.place or ""
        self._recorder.add(asked.key, partial(self._describe, asked, Answered(time.time(), *told)))

    def _describe(self, asked: Asked, answered: Answered | None, mask: Mask) -> Entry:
        entry = entry_of(asked, answered, str(self._project.root), mask)
        return entry._replace(server=self._server())

    def _end_job(self, job: Entry, ending: str, output: str, effects: Result) -> None:
        state: State = "ok" if ending == "exit code 0" else "failed"
        if ending.startswith("stopped"):
            state = "stopped"
        change, now = effects.facts.get("change") or "", time.time()
        ended = job._replace(state=state, ended=now, reason=ending, change=change)
        self._recorder.add(job.key, lambda _: ended._replace(output=plain(output)[0]))
