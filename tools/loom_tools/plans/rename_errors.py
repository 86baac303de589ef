"""The errors that a plan with a rename brings, found by asking before and after it is written.

For that language, this check replaces the one that follows any other write.
"""

from contextlib import suppress
from itertools import chain
from pathlib import Path

from loom_tools import ToolError
from loom_tools.lsp import Failed, ask
from loom_tools.lsp.blind_spots import BROKEN, blind_spot
from loom_tools.lsp.comparison import introduced
from loom_tools.lsp.diagnostics import Problem, problems_in, question_for
from loom_tools.plans.kinship import COMPONENTS, is_kin
from loom_tools.plans.place_lists import listed
from loom_tools.plans.stage import Stage
from loom_tools.text.wording import abridged, counted
from loom_tools.workspace.changeset.record import is_file

_ENOUGH_FILES = 300
"""In a larger project, only files that were changed or hold one of the names are checked."""
_SECONDS = 20.0
_TIME_TO_FINISH = 7.0


class ErrorCheck:
    """One language's check. Make it before the commit, and call `notes` after it."""

    def __init__(self, stage: Stage, kin: tuple[str, ...]) -> None:
        self._stage = stage
        self._doubt = self._server = ""
        self._texts: dict[Path, str] = {}
        served = tuple(extension for extension in kin if extension not in COMPONENTS)
        for path in sorted(stage.touched.paths):
            with suppress(ToolError):
                if is_kin(path, served) and is_file(stage.change.version(path)):
                    self._texts[path] = stage.text(path)
        self._affected = [
            path
            for path, text in self._texts.items()
            if path in stage.writers or any(word in text for word in stage.renames.words)
        ]
        self._is_narrowed = len(self._texts) > _ENOUGH_FILES
        self._paths = self._affected if self._is_narrowed else list(self._texts)
        origins = {Path(stage.origins.get(str(path), path)) for path in self._paths}
        self._changed = {path for path in stage.writers if is_kin(path, served)}
        self._changed |= origins.difference(self._paths)
        self._old_texts = {stage.name(path): self._on_disk(path) for path in self._changed}
        self._before = self._ask(sorted(filter(Path.is_file, origins)), {})

    def notes(self, room: int, *, is_written: bool) -> list[str]:
        stage, staged = self._stage, {}
        if not is_written:
            staged = {path: text for path, text in self._texts.items() if path in stage.writers}
            if stage.removed or not all(map(Path.is_file, staged)):
                return ["new errors are not known in a dry run that makes, moves or deletes files"]
        excluded = self._excluded()
        after = {} if self._doubt else self._ask(self._paths, staged)
        if self._doubt:
            return [f"new errors are not known, so run the project's own check: {self._doubt}"]
        new_texts = {stage.name(path): self._texts.get(path) for path in self._changed}
        was, now = ([*chain(*side.values())] for side in (self._before, after))
        new = sorted(introduced(was, now, self._old_texts, new_texts, stage.renames.symbols))
        files = counted(len(after), "file")
        scope = f"the {files} that changed or hold the names" if self._is_narrowed else files
        if excluded:
            scope += f", but its settings exclude {abridged(excluded, 3)}"
        if limit := blind_spot(self._server, map(str, self._affected)):
            scope += f" ({limit})"
        if not new:
            return [f"{self._server} finds no new errors in {scope}"]
        places = [(problem.path, problem.line, str(problem)) for problem in new]
        heading = f"{self._server} finds {counted(len(new), 'new problem')} in {scope}:"
        return [heading, *listed(places, stage.ctx.budget, room)]

    def _excluded(self) -> list[str]:
        """The files that the rename bears on, and that the server does not check."""
        if self._doubt or self._server != "ty":
            return []
        found = self._ask(self._affected, dict.fromkeys(self._affected, BROKEN))
        return [self._stage.name(path) for path, problems in found.items() if not problems]

    def _on_disk(self, path: Path) -> str | None:
        with suppress(ToolError):
            return self._stage.ctx.workspace.read_text(path)
        return None

    def _ask(self, paths: list[Path], texts: dict[Path, str]) -> dict[Path, list[Problem]]:
        if not paths:
            return {}
        stage = self._stage
        seconds = min(_SECONDS, (stage.ctx.time_left() - _TIME_TO_FINISH) / 2)
        about = next((path for path in paths if path in stage.writers), paths[0])
        answers = ask(stage.ctx, about, list(map(question_for, paths)), texts, seconds)
        self._server, self._doubt, found = answers.server, answers.caveat, {}
        for path, result in zip(paths, answers.results, strict=True):
            if isinstance(result, Failed):
                self._doubt = self._doubt or f"{stage.name(path)}: {result.reason}"
            else:
                found[path] = problems_in(stage.name(path), (result or {}).get("items", ()))
        return found
