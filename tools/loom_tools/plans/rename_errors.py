"""The errors that a plan with a rename brings, found by asking before and after it is written."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

from loom_tools import ToolError
from loom_tools.lsp import Failed, ask
from loom_tools.lsp.diagnostics import Problem, problems_in, question_for
from loom_tools.plans.kinship import COMPONENTS, is_kin
from loom_tools.plans.place_lists import listed
from loom_tools.plans.stage import Stage
from loom_tools.text.wording import counted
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
        self._paths = list(self._texts)
        self._is_narrowed = len(self._paths) > _ENOUGH_FILES
        if self._is_narrowed:
            self._paths = [
                path
                for path, text in self._texts.items()
                if path in stage.writers or any(word in text for word in stage.renames.words)
            ]
        self._origins = {p: Path(stage.origins.get(str(p), p)) for p in self._paths}
        names = sorted(stage.renames.words, key=len, reverse=True)
        self._names = re.compile("|".join(map(re.escape, names)))
        self._before = self._ask([old for old in self._origins.values() if old.is_file()], {})

    def notes(self, room: int, *, is_written: bool) -> list[str]:
        stage, staged = self._stage, {}
        if not is_written:
            staged = {path: text for path, text in self._texts.items() if path in stage.writers}
            if stage.removed or not all(map(Path.is_file, staged)):
                return ["new errors are not known in a dry run that makes, moves or deletes files"]
        after = {} if self._doubt else self._ask(self._paths, staged)
        if self._doubt:
            return [f"new errors are not known, so run the project's own check: {self._doubt}"]
        new = [
            problem
            for path, problems in after.items()
            for problem in self._added(self._before.get(self._origins[path], []), problems)
        ]
        files = counted(len(after), "file")
        scope = f"the {files} that changed or hold the names" if self._is_narrowed else files
        if not new:
            return [f"{self._server} finds no new errors in {scope}"]
        places = [(problem.path, problem.line, str(problem)) for problem in new]
        heading = f"{self._server} finds {counted(len(new), 'new problem')} in {scope}:"
        return [heading, *listed(places, stage.ctx.budget, room)]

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

    def _added(self, before: list[Problem], after: list[Problem]) -> list[Problem]:
        """An old problem is still old on another line, or with the new name in its message."""

        def kind(problem: Problem) -> tuple[str, str]:
            return problem.code, self._names.sub("", problem.message)

        spare = Counter(map(kind, after)) - Counter(map(kind, before))
        unmoved = {(kind(problem), problem.line) for problem in before}
        added = []
        for problem in sorted(after, key=lambda each: (kind(each), each.line) in unmoved):
            if spare[kind(problem)]:
                spare[kind(problem)] -= 1
                added.append(problem)
        return sorted(added)
