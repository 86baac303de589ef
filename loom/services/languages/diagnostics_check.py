"""One check of a change: a server's errors now, against those with the old texts laid over.

So an error that an outside edit made is not blamed on the next write. ty checks the whole project,
less what its settings exclude, and an ignored file when it is written. A dry run that would make,
delete or rename a source file is not checked.
"""

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from loom.project.project import Project
from loom.services.languages.diagnostics_importers import Importers
from loom.services.languages.known import Language, language_of
from loom.services.languages.recipe import NO_DATABASE, root_of
from loom_tools import ToolError, Workspace
from loom_tools.lsp.asking import Answers, Failed, Question
from loom_tools.lsp.blind_spots import BROKEN, blind_spot
from loom_tools.lsp.comparison import Texts, blames_absence, introduced
from loom_tools.lsp.diagnostics import Problem, problems_in, question_for
from loom_tools.lsp.positions import to_path, to_uri
from loom_tools.text.encoding import printable

Ask = Callable[[str, list[Question], Mapping[Any, str] | None, float], Answers]
Scope = tuple[str, Path]
"""What one server covers: a language's name and a root."""
Baselines = dict[Scope, list[Problem]]

MOST_IMPORTERS = 60
_MOST_OTHER_ROOTS = 3
_IMPORT_ACROSS_ROOTS = ("python", "typescript")
"""The languages whose servers are light enough to start for a package that may use a change."""
_SECONDS = 90
"""How long a check may take in the background."""
_INDEXING_SECONDS = 45
"""How long the first question may take. It waits for the server to start and index."""
_HALF_INDEXED_SECONDS = 10
"""How long each later one may take if that was not enough, since each waits for the index again."""
_MAY_MISS = "new errors may be missed, now and in later changes"


@dataclass
class Findings:
    errors: list[Problem] = field(default_factory=list)
    """The new ones. Those in the changed files come first."""
    doubts: list[str] = field(default_factory=list)
    """Why there may be others."""
    lasting: list[str] = field(default_factory=list)
    """The doubts that hold for later changes too, until the user acts. Each is told once."""


class _Change(NamedTuple):
    old: Texts
    new: Texts
    is_dry_run: bool


class _Unanswered(Exception):
    """The text says why a server gave nothing to compare."""


class Check:
    """It is used once, by one thread. Paths are absolute and real."""

    def __init__(self, project: Project, ask: Ask, importers: Importers) -> None:
        self._settings = project.settings
        self._workspace = Workspace(**project.workspace_arguments() or {})
        self._ask_server = ask
        self._importers = importers
        self._deadline = time.monotonic() + _SECONDS
        self._longest_ask: float = _INDEXING_SECONDS
        self._findings = Findings()

    def abandon(self) -> None:
        """Have it ask no more questions. Any thread may call this."""
        self._deadline = 0

    def baselines(self, paths: Iterable[str]) -> Baselines:
        """The present errors, from those of these files' servers that check a whole project."""
        found = {}
        for scope, (_, [path, *_]) in self.scopes(paths).items():
            with suppress(_Unanswered):
                if _checks_all(self._ask(path, [])):
                    found[scope] = self._errors(path, [], {}, whole=True)
        return {} if self._findings.doubts else found

    def run(self, before: Texts, proposed: Texts, baselines: Baselines) -> Findings:
        """`proposed` has a dry run's new texts. Otherwise they are on the disk."""
        for scope, (language, paths) in self.scopes(before).items():
            old = {path: before[path] for path in paths}
            try:
                self._check(language, scope[1], old, proposed, baselines.get(scope))
            except _Unanswered as why:
                self._doubt(f"not checked for new errors: {why}")
        return self._findings

    def _check(
        self,
        language: Language,
        root: Path,
        old: Texts,
        proposed: Texts,
        baseline: list[Problem] | None,
    ) -> None:
        first = next(iter(old))
        if not (greeting := self._greet(language, first)):
            return
        new = {path: proposed[path] if proposed else self._read(path) for path in old}
        if proposed and None in (*old.values(), *new.values()):
            raise _Unanswered("a dry run cannot show a server that files come or go")
        if limit := blind_spot(greeting.server, old):
            self._findings.lasting.append(f"{_MAY_MISS}: {limit}")
        if greeting.server == "ty":
            self._note_excluded(_present(new))
        change = _Change(old, new, bool(proposed))
        whole = _checks_all(greeting)
        users = [] if whole else self._nearest(self._users(old, root, language))
        self._compare(change, first, users, whole, baseline)
        if language.name in _IMPORT_ACROSS_ROOTS and root != self._workspace.root:
            self._check_other_roots(change, language, root)

    def _check_other_roots(self, change: _Change, language: Language, root: Path) -> None:
        """A sibling package has a server of its own, which alone knows its settings."""
        scopes = self.scopes(self._users(change.old, self._workspace.root, language))
        others = [users for (_, other), (_, users) in scopes.items() if other != root]
        if others[_MOST_OTHER_ROOTS:]:
            self._doubt(
                f"only {_MOST_OTHER_ROOTS} of {len(others):,} other packages that may use the "
                "change were checked for new errors"
            )
        for users in others[:_MOST_OTHER_ROOTS]:
            try:
                if self._greet(language, users[0]):
                    self._compare(change, users[0], self._nearest(users), False, None)
            except _Unanswered as why:
                self._doubt(f"another package was not checked for new errors: {why}")

    def _greet(self, language: Language, path: str) -> Answers | None:
        """Wait for the server of this file. None if it cannot run until the user acts."""
        self._longest_ask = _INDEXING_SECONDS
        greeting = self._ask(path, [])
        if greeting.state in ("missing", "untrusted"):
            said = f"changes in {language.name} are not checked for errors: {greeting.caveat}"
            self._findings.lasting.append(said)
            return None
        if greeting.state not in ("ready", "indexing"):
            raise _Unanswered(greeting.caveat)
        self._longest_ask = _SECONDS if greeting.state == "ready" else _HALF_INDEXED_SECONDS
        return greeting

    def _compare(
        self,
        change: _Change,
        first: str,
        users: list[str],
        whole: bool,
        baseline: list[Problem] | None,
    ) -> None:
        """Ask the server of the file `first`. It judges the changed files only if it is theirs."""
        old, new, is_dry_run = change
        had, has = (_present(texts) if first in old else [] for texts in (old, new))
        overlay = {path: new[path] or "" for path in old} if is_dry_run else {}
        after = self._errors(first, [*has, *users], overlay, whole)
        if not after:
            return
        gone = [path for path in old if new[path] is None]
        unseen: list[Problem] = []
        if baseline is None:
            overlay = {path: text or "" for path, text in old.items()}
            baseline = self._errors(first, [*had, *users], overlay, whole)
            # ty does not import a text that has no file behind it.
            unseen = [each for each in baseline if blames_absence(each, gone)]
            baseline = [each for each in baseline if not blames_absence(each, gone)]
        changed = self._by_name(new)
        errors = introduced(baseline, after, self._by_name(old), changed)
        self._findings.errors += sorted(errors, key=lambda each: (each.path not in changed, each))
        if unseen and not all(blames_absence(each, gone) for each in errors):
            self._doubt("some may be old: the server did not see the removed files in place")

    def _note_excluded(self, files: list[str]) -> None:
        if not files:
            return
        answers = self._ask(files[0], list(map(question_for, files)), dict.fromkeys(files, BROKEN))
        for file, result in zip(files, answers.results, strict=True):
            if result and not result["items"]:
                name = self._workspace.relative(Path(file))
                said = f"changes in {name} are not checked for errors: ty's settings exclude it"
                self._findings.lasting.append(printable(said))

    def _errors(
        self, path: str, files: list[str], texts: Mapping[str, str], whole: bool
    ) -> list[Problem]:
        """The errors in these files, and if `whole` in all others, by the server for `path`."""
        # ty holds its answer until it has news, and an ID that it never gave is always news.
        unknown = {"previousResultIds": [{"uri": to_uri(path), "value": "0"}]}
        questions = [("workspace/diagnostic", unknown)] if whole else []
        answers = self._ask(path, [*questions, *map(question_for, files)], texts)
        results = list(answers.results)
        for result in results:
            if isinstance(result, Failed):
                raise _Unanswered(answers.caveat or f"{answers.server} said: {result.reason}")
        reports = results.pop(0)["items"] if whole else []
        items = {str(to_path(each["uri"])): each["items"] for each in reports}
        items |= {file: result["items"] for file, result in zip(files, results, strict=True)}
        if NO_DATABASE in answers.caveat:
            self._findings.lasting.append(f"{_MAY_MISS}: {answers.caveat}")
        elif answers.caveat:
            self._doubt(f"new errors may be missed: {answers.caveat}")
        errors = []
        for file, diagnostics in items.items():
            if found := [each for each in problems_in("", diagnostics) if each.severity == "error"]:
                with suppress(ToolError):  # It is denied, or outside the project.
                    name = self._workspace.relative(self._workspace.resolve(file))
                    errors += [each._replace(path=name) for each in found]
        return errors

    def _ask(
        self, path: str, questions: list[Question], texts: Mapping[str, str] | None = None
    ) -> Answers:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise _Unanswered(f"the language server needed over {_SECONDS} s")
        return self._ask_server(path, questions, texts, min(seconds, self._longest_ask))

    def _users(self, changed: Collection[str], root: Path, language: Language) -> list[str]:
        users = self._importers.of(self._workspace, changed, root, language.extensions)
        if users is None:
            self._doubt("other files were not checked for new errors: they could not be listed")
        return users or []

    def _nearest(self, users: list[str]) -> list[str]:
        if len(users) > MOST_IMPORTERS:
            self._doubt(
                f"only the nearest {MOST_IMPORTERS} of {len(users):,} files that may use the "
                "change were checked for new errors"
            )
        return users[:MOST_IMPORTERS]

    def scopes(self, paths: Iterable[str]) -> dict[Scope, tuple[Language, list[str]]]:
        """The paths, by the server that covers them."""
        scopes: dict[Scope, tuple[Language, list[str]]] = {}
        for path in paths:
            if language := language_of(path, self._settings):
                scope = language.name, root_of(Path(path), language, self._workspace.root)
                scopes.setdefault(scope, (language, []))[1].append(path)
        return scopes

    def _read(self, path: str) -> str | None:
        try:
            return printable(self._workspace.read_text(path)) if os.path.isfile(path) else None
        except ToolError as error:
            raise _Unanswered(error.message) from error

    def _by_name(self, texts: Texts) -> Texts:
        return {self._workspace.relative(Path(path)): text for path, text in texts.items()}

    def _doubt(self, text: str) -> None:
        if text not in self._findings.doubts:
            self._findings.doubts.append(text)


def _checks_all(answers: Answers) -> bool:
    provider = answers.capabilities.get("diagnosticProvider")
    return isinstance(provider, dict) and bool(provider.get("workspaceDiagnostics"))


def _present(texts: Texts) -> list[str]:
    return [path for path, text in texts.items() if text is not None]
