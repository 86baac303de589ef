"""The check that a new name neither hides another nor is hidden.

A type check would not show it: Python, for one, lets a second definition replace the first.
"""

from collections.abc import Mapping
from pathlib import Path

from loom_tools import ToolError
from loom_tools.lsp.naming import name_offset
from loom_tools.plans.server_view import Place, shifted
from loom_tools.plans.staged_sources import StagedSources
from loom_tools.syntax.source import Source
from loom_tools.syntax.uses import uses
from loom_tools.text.diff import Splice


def refuse_collision(
    sources: StagedSources,
    parsed: Mapping[Path, Source],
    family: set[Place],
    to: str,
    splices: Mapping[Path, list[Splice]],
    edited: Mapping[Path, str],
) -> None:
    """`family` holds the definitions, and `edited` the texts with the splices made."""

    def taken(place: Place, texts: Mapping[Path, str]) -> ToolError:
        line = texts[place.path].count("\n", 0, place.offset) + 1
        return ToolError(
            f"{to} already means something else at {sources.stage.name(place.path)}:{line}, "
            "and one would hide the other. Choose another name.",
            "already_exists",
        )

    others: dict[Place, Place] = {}  # each use that `to` has already, before and after the edits
    for path in (path for path in splices if path in parsed and to in parsed[path].text):
        symbols = parsed[path].symbols
        defined = [each.name for each in symbols if Place(path, name_offset(each)) in family]
        new_names = {"".join(name.rpartition(".")[:2]) + to for name in defined}
        if rival := next((each for each in symbols if each.name in new_names), None):
            raise taken(Place(path, name_offset(rival)), sources.texts)
        for use in uses(parsed[path], [to]):
            others[Place(path, use.start)] = Place(path, shifted(use.start, splices[path]))
    if not others:
        return
    renamed = {
        Place(path, shifted(start, each))
        for path, each in splices.items()
        for start, _, new in each
        if new == to
    }
    was = sources.resolve("definition", list(others))
    now = sources.resolve("definition", sorted({*renamed, *others.values()}), edited)
    for before, after in others.items():
        if was[before] and now[after] & renamed:
            raise taken(after, edited)
    theirs = set(others.values()).union(*(now[place] for place in others.values())) - renamed
    for place in sorted(renamed):
        if now[place] & theirs:
            raise taken(place, edited)
