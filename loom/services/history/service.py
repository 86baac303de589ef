"""The history service: a catch-up before and after each command, and whenever a tool asks.

A change that takes longer to record than its command waits is listed later.
"""

import os
import time
from collections.abc import Callable
from functools import partial

from loom.dispatch.call import Call
from loom.dispatch.catalog import ToolSpec
from loom.dispatch.service import Service
from loom.project.project import Project
from loom.project.settings.places import own_folders, state_folder
from loom.services.feed.service import Feed
from loom.services.history.actor import ADJUST, CatchUp, Data, HistoryActor
from loom_supervisors import ActorDied, Address, Backoff, ChildSpec
from loom_tools import Result
from loom_tools.api.requests import CATCH_UP, Handler
from loom_tools.history.commands import PROMPT, Command
from loom_tools.history.summary import summary
from loom_tools.workspace.changeset.store import Store

BEFORE_A_COMMAND = 1.5
"""The most seconds that a client's command waits for the history, as for its first baseline."""
_AFTER_WHILE_STARTING = 0.1
"""What a serving Loom adds to that, until its history has first compared the whole project."""
AFTER_A_COMMAND = 10
_SAVING_AFTER = 1.5
_RESTART_WAIT = 0.25
_STUCK = 120
_LABEL_LIMIT = 500
_LABEL_SEARCHED = 8000
"""How much of a command is searched for the name of a denied file."""


class History(Service):
    def __init__(self, project: Project, feed: Feed, serving: bool) -> None:
        self.address: Address[HistoryActor] = Address()
        self._project = project
        self._store = Store(state_folder())
        self._follower = feed.follow(wide=True)
        self._serving = serving
        self._running: dict[str, Command] = {}
        self._endings: dict[Call, Callable[[], Result]] = {}
        self._bytes_written = 0
        """The size of the file tools' records since the last catch-up."""
        self._unanswered_since: float | None = None
        """When a request first went unanswered, if the latest has."""

    @property
    def enabled(self) -> bool:
        settings = self._project.settings
        return bool(self._project.root and settings.history.enabled and not settings.mcp.read_only)

    def child_spec(self) -> ChildSpec:
        start = partial(
            HistoryActor, self._project, self._follower, self._recipe, self._running, self._serving
        )
        backoff = Backoff(first=0.05, cap=10, reset_after=2)
        return ChildSpec("history", start, shutdown=0.5, backoff=backoff, address=self.address)

    def handlers(self) -> list[Handler]:
        return [CATCH_UP.handled_by(self._catch_up_for)]

    def configure(self, tools: list[ToolSpec], warnings: list[str]) -> None:
        if actor := self.address.current:
            actor.tell(ADJUST)

    def describe(self) -> Data:
        if not (self.enabled and (root := self._project.root)):
            return {"history": {"enabled": False}}
        most = {"max_bytes": self._project.settings.history.max_size}
        return {"history": {"enabled": True, **summary(state_folder(), root), **most}}

    def troubles(self) -> list[str]:
        actor = self.address.current
        return (
            [f"The history is not recording: {actor.trouble}."] if actor and actor.trouble else []
        )

    def before_call(self, call: Call) -> list[str]:
        if call.options.command and (label := call.options.command(call.arguments)):
            self._endings[call] = self.begin(call.tool, label)
        return []

    def after_call(self, call: Call, result: Result) -> Result:
        if end := self._endings.pop(call, None):
            said = end()
            notes, facts = [*result.notes, *said.notes], {**result.facts, **said.facts}
            return result._replace(notes=notes, facts=facts)
        if self.enabled and (change := result.facts.get("change")):
            self._count_write(change)
        return result

    def begin(
        self, tool: str, label: str, *, is_job: bool = False, token: str = ""
    ) -> Callable[[], Result]:
        """Catch up before a command. Call what this returns once it has ended, for its notes."""
        if not self.enabled:
            return Result
        command = self._command(tool, label, is_job, token)
        self._running[command.token] = command
        actor = self.address.current
        # With no transport, the history's processes start only now, and no editor is kept waiting.
        is_warm = self._serving or (actor and actor.has_looked)
        deadline = time.monotonic() + (BEFORE_A_COMMAND if is_warm else AFTER_A_COMMAND)
        request = CatchUp(deadline - 0.2, deadline - 0.2, {}, not self._bytes_written)
        before = self._ask(request, deadline)
        return partial(self._end, command, before)

    def put_in_background(self, token: str) -> None:
        """Treat a command as a job from now on, so that outside edits do not wait for its end."""
        if command := self._running.get(token):
            self._running[token] = command._replace(is_job=True)

    def record(self, tool: str, label: str) -> Result:
        """Put what has changed down to a command that has ended, and that had no `begin` here."""
        if not self.enabled:
            return Result()
        return self._end(self._command(tool, label), {"looked": True})

    def catch_up(self, prompt: str | None = None) -> list[str]:
        """Record what has changed, then any checkpoint for a prompt. Returns notes.

        A serving Loom does not wait for its first baseline, and the request follows that.
        """
        if not self.enabled:
            return []
        now, actor = time.monotonic(), self.address.current
        arguments = {"checkpoint": prompt, "marked_by": PROMPT, "backlog": prompt is None}
        request = CatchUp(now + AFTER_A_COMMAND - 2, now + _SAVING_AFTER, arguments)
        seconds: float = AFTER_A_COMMAND
        if self._serving:
            seconds = BEFORE_A_COMMAND if actor and actor.has_looked else 0.005
        trouble = _why_not(self._ask(request, now + seconds))
        return [f"the history may not cover what this changes: {trouble}"] if trouble else []

    def _command(self, tool: str, label: str, is_job: bool = False, token: str = "") -> Command:
        screened = self._project.screen().label(label[:_LABEL_SEARCHED])
        masked = self._project.masker()(screened[: 2 * _LABEL_LIMIT])
        text = " ".join(masked[:_LABEL_LIMIT].split()).encode(errors="replace").decode()
        return Command(token or os.urandom(8).hex(), tool, text, is_job)

    def _end(self, command: Command, before: Data) -> Result:
        """`before` is the answer to the catch-up before it began."""
        actor, still_true = self.address.current, before.get("still_true")
        if actor and still_true and still_true(files_only=True):  # Nobody need wait for nothing.
            actor.tell(command)
            self._running.pop(command.token, None)
            return Result()
        now, trouble_before = time.monotonic(), _why_not(before)
        arguments = {"ended": command, "backlog": not self._serving}
        request = CatchUp(
            now + AFTER_A_COMMAND / 2, now + _SAVING_AFTER, arguments, not self._bytes_written
        )
        is_starting = self._serving and not (actor and actor.has_looked)
        seconds = _AFTER_WHILE_STARTING if is_starting and trouble_before else AFTER_A_COMMAND
        answer = self._ask(request, now + seconds)
        self._running.pop(command.token, None)
        effects = answer.get("effects") or {"notes": [], "change": None}
        notes, change = effects["notes"], effects["change"]
        if trouble := _why_not(answer) or trouble_before:
            notes.append(f"the history may not cover what this changed: {trouble}")
        if change:
            notes.append(f"change: {change}")
        return Result(notes=notes, facts={"change": change} if change else {})

    def _catch_up_for(self, call: Call, checkpoint: str | None, save: bool, seconds: float) -> Data:
        history = self._project.settings.history
        may = {"by_user": call.by_user, "secrets": call.by_user and history.secrets}
        if not self.enabled:
            return may | {"enabled": False}
        deadline = time.monotonic() + seconds
        save_by = deadline - 1 if save else time.monotonic() + _SAVING_AFTER
        answer = self._ask(CatchUp(deadline - 1, save_by, {"checkpoint": checkpoint}), deadline)
        answer.pop("still_true", None)
        return may | answer | {"enabled": True, "trouble": _why_not(answer)}

    def _count_write(self, change: str) -> None:
        """Have the records taken in before they add up, so that the cap holds under a flood."""
        self._bytes_written += self._store.history(str(self._project.root)).size(change)
        if self._bytes_written > self._project.settings.history.max_size // 32:
            self._ask(CatchUp(0, 0), time.monotonic() + AFTER_A_COMMAND)

    def _ask(self, request: CatchUp, deadline: float) -> Data:
        """A late request is not withdrawn: what it records is of use to the next."""
        self._bytes_written = 0
        while True:
            try:
                actor = self.address.wait(min(_RESTART_WAIT, deadline - time.monotonic()))
                answer: Data = actor.call(request).result(deadline - time.monotonic())
            except ActorDied:
                continue
            except TimeoutError:
                self._replace_if_stuck()
                return {"trouble": "it was still catching up"}
            self._unanswered_since = None
            return answer

    def _replace_if_stuck(self) -> None:
        self._unanswered_since = self._unanswered_since or time.monotonic()
        if time.monotonic() > self._unanswered_since + _STUCK and (actor := self.address.current):
            self._unanswered_since = None
            actor.kill()

    def _recipe(self) -> Data | None:
        """What the process should be running with, or None if there should be none."""
        if not self.enabled:
            return None
        history = self._project.settings.history
        return {
            "workspace": self._project.workspace_arguments(),
            "limits": [history.max_size, history.max_days, history.max_file_size, history.secrets],
            "own_folders": list(map(str, own_folders())),
            "environment": self._project.environment(),
        }


def _why_not(answer: Data) -> str | None:
    """Why a catch-up did not compare the disk with the baseline, if it did not."""
    return answer.get("trouble") or (
        None if answer["looked"] else "the project was still being listed"
    )
