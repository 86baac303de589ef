"""One call's questions for language servers, and how far their answers can be trusted.

A place in a denied file, or outside a sub-agent's scope, is never named. Within a scope, `type` and
`problems` answer by syntax, since types may tell of other files.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from loom_tools import Context, ToolError
from loom_tools.code.places import Document, Elsewhere, Place, Target
from loom_tools.finding.page import one_line
from loom_tools.lsp.asking import Failed, Question, ask
from loom_tools.lsp.positions import about_file, locations, to_path
from loom_tools.text.encoding import printable

SYNTACTIC = "syntactic: it matches names, not types, so it joins namesakes and misses aliases"

_SECONDS = 20.0
_SECONDS_WHILE_INDEXING = 1.5
"""A server that has been waited for once is not waited for again."""
_LONGEST_REASON = 300
_ATTRIBUTE = re.compile(r"\w+\.(\w+)")
"""A server may point to all of `self.size` as the definition of `size`."""
_BUNDLED = re.compile(r"/(typeshed)/(?:\w+/)?(stdlib/.*)|/(typescript)[^/]*/lib/(lib\..*\.d\.ts)$")
"""The descriptions of a standard library that come with a server."""


class Inquiry:
    """Its questions share one deadline. Every place in an answer passes the workspace's rules."""

    def __init__(self, ctx: Context, seconds: float = _SECONDS) -> None:
        self.ctx = ctx
        self.servers: dict[str, None] = {}
        """The names of those that have answered."""
        self.doubts: dict[str, None] = {}
        """Sentences on why an answer is missing, or may be partial."""
        self._seconds = seconds
        self._deadline: float | None = None
        self._indexing = False
        self._unavailable: dict[str, Failed] = {}
        self._documents: dict[str, Document] = {}

    def ask(
        self, file: str, questions: Sequence[Question], texts: Mapping[str, str] | None = None
    ) -> list[Any]:
        """Each question's result, or a `Failed`, from the server for that file."""
        if (suffix := Path(file).suffix) in self._unavailable:
            return [self._unavailable[suffix]] * len(questions)
        self._deadline = self._deadline or time.monotonic() + self._seconds
        if (seconds := min(self._deadline - time.monotonic(), self.ctx.time_left())) <= 0:
            self.doubts["Time ran out for questions; narrow path, or ask again."] = None
            return [Failed("time ran out")] * len(questions)
        seconds = min(seconds, _SECONDS_WHILE_INDEXING) if self._indexing else seconds
        answers = ask(self.ctx, self.ctx.workspace.root / file, questions, texts, seconds)
        self._indexing |= answers.state == "indexing"
        if answers.state not in ("ready", "indexing"):
            self._unavailable[suffix] = Failed(answers.caveat)
        if answers.caveat and questions:
            self.doubts[answers.caveat] = None
        for result in answers.results:
            if not isinstance(result, Failed):
                self.servers[answers.server] = None
            elif not answers.caveat and not self.doubts:
                reason = " ".join(result.reason.split())[:_LONGEST_REASON].rstrip(".")
                self.doubts[f"{answers.server} could not answer: {reason}."] = None
        return answers.results

    def about(self, places: Sequence[Place], method: str, **more: object) -> list[Any]:
        """The result of `textDocument/METHOD` at each place."""
        results: dict[Place, Any] = {}
        for batch in by_server({place.file for place in places}):
            asked = [place for place in places if place.file in batch]
            questions = [self._question(place, method, more) for place in asked]
            results |= dict(zip(asked, self.ask(batch[0], questions), strict=True))
        return [results[place] for place in places]

    def targets(
        self, places: Sequence[Place], method: str, **more: object
    ) -> list[list[Target] | None]:
        """Where the server points from each place. None means that it gave no answer."""
        self.know(places)
        return [
            None if isinstance(result, Failed) else [self._target(*at) for at in locations(result)]
            for result in self.about(places, method, **more)
        ]

    def all_targets(
        self, places: Sequence[Place], method: str, **more: object
    ) -> list[Target] | None:
        """`targets`, joined. None means that it gave no answer at any of the places."""
        answered = [each for each in self.targets(places, method, **more) if each is not None]
        return list(dict.fromkeys(t for each in answered for t in each)) if answered else None

    def know(self, places: Iterable[Place]) -> None:
        """Spare reading and parsing these places' files again."""
        self._documents |= {place.file: place.document for place in places}

    def note_resolved(self) -> None:
        self.ctx.note(self._with_doubts(f"resolved by {', '.join(self.servers)}"))

    def note_syntactic(self, why: str = "", how: str = SYNTACTIC) -> None:
        self.ctx.note(self._with_doubts(how, why))

    def _with_doubts(self, opening: str, *more: str) -> str:
        said = " ".join(filter(None, [*more, *self.doubts]))
        return f"{opening}. {said}" if said else opening

    def _question(self, place: Place, method: str, more: dict[str, object]) -> Question:
        position = place.document.positions.position(place.start)
        return about_file(method, self.ctx.workspace.root / place.file, position=position, **more)

    def _target(self, uri: str, span: dict[str, Any]) -> Target:
        workspace, line = self.ctx.workspace, span["start"]["line"] + 1
        key = f"{uri}:{line}"
        if not (path := to_path(uri)):
            return Elsewhere(key, printable(f"{uri[:200]}:{line} (inside the language server)"))
        try:
            if os.path.isabs(file := workspace.relative(workspace.resolve(path))):
                return Elsewhere(key, self._outside(path, line))
            if not (document := self._documents.get(file)):
                document = self._documents[file] = Document(file, workspace.read_text(file))
        except ToolError as error:
            if error.kind == "outside_project":
                return Elsewhere(key, self._outside(path, line))
            shown = f"{one_line(workspace.relative(path))}:{line} (it cannot be read)"
            return Elsewhere(key, "" if error.kind == "denied" else shown)
        start, end = (document.positions.offset(span[side]) for side in ("start", "end"))
        if attribute := _ATTRIBUTE.fullmatch(document.text, start, end):
            start = attribute.start(1)
        return Place(file, start, end, document)

    def _outside(self, path: Path, line: int) -> str:
        names = (str(path), os.path.realpath(path))
        if is_scoped(self.ctx) or any(self.ctx.workspace.denies(name[1:]) for name in names):
            return ""
        if bundled := _BUNDLED.search(str(path)):
            owner, name = filter(None, bundled.groups())
            return f"{name}:{line} (the standard library, in {owner})"
        return printable(f"{one_line(str(path))}:{line} (outside the project)")


def is_scoped(ctx: Context) -> bool:
    return ctx.workspace.resolve(".") != ctx.workspace.root


def by_server(files: Iterable[str]) -> list[list[str]]:
    """The files, in groups that are sure to have one server: those of one folder and suffix."""
    groups = defaultdict(list)
    for file in sorted(files):
        groups[os.path.dirname(file), os.path.splitext(file)[1]].append(file)
    return list(groups.values())
