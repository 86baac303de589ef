"""The hooks service: it puts each event to the router, and keeps the history in step with it.

The project is the one that holds the event's `cwd`. It is read-only if its settings or
`LOOM_READ_ONLY` say so, or if this editor's server has `--read-only`. The history catches up before
a command or write, and records it afterwards under the tool's name, failed or not. A search is
refused only if its path or glob is aimed at a denied file. No event can make Loom give out a file's
content.
"""

import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from loom.dispatch.call import Call
from loom.dispatch.catalog import ToolSpec, describe_all
from loom.dispatch.service import FOR_EVER, Service
from loom.project.project import Project
from loom.project.settings.layers import is_on
from loom.project.settings.places import root_around
from loom.services.hooks import editor, reporting, unfinished
from loom.services.hooks.clients import Received
from loom.services.hooks.event import Answer, Event
from loom.services.hooks.unfinished import Begun, Recording, Reviewer, Unfinished
from loom_supervisors import Address, ChildSpec
from loom_tools import Result
from loom_tools.api.requests import Handler
from loom_tools.hooks.guards import REFUSALS
from loom_tools.hooks.tool import IS_OWN_SERVER, RECORD, Hook
from loom_tools.system.atomic_write import save

_PROMPT_LIMIT = 60


class Sender(NamedTuple):
    """The process of `loom hook`."""

    pid: int
    read_only: bool = False
    """Whether its environment says so."""


@dataclass(eq=False, kw_only=True)
class _HookCall(Call):
    event: Event
    sender: Sender
    change: str = ""
    """What the history has put down to the editor's call."""


class Hooks(Service):
    def __init__(
        self,
        project: Project,
        perform: Callable[[Call], Result],
        history: Recording,
        activity: reporting.Activity,
        listening: bool,
    ) -> None:
        """`listening` says whether other processes send it events. If not, it is given just one."""
        self._listening = listening
        self._project = project
        self._perform = perform
        self._history = history
        self._activity = activity
        self._unfinished = Unfinished(history)
        self._reviewer: Address[Reviewer] = Address()
        self._tools = describe_all([], [Hook]) if listening else []

    def child_spec(self) -> ChildSpec | None:
        if not self._listening:
            return None
        start = partial(Reviewer, self._unfinished)
        return ChildSpec("hooks", start, shutdown=0.5, backoff=FOR_EVER, address=self._reviewer)

    def handlers(self) -> list[Handler]:
        return [RECORD.handled_by(self._record), IS_OWN_SERVER.handled_by(self._is_own_server)]

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        project = self._project
        if self._listening and project.root:
            tools += self._tools
            with suppress(OSError):  # Hooks then work in their own processes.
                if project.settings.mcp.read_only:
                    save(Path(project.scratch.path, editor.READ_ONLY_FILE))
                save(Path(project.scratch.path, editor.ROOT_FILE), os.fsencode(project.root))

    def receive(self, message: bytes) -> bytes | None:
        """The output for what `loom hook` sent, or None if that is not for this server."""
        try:
            client, pid, read_only, raw = message.split(b"\0", 3)
            sender = Sender(int(pid), is_on(read_only.decode()))
            received = Received(client.decode(), raw)
            if not (event := received.event):
                return b""
            cwd, project = Path(os.path.realpath(event.cwd)), self._project
        except ValueError:
            return b""
        if not self._listening or root_around(cwd, project.root) != project.root:
            return None
        # Another editor's `--read-only` must neither refuse this one's writes nor stop its history.
        if project.settings.mcp.read_only and not editor.is_own_server(
            sender.pid, project.scratch.path
        ):
            return None
        return received.output(self.answer(received.client, event, sender))

    def answer(self, client: str, event: Event, sender: Sender) -> Answer:
        root, use = self._project.root or Path(), event.use
        key = f"{client} {root} {event.conversation}".encode(errors="replace")
        conversation = hashlib.sha256(key).hexdigest()[:32]
        arguments: dict[str, object] = {
            "moment": event.moment,
            "conversation": conversation,
            "read_only": sender.read_only,
        }
        if use:
            paths, globs = event.absolute(use.paths), event.absolute(use.globs)
            arguments |= {"kind": use.kind, "paths": paths, "globs": globs}
            if (event.moment, use.kind) == ("before", "write") and not sender.read_only:
                arguments["read_only"] = editor.has_read_only_server(sender.pid, root)
        call = _HookCall(Hook.name, arguments, client, internal=True, event=event, sender=sender)
        if event.moment == "prompt":  # First, because its checkpoint is known by following it.
            self._activity.note_prompt(client, conversation, event.prompt)
        result = self._perform(call)
        is_refused = event.moment == "before" and result.error in REFUSALS
        refusal = result.text if is_refused else ""
        reporting.report(
            self._activity, client, conversation, event, str(root), refusal, call.change
        )
        if is_refused:
            return Answer(refusal=f"Loom refused this. {result.text}")
        if event.moment == "stop":  # Anything said now would have the model go on.
            return Answer()
        if result.error:  # A fault of Loom's own. The router has recorded it.
            result = Result(notes=result.notes)
        return Answer(context=result.render())

    def _is_own_server(self, call: Call, scratch: str) -> bool:
        return isinstance(call, _HookCall) and editor.is_own_server(call.sender.pid, scratch)

    def _record(self, call: Call) -> Result:
        if not isinstance(call, _HookCall):
            return Result()
        event, history = call.event, self._history
        label = event.label(str(self._project.root))
        name = event.call or f"{event.tool} {label}"
        if event.moment == "after":
            ended = self._unfinished.finish(event.conversation, name)
            ended = ended or history.record(event.tool, label)
            call.change = ended.facts.get("change", "")
            return ended
        if event.moment == "before" and self._listening:
            self._begin(event, name, label)
        elif event.moment == "before":
            return Result(notes=history.catch_up())
        else:
            self._unfinished.abandon_all(event.conversation)
            if event.moment == "prompt":
                history.catch_up(_first_words(self._project.masker()(event.prompt.lstrip()[:2000])))
        return Result()

    def _begin(self, event: Event, name: str, label: str) -> None:
        token, is_command = os.urandom(8).hex(), event.use and event.use.kind == "command"
        give_up_at = time.monotonic() + (unfinished.LONGEST_SECONDS if is_command else 0)
        self._unfinished.doubt_all(event.conversation)
        end = self._history.begin(event.tool, label, token=token)
        self._unfinished.add(Begun(token, event.conversation, name, end, give_up_at))
        if reviewer := self._reviewer.current:
            reviewer.send_after(unfinished.FOREGROUND_SECONDS, token)


def _first_words(prompt: str) -> str:
    start = "".join(each if each.isprintable() else " " for each in prompt[:1000])
    words = " ".join(start.split())
    if len(words) <= _PROMPT_LIMIT:
        return words
    return f"{words[: _PROMPT_LIMIT + 1].rpartition(' ')[0] or words[:_PROMPT_LIMIT]}…"
