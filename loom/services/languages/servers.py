"""A project's language servers: routing an inquiry to one, and saying how far to trust it.

Repeated faults delay a server's restart, by up to 30 s.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from loom.project.project import Project
from loom.services.feed.follower import Follower
from loom.services.feed.service import Feed
from loom.services.languages.actor import Inquiry, LanguageServer
from loom.services.languages.known import Language, language_of, languages
from loom.services.languages.programs import Unavailable
from loom.services.languages.recipe import recipe, root_of
from loom_supervisors import (
    ActorDied,
    Address,
    Backoff,
    ChildSpec,
    DynamicSupervisor,
    Exit,
    StartError,
)
from loom_tools import ToolError, Workspace
from loom_tools.api.context import NO_PROJECT
from loom_tools.api.requests import Data
from loom_tools.lsp.asking import Answers, Question

MOST_SERVERS = 8
_BACKOFF = Backoff(first=0.05, cap=30, reset_after=10)
_RESTART_WAIT = 1.0
"""Seconds to wait for a restart. A server that keeps failing must not hold up every call."""
_REPLY_SECONDS = 0.1
"""How long before the asker's deadline the process gives up, so that what it has still arrives."""
_OVERDUE = 10
"""Seconds past its deadline after which a process that has not replied is replaced."""
_CAVEATS = {
    "ready": "",
    "indexing": "{server}'s answer may be incomplete: {why}.",
    "starting": "{server} is still starting, so it has not answered. Ask again soon.",
    "failed": "{server} gave no answer: {why}. It is started again when next needed.",
}


@dataclass
class _Seat:
    """What outlasts the actors of one language and root."""

    language: Language
    follower: Follower
    address: Address[LanguageServer] = field(default_factory=Address)
    fault: str = "it could not be started"
    """Why the last one ended, which is the answer until the next may start."""

    def new_actor(self, project: Project) -> LanguageServer:
        actor = LanguageServer(project, self.follower)
        actor.monitor(partial(self.note_end, actor))
        return actor

    def note_end(self, actor: LanguageServer, exit: Exit) -> None:
        self.fault = actor.fault or str(exit.error or "it was stopped")


class Servers:
    """Any thread may use it."""

    def __init__(
        self, project: Project, feed: Feed, supervisor: Address[DynamicSupervisor]
    ) -> None:
        self._project = project
        self._feed = feed
        self._supervisor = supervisor
        self._seats: dict[tuple[str, Path], _Seat] = {}

    def ask(
        self, path: str, questions: list[Question], texts: Mapping[Any, str], deadline: float
    ) -> Answers:
        unanswered = partial(Answers.unanswered, count=len(questions))
        if not (language := language_of(path, self._project.settings)):
            kind = f"{Path(path).suffix} files" if Path(path).suffix else Path(path).name
            return unanswered("", "none", f"No language server is set for {kind}.")
        server = language.server
        if not (arguments := self._project.workspace_arguments()):
            return unanswered(server, "failed", NO_PROJECT)
        try:
            workspace = Workspace(**arguments)
            root = root_of(workspace.resolve(path), language, workspace.root)
            overlay = {str(workspace.resolve(name)): text for name, text in texts.items()}
            made_from = recipe(self._project, language, root)
        except Unavailable as error:
            return unanswered(server, error.state, str(error))
        except (ToolError, OSError) as error:
            return unanswered(server, "failed", f"{server} was not asked: {error}")
        inquiry = Inquiry(made_from, questions, overlay, deadline - _REPLY_SECONDS)
        answer = self._inquire(language, root, inquiry, deadline)
        state = answer["state"]
        caveat = _CAVEATS[state].format(server=server, why=answer.get("why", "").rstrip("."))
        if "results" not in answer:
            return unanswered(server, state, caveat)
        answer.pop("why")
        return Answers.from_json({**answer, "server": server, "caveat": caveat})

    def retire_outdated(self) -> None:
        """End the servers that the settings no longer call for, or allow."""
        in_force = languages(self._project.settings)
        for (_, root), seat in self._seats.copy().items():
            if actor := seat.address.current:
                with suppress(Unavailable, OSError):
                    if seat.language in in_force and recipe(self._project, seat.language, root):
                        continue
                actor.finish()

    def _inquire(self, language: Language, root: Path, inquiry: Inquiry, deadline: float) -> Data:
        """A question changes nothing, so one that meets a dead server is put to the next."""
        if not (seat := self._seats.get((language.name, root))):
            seat = _Seat(language, self._feed.follow(wide=True))
            seat = self._seats.setdefault((language.name, root), seat)
        seat.language = language
        for _ in range(2):
            try:
                actor = self._actor(seat, root, deadline)
            except (TimeoutError, ActorDied, StartError):
                break
            try:
                return dict(actor.ask(inquiry, max(0, deadline - time.monotonic())))
            except ActorDied as died:
                seat.note_end(actor, died.exit)
            except TimeoutError:
                if _replace_if_stuck(actor):
                    return {"state": "failed", "why": actor.fault}
                state = "starting" if actor.state in ("idle", "starting") else "indexing"
                return {"state": state, "why": "it was busy, and did not answer in time"}
        return {"state": "failed", "why": seat.fault}

    def _actor(self, seat: _Seat, root: Path, deadline: float) -> LanguageServer:
        if (actor := seat.address.current) and not _replace_if_stuck(actor):
            return actor
        assert self._project.root
        self._make_room()
        place = root.relative_to(self._project.root)
        spec = ChildSpec(
            f"{seat.language.name} in {place}" if place.name else seat.language.name,
            partial(seat.new_actor, self._project),
            restart="transient",
            shutdown=0.5,
            backoff=_BACKOFF,
            address=seat.address,
        )
        with suppress(ValueError):  # It has that child, which is about to restart.
            self._supervisor.wait(_RESTART_WAIT).start_child(spec)
        return seat.address.wait(min(_RESTART_WAIT, deadline - time.monotonic()))

    def _make_room(self) -> None:
        actors = [actor for seat in self._seats.copy().values() if (actor := seat.address.current)]
        if len(actors) >= MOST_SERVERS:
            min(actors, key=lambda actor: actor.last_asked).finish()


def _replace_if_stuck(actor: LanguageServer) -> bool:
    """The process watches its language server. This watches that process."""
    due, pid = actor.answer_due, actor.describe()["pid"]
    if pid is None:
        return False
    is_overdue = due is not None and time.monotonic() > due + _OVERDUE
    with suppress(psutil.Error):
        if is_overdue or psutil.Process(pid).status() == "stopped":
            actor.fault = "its process stopped answering"
            actor.kill()
            return True
    return False
