"""What a rename in Python needs beyond the server's own edits.

Another definition that a renamed use may mean is renamed too. A method that overrode a library's is
renamed, with a warning.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from loom_tools import ToolError
from loom_tools.lsp.naming import name_offset
from loom_tools.plans.python_modules import module_of
from loom_tools.plans.server_view import Place
from loom_tools.plans.staged_sources import StagedSources
from loom_tools.syntax.source import Source

_ALL = re.compile(r"^[ \t]*__all__\b[^\n\[(]*(?:\[[^\[\]\n]*\] *= *)?[\[(][^\])]*", re.MULTILINE)


def require_importable(sources: StagedSources, paths: Iterable[Path]) -> None:
    """ty cannot follow an import of a module that the disk does not have yet."""
    shown = sources.view().paths
    for path in (path for path in paths if not shown[path].is_file()):
        module = re.escape(module_of(path).name)
        imported = re.compile(rf"^[ \t]*(from|import) .*\b{module}\b", re.MULTILINE)
        if any(imported.search(text) for other, text in sources.texts.items() if other != path):
            raise ToolError(
                f"Imports of {sources.stage.name(path)} cannot be followed until it is written. "
                "Put code.rename before the operation that makes it, or in a second plan.",
                "unavailable",
            )


def with_overrides(
    sources: StagedSources, family: set[Place], meanings: Mapping[Place, set[Place]]
) -> set[Place]:
    """The definitions that must keep one name: overrides, and those that one use may mean."""
    definitions = sorted({p for targets in meanings.values() for p in targets if p in meanings})
    # The implementations of a class are its subclasses, which need not share its name.
    members = [p for p in definitions if not sources.texts[p.path].endswith("class ", 0, p.offset)]
    overrides = sources.resolve("implementation", members)
    groups = [*meanings.values(), *({base, *found} for base, found in overrides.items())]
    groups = [{place for place in group if place in meanings} for group in groups]
    while joined := [group for group in groups if group & family and group - family]:
        family = family.union(*joined)
    return family


def exports(sources: StagedSources, word: str, family: set[Place]) -> list[Place]:
    """The entries of `__all__` that name it. Each module is asked what the word means in it."""
    entries: dict[Path, list[Place]] = {}
    for path, text in sources.texts.items():
        for listing in _ALL.finditer(text) if word in text else ():
            for entry in re.finditer(rf"""(?<=["']){re.escape(word)}(?=["'])""", listing[0]):
                entries.setdefault(path, []).append(Place(path, listing.start() + entry.start()))
    meanings = _at_the_end(sources, {path: sources.texts[path] for path in entries}, word, {})
    return [entry for path, found in entries.items() if meanings[path] & family for entry in found]


def warn_of_inherited(
    sources: StagedSources,
    word: str,
    parsed: Mapping[Path, Source],
    family: set[Place],
    edited: Mapping[Path, str],
) -> None:
    """If a class still has the old name after the rename, its method overrode a library's."""
    members = {
        Place(path, name_offset(symbol)): symbol.name
        for path in edited.keys() & parsed.keys()
        for symbol in parsed[path].symbols
        if "." in symbol.name and Place(path, name_offset(symbol)) in family
    }
    for place, member in sorted(members.items()):
        path = place.path
        for base in _at_the_end(sources, {path: edited[path]}, member, edited)[path]:
            sources.stage.renames.warn(
                f"{sources.spell(place)}: {member} overrode {word} of {base.path.name}, "
                "and no longer does"
            )


def _at_the_end(
    sources: StagedSources, texts: Mapping[Path, str], name: str, others: Mapping[Path, str]
) -> dict[Path, set[Place]]:
    """What a name would mean on a new last line of each text."""
    longer = {path: f"{text}\n{name}\n" for path, text in texts.items()}
    places = [Place(path, len(text) - 2) for path, text in longer.items()]
    found = sources.resolve("definition", places, {**others, **longer})
    return {place.path: targets for place, targets in found.items()}
