"""One language's source files as a plan has staged them, and questions about them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from loom_tools import ToolError
from loom_tools.lsp import Answers, Failed, ask
from loom_tools.lsp.asking import Question
from loom_tools.lsp.edits import edits_by_file, splices_of
from loom_tools.lsp.positions import about_file, locations, to_path
from loom_tools.plans.kinship import PYTHON, is_kin, kin_of
from loom_tools.plans.server_view import Place, ServerView
from loom_tools.plans.stage import Stage
from loom_tools.text.diff import Splice
from loom_tools.workspace.changeset.record import is_file

_LONGEST_WAIT = 40.0
_TIME_TO_FINISH = 10.0
"""Seconds of the call that no question may use, so that the plan can still say why it failed."""


class StagedSources:
    """The files that are kin to `path`, at the moment when an operation starts."""

    def __init__(self, stage: Stage, path: Path, instead: str) -> None:
        self.stage = stage
        self.path = path
        self.kin = kin_of(path)
        self.server = ""
        self._instead = instead
        """What to advise when the server cannot give a whole answer."""

    @cached_property
    def texts(self) -> dict[Path, str]:
        """Those that the plan may edit. An ignored file is one only if the plan names it."""
        stage, found = self.stage, {}
        visible = set(stage.touched.names) if stage.carried else ()
        for path in sorted(each for each in stage.touched.paths if is_kin(each, self.kin)):
            stage.require_time()
            if path in stage.carried and stage.name(stage.carried[path]) not in visible:
                continue
            try:
                if is_file(stage.change.version(path)):
                    found[path] = stage.text(path)
            except ToolError as error:
                stage.renames.warn(f"{stage.name(path)} was not searched ({error.kind})")
        return found

    def view(self, texts: Mapping[Path, str] = {}) -> ServerView:
        """`texts` stand in for what is staged, here and below."""
        moves = self.stage.renames.python_moves if self.kin == PYTHON else []
        return ServerView(self.stage.ctx.workspace.root, {**self.texts, **texts}, moves)

    def ask(self, questions: Sequence[Question], view: ServerView | None = None) -> Answers:
        """The server's answers about the staged project, or a ToolError if they may be partial.

        A server cannot be told that a file on the disk is gone, so a deleted file is shown empty.
        """
        stage, view = self.stage, view or self.view()
        overlay = {path: "" for path in stage.removed if is_kin(path, self.kin) and path.is_file()}
        for staged, shown in view.paths.items():
            if staged in stage.writers or view.texts[shown] is not self.texts[staged]:
                overlay[shown] = view.texts[shown]
        seconds = min(stage.ctx.time_left() - _TIME_TO_FINISH, _LONGEST_WAIT)
        answers = ask(stage.ctx, view.paths.get(self.path, self.path), questions, overlay, seconds)
        if answers.state != "ready":
            raise ToolError(f"{answers.caveat} {self._instead}", "unavailable")
        self.server = answers.server
        return answers

    def resolve(
        self, method: str, places: Sequence[Place], texts: Mapping[Path, str] = {}
    ) -> dict[Place, set[Place]]:
        """Where `definition` or `implementation` leads from each place. Nowhere, if not known."""
        found: dict[Place, set[Place]] = {place: set() for place in places}
        if not places:
            return found
        view = self.view(texts)
        for place, result in zip(places, self._ask_at(method, places, view), strict=True):
            if isinstance(result, Failed) and method == "implementation":
                self.stage.renames.warn(
                    f"overrides may be missed: {self.server} could not list them"
                )
            for uri, span in locations(result):
                path = to_path(uri) or Path(uri)
                if path in view.texts and span["start"] != span["end"]:
                    offset = view.lines(path).offset(span["start"])
                    found[place].add(view.staged(Place(path, offset)))
                else:
                    found[place].add(Place(path, -1))
        return found

    def renames(self, places: Sequence[Place], to: str) -> list[dict[Place, Splice] | Failed]:
        """The server's edits for a rename at each place."""
        view = self.view()
        found: list[dict[Place, Splice] | Failed] = []
        for result in self._ask_at("rename", places, view, newName=to) if places else ():
            edits: dict[Place, Splice] = {}
            found.append(result if isinstance(result, Failed) else edits)
            for path, each in edits_by_file(result or None).items():
                if path not in view.texts:
                    edits[Place(path, -1)] = Splice(0, 0, "")
                    continue
                for start, end, new in splices_of(view.lines(path), each):
                    place = view.staged(Place(path, start))
                    edits[place] = Splice(place.offset, place.offset + end - start, new)
        return found

    def _ask_at(
        self, method: str, places: Iterable[Place], view: ServerView, **more: Any
    ) -> list[Any]:
        questions = [
            about_file(method, path, position=view.lines(path).position(offset), **more)
            for path, offset in map(view.shown, places)
        ]
        return self.ask(questions, view).results

    def spell(self, place: Place) -> str:
        """As `file:line`."""
        line = self.texts[place.path].count("\n", 0, place.offset) + 1
        return f"{self.stage.name(place.path)}:{line}"
