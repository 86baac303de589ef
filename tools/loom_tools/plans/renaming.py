"""The `code.rename` operation.

A server's own rename is only the start. It may stop at a re-export or miss an override, and it says
nothing of what it could not resolve. So every occurrence of the word is found by syntax, and the
server is asked what each one means: it is then renamed, known to be a namesake, or listed as left.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from loom_tools import ToolError
from loom_tools.lsp import Failed
from loom_tools.lsp.naming import last_word, name_offset, offsets_of
from loom_tools.plans import python_renaming
from loom_tools.plans.code_operations import language_for, parsed, write_parsed
from loom_tools.plans.fields import Fields
from loom_tools.plans.kinship import PYTHON
from loom_tools.plans.rename_collisions import refuse_collision
from loom_tools.plans.rename_leftovers import in_strings, leave, leave_computed, leave_in_settings
from loom_tools.plans.server_view import Place
from loom_tools.plans.stage import Stage
from loom_tools.plans.staged_sources import StagedSources
from loom_tools.syntax.source import LARGEST, Source, language_of
from loom_tools.syntax.tree import encodable, select
from loom_tools.syntax.uses import uses
from loom_tools.text.diff import Splice, apply
from loom_tools.text.wording import abridged, counted

_INSTEAD = "A rename needs its whole answer. Without one, use code.rewrite or replace."
_NEW_NAME = re.compile(r"#?(?!\d)[\w$]+")
_SHOWN = 6


def rename(stage: Stage, op: Fields) -> None:
    path, word, to = stage.path(op["path"]), last_word(op["name"]), op["to"]
    owner = op["name"].rpartition(".")[0]
    to = to.removeprefix(f"{owner}.") if owner else to
    if not _NEW_NAME.fullmatch(to):
        raise ToolError(f"{to[:80]!r} is not a name. Give the new name alone, such as list_all.")
    if to == word:
        raise ToolError(f"It is called {word} already. Give another name for to.")
    name = stage.name(path)
    source = parsed(stage.text(path), language_for(name), name)
    # Overloads, or a property and its setter, may be one thing. The server knows.
    several = [] if op.get("line") else list(map(name_offset, source.named(op["name"])))
    offsets = several if several[1:] else offsets_of(source, name, op["name"], op.get("line"))
    sources = StagedSources(stage, path, _INSTEAD)
    sources.texts[path] = source.text
    _Rename(sources, word, to).run([Place(path, offset) for offset in offsets])


class _Rename:
    def __init__(self, sources: StagedSources, word: str, to: str) -> None:
        self.sources = sources
        self.word = word
        self.to = to
        self.parsed: dict[Path, Source] = {}
        self.occurrences = list(self._occurrences())
        self.edits: dict[Place, Splice] = {}
        self.namesakes: set[Place] = set()
        """Those that lead to the definition, but are a property that keeps its name."""

    def run(self, meant: list[Place]) -> None:
        sources, word = self.sources, self.word
        is_python = sources.kin == PYTHON
        if is_python:
            python_renaming.require_importable(sources, self.parsed)
        meanings = sources.resolve("definition", self.occurrences)
        family = self._definitions(meant, meanings)
        if is_python:
            family = python_renaming.with_overrides(sources, family, meanings)
        self._rename_definitions(sorted(family))
        missed = [p for p in self.occurrences if meanings[p] & family and p not in self.edits]
        if is_python:
            for place in [*missed, *python_renaming.exports(sources, word, family)]:
                self.edits[place] = Splice(place.offset, place.offset + len(word), self.to)
        else:
            self._rename_beyond_exports(missed)

        splices: dict[Path, list[Splice]] = {}
        for place, splice in sorted(self.edits.items()):
            splices.setdefault(place.path, []).append(splice)
        edited = {path: apply(sources.texts[path], each) for path, each in splices.items()}
        refuse_collision(sources, self.parsed, family, self.to, splices, edited)
        if is_python:
            python_renaming.warn_of_inherited(sources, word, self.parsed, family, edited)
        for path, each in splices.items():
            if path in self.parsed:
                write_parsed(sources.stage, path, self.parsed[path], each)
            else:
                sources.stage.write_text(path, edited[path])
        self._record(family, meanings, len(splices))

    def _occurrences(self) -> Iterator[Place]:
        whole = re.compile(rf"(?<![\w$]){re.escape(self.word)}(?![\w$])")
        for path, text in self.sources.texts.items():
            if self.word not in text or not whole.search(text):
                continue
            self.sources.stage.require_time()
            if len(text) <= LARGEST and (language := language_of(path.name)):
                source = self.parsed[path] = Source(text, language)
                if not source.errors():
                    yield from (Place(path, use.start) for use in uses(source, [self.word]))
                    continue
            yield from (Place(path, match.start()) for match in whole.finditer(text))

    def _definitions(self, meant: list[Place], meanings: Mapping[Place, set[Place]]) -> set[Place]:
        """Where the one thing that was named is defined. An alias is its own definition."""
        sources, targets = self.sources, [meanings.get(place, set()) for place in meant]
        known = [each for each in targets if each]
        if any(each.isdisjoint(known[0]) for each in known):
            lines = abridged(list(dict.fromkeys(map(sources.spell, meant))), _SHOWN)
            raise ToolError(
                f"{self.word} means more than one thing there: {lines}. Give line.", "ambiguous"
            )
        found: set[Place] = set().union(*known)
        if inside := {place for place in found if place in meanings}:
            # At a C definition, a server names the prototype instead.
            symbols = self.parsed[meant[0].path].symbols
            return inside | ({meant[0]} & {Place(meant[0].path, name_offset(s)) for s in symbols})
        if found and all(place.offset < 0 for place in found) and not self._is_alias(meant[0]):
            where = min(found).path
            if where in sources.texts:
                raise ToolError(f"{self.word} is a module. Use file.rename with update_imports.")
            raise ToolError(
                f"{self.word} is defined in {where.name}, which is not among the project's own "
                "files. Rename only what the project defines."
            )
        return {meant[0]}

    def _is_alias(self, place: Place) -> bool:
        source = self.parsed[place.path]
        return any(source.text.endswith(" as ", 0, use.start) for use in uses(source, [self.word]))

    def _rename_definitions(self, places: list[Place]) -> None:
        sources = self.sources
        results = sources.renames(places, self.to)
        if not any(results):  # gopls renames a method only from the interface that requires it.
            related = set().union(*sources.resolve("implementation", places).values())
            results += sources.renames(sorted(related.intersection(self.occurrences))[:1], self.to)
        if not any(edits.keys() & places for edits in results if not isinstance(edits, Failed)):
            reason = next((each.reason for each in results if isinstance(each, Failed)), "")
            reason = " ".join(reason.split())
            raise ToolError(
                f"{sources.server} cannot rename {self.word} at {sources.spell(places[0])}"
                f"{f' ({reason[:300]})' if reason else ''}. Name its definition, or use replace."
            )
        for edits in results:
            self._take(edits)

    def _rename_beyond_exports(self, missed: list[Place]) -> None:
        """Ask again in each file, since only the server knows where to spell out a shorthand.

        Members come last. By then `{f}` is `{f: g}`, which shows that `o.f` is another thing.
        """
        bare = [p for p in missed if not self.sources.texts[p.path].endswith(".", 0, p.offset)]
        first_in_each = list({place.path: place for place in reversed(bare)}.values())
        for places in first_in_each, bare, missed:
            waiting = [place for place in places if place not in self.edits]
            for place, edits in zip(waiting, self.sources.renames(waiting, self.to), strict=True):
                if not self._take(edits):
                    self.namesakes.add(place)

    def _take(self, edits: dict[Place, Splice] | Failed) -> bool:
        """Take in one of the server's renames, unless it contradicts an earlier one."""
        sources, word, to = self.sources, self.word, self.to
        taken = {}
        for place, (start, end, new) in {}.items() if isinstance(edits, Failed) else edits.items():
            if place.offset < 0:
                self._cannot_edit(place.path)
                continue
            old = sources.texts[place.path][start:end]
            if not re.search(rf"(?<![\w$]){re.escape(word)}(?![\w$])", old):
                raise ToolError(
                    f"{sources.server} would replace {old[:40]!r}, which is not {word}, at "
                    f"{sources.spell(place)}. Name the definition itself.",
                    "stale",
                )
            # An alias would keep the old name alive beyond an import or export.
            is_alias = new in (f"{to} as {word}", f"{word} as {to}")
            taken[place] = Splice(start, end, to if is_alias else new)
        if any(self.edits.get(place, splice) != splice for place, splice in taken.items()):
            return False
        self.edits |= taken
        return True

    def _cannot_edit(self, path: Path) -> None:
        stage = self.sources.stage
        if path not in stage.removed:
            inside = path.is_relative_to(stage.ctx.workspace.root)
            stage.renames.warn(
                f"{self.word} is also used in {stage.name(path) if inside else path.name}, which "
                "was not changed: it is ignored, protected or outside the project"
            )

    def _imported(self) -> Iterator[Place]:
        """The occurrences in imports. A definition is there only if the server cannot follow it."""
        for path, source in self.parsed.items():
            for node in select(source.root, {"regex": encodable(self.word).replace("$", r"\$")}):
                is_word = source.text_of(node) == self.word
                if is_word and any(each.kind().startswith("import") for each in node.ancestors()):
                    yield Place(path, source.span(node)[0])

    def _record(self, family: set[Place], meanings: Mapping[Place, set[Place]], files: int) -> None:
        sources, stage, word = self.sources, self.sources.stage, self.word
        kept = [place for place in self.occurrences if place not in self.edits]
        dead_ends = set(self._imported())
        left = [
            place
            for place in kept
            if (meanings[place] & family and place not in self.namesakes)
            or meanings[place] <= dead_ends
        ]
        namesakes = len(kept) - len(left)
        for path, source in self.parsed.items():
            quoted = (Place(path, offset) for offset in in_strings(source, word))
            left += [place for place in quoted if place not in self.edits]
        for path in dict.fromkeys(place.path for place in left):
            offsets = [place.offset for place in left if place.path == path]
            leave(stage, path, sources.texts[path], offsets, word)
        leave_computed(stage, sources.texts, word)
        if sources.kin == PYTHON:
            leave_in_settings(stage, rf"\w[.:]{re.escape(word)}\b(?![-.]\w)", word)
        said = f"{sources.server} renamed {word} to {self.to} in "
        said += f"{counted(len(self.edits), 'place')} of {counted(files, 'file')}"
        defined = {
            symbol.name: None
            for path in sorted({place.path for place in self.edits} & self.parsed.keys())
            for symbol in self.parsed[path].symbols
            if Place(path, name_offset(symbol)) in self.edits
        }
        if len(defined) > 1:
            said += f", as {abridged(list(defined), _SHOWN)}"
        if namesakes:
            said += f"; {counted(namesakes, 'use')} of a namesake stayed"
        stage.renames.warn(said)
        stage.renames.kins.add(sources.kin)
        stage.renames.words |= {word, self.to}
        stage.renames.symbols[word] = self.to
