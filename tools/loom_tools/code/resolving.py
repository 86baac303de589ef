"""Telling the uses of one definition from those of its namesakes.

A server's references alone would mislead: they lack calls on untyped values, and some servers
leave out calls through an override. So each other occurrence of the name is looked up too, and is
a namesake only if it leads to an unrelated definition.
"""

import re
from pathlib import Path
from typing import NamedTuple

from loom_tools.code.inquiry import Inquiry
from loom_tools.code.meaning import Meaning, real_definitions
from loom_tools.code.places import Place, Target

_MOST_ASKED = 1000
_AS = re.compile(r"\s+as\s+([\w$]+)")
_COMMENT = re.compile(r"[ \t]*(?:/[*/]|\* )")


class Resolved(NamedTuple):
    definitions: list[Target]
    uses: list[Place]
    related: list[Place]
    """Overrides, the members that it overrides, and the uses of both."""
    unresolved: list[Place]
    namesakes: list[Place]


def resolve(
    inquiry: Inquiry, meaning: Meaning, found: list[Place], within: Path
) -> Resolved | None:
    """Sort the occurrences under `within`, and add aliases. None if no server can do so."""
    if not meaning.definitions:
        return None
    inquiry.know(found)
    if (pointed := _references(inquiry, meaning)) is None:
        return None
    own, root = set(meaning.definitions), inquiry.ctx.workspace.root
    referring = {
        place
        for place in pointed
        if isinstance(place, Place) and (root / place.file).is_relative_to(within)
    }
    referring -= {place for place in referring - set(found) if _is_in_comment(place)}
    others = [place for place in found if place not in referring and place not in own]
    leads = _leads(inquiry, [place for place in others if _is_kin(place, meaning.places[0])])
    family = _family(inquiry, meaning, leads) if leads else set()

    result = Resolved(list(meaning.definitions), [], [], [], [])
    for place in sorted({*found} | referring):
        if place in own:
            continue
        targets = leads.get(place, set())
        if place in referring or targets & own:
            _add_reference(result, place)
        elif targets & family:
            result.related.append(place)
        else:
            (result.namesakes if targets or place.defines else result.unresolved).append(place)
    return result


def _references(inquiry: Inquiry, meaning: Meaning) -> set[Target] | None:
    """The server's, and those of each alias, since a server may stop at `import a as b`."""
    context = {"includeDeclaration": True}
    if (new := inquiry.all_targets(meaning.places, "references", context=context)) is None:
        return None
    found, own = set(new), set(meaning.definitions)
    while renamed := [alias for alias in map(_name_after_as, new) if alias and alias not in found]:
        leads = zip(renamed, inquiry.targets(renamed, "definition"), strict=True)
        aliases = [alias for alias, targets in leads if own & set(targets or [])]
        more = inquiry.all_targets(aliases, "references", context=context) or []
        new = [target for target in more if target not in found]
        found.update(new, aliases)
    return found


def _name_after_as(target: Target) -> Place | None:
    if isinstance(target, Place) and (alias := _AS.match(target.document.text, target.end)):
        return Place(target.file, *alias.span(1), target.document)
    return None


def _add_reference(result: Resolved, place: Place) -> None:
    """A server also counts prototypes, other overloads and overrides as references."""
    if not (symbol := place.defines):
        result.uses.append(place)
    elif any(
        isinstance(own, Place) and own.defines and own.defines.name == symbol.name
        for own in result.definitions
    ):
        result.definitions.append(place)
    else:
        (result.uses if symbol.kind == "impl" else result.related).append(place)


def _leads(inquiry: Inquiry, places: list[Place]) -> dict[Place, set[Target]]:
    """The definitions that each place leads to."""
    if places[_MOST_ASKED:]:
        inquiry.doubts[f"Only {_MOST_ASKED:,} other places were looked up; narrow path."] = None
        places = places[:_MOST_ASKED]
    answers = inquiry.targets(places, "definition")
    return {
        place: {*real_definitions(targets), *([place] if place.defines else [])}
        for place, targets in zip(places, answers, strict=True)
    }


def _family(inquiry: Inquiry, meaning: Meaning, leads: dict[Place, set[Target]]) -> set[Target]:
    """Its overrides, and those of the other definitions that it overrides."""
    own = set(meaning.definitions)
    if not any(isinstance(each, Place) and _is_member(each) for each in own):
        return set()
    family = set(inquiry.all_targets(meaning.places, "implementation") or [])
    asked_at = {
        target: target if isinstance(target, Place) else place
        for place, targets in leads.items()
        for target in targets - family - own
        if not isinstance(target, Place) or _is_member(target)
    }
    answers = inquiry.targets(list(asked_at.values()), "implementation")
    overridden = zip(asked_at, answers, strict=True)
    return family | {base for base, overrides in overridden if own & set(overrides or [])}


def _is_in_comment(place: Place) -> bool:
    """A server counts a link in a doc comment as a reference."""
    start = place.document.line_span(place.line)[0]
    return bool(_COMMENT.match(place.document.text, start))


def _is_member(place: Place) -> bool:
    return bool(place.defines and "." in place.defines.name)


def _is_kin(place: Place, other: Place) -> bool:
    one, another = place.document.language, other.document.language
    return bool(one and another and one.is_kin(another))
