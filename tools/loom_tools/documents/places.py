"""Where a selector leads in a document's data."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from loom_tools import ToolError
from loom_tools.documents.format import Path
from loom_tools.documents.selectors import Every, Step, Where, written
from loom_tools.documents.values import MISSING, kind, spelling, spellings
from loom_tools.text.characters import visible

_SHOWN = 40


class Place(NamedTuple):
    """A value that exists, or with `value` MISSING, the first key on the way that does not."""

    path: Path
    value: Any
    below: tuple[str, ...] = ()
    """The keys still to be made under `path`."""

    def holding(self, value: Any) -> Any:
        """What `path` must hold for the selector to give `value`."""
        for key in reversed(self.below):
            value = {key: value}
        return value


class Keys:
    """Finds the keys of mappings by their spelling. In YAML one may be a number or a boolean.

    Each mapping is looked through once, so share one of these among many look-ups.
    """

    def __init__(self) -> None:
        # By a mapping's id. It is kept too, so that no other can take that id.
        self._others: dict[int, tuple[object, dict[str, Any]]] = {}

    def spelled(self, mapping: dict[Any, Any], text: str) -> list[Any]:
        """The key spelled so, if any."""
        if text in mapping:
            return [text]
        if id(mapping) not in self._others:
            typed = (key for key in reversed(mapping) if not isinstance(key, str))
            found = {each: key for key in typed for each in spellings(key)}
            self._others[id(mapping)] = mapping, found
        others = self._others[id(mapping)][1]
        return [others[text]] if text in others else []


def find(
    data: Any, steps: Sequence[Step], name: str, *, create: bool = False, keys: Keys | None = None
) -> list[Place]:
    """At least one place, else `no_match`. With `create`, keys may be missing."""
    places = [Place((), data)]
    for depth, step in enumerate(steps):
        reached: list[Place] = []
        for place in places:
            children = _children(place, step, keys or Keys())
            # Mappings are made on the way, but lists are not.
            if create and not children and all(isinstance(each, str) for each in steps[depth:]):
                children = [_made(place, str(step), name)]
            reached += children
        if not reached:
            raise _miss(places, step, name)
        places = reached
    return places


def label(path: Path) -> str:
    """What an error calls a place."""
    return visible(written(path)[:300]) or "the top level"


def _children(place: Place, step: Step, known: Keys) -> list[Place]:
    value = place.value
    if not isinstance(value, dict | list):
        return []
    keys: Iterable[Any]
    if isinstance(step, Every | Where):
        keys = value if isinstance(value, dict) else range(len(value))
        if isinstance(step, Where):
            keys = [key for key in keys if step.value in _field(value[key], step.key)]
    elif isinstance(value, dict):
        keys = known.spelled(value, str(step))
    else:
        position = _index(step)
        if position is None or not -len(value) <= position < len(value):
            return []
        keys = [position % len(value)]
    return [Place((*place.path, key), value[key]) for key in keys]


def _index(step: str | int) -> int | None:
    """`a.0` is taken for `a[0]` where `a` is a list."""
    if isinstance(step, int):
        return step
    return int(step) if step.isdecimal() and len(step) < 19 else None


def _field(item: Any, key: str) -> tuple[str, ...]:
    """The spellings of the scalar that an item holds under `key`."""
    keys = Keys().spelled(item, key) if isinstance(item, dict) else []
    return spellings(item[keys[0]]) if keys and not isinstance(item[keys[0]], dict | list) else ()


def _made(place: Place, key: str, name: str) -> Place:
    if place.value is MISSING or place.value is None:
        return Place(place.path, MISSING, (*place.below, key))
    if isinstance(place.value, dict):
        return Place((*place.path, key), MISSING)
    raise _miss([place], key, name)


def _miss(places: list[Place], step: Step, name: str) -> ToolError:
    path, value, _ = places[0]
    if isinstance(step, Where) and isinstance(value, dict | list) and value:
        items = list(value.values()) if isinstance(value, dict) else value
        held = [text for item in items for text in _field(item, step.key)[:1]]
        keys = (key for item in items if isinstance(item, dict) for key in item)
        said = f"has no item with {step.key}={step.value}. " + (
            f"Values of {step.key}: {listed(held, step.value)}."
            if held
            else f"Keys of its items: {listed(keys, step.key)}."
        )
    elif isinstance(value, dict | list) and not value:
        said = f"is {kind(value)} with nothing in it. Select it as a whole."
    elif isinstance(value, dict):
        said = f"has no key {step!r}. Keys there: {listed(value, str(step))}."
        if any(isinstance(key, str) and key.startswith(f"{step}.") for key in value):
            said += ' Write a key that holds a dot as ["a.b"].'
    elif isinstance(value, list):
        said = (
            f"is a list of {len(value):,}, with no {step!r}. "
            f"Use [0] to [{len(value) - 1}], [*] or [key=value]."
        )
    else:
        said = f"is {kind(value)}, so nothing lies inside it. Select it as a whole."
    return ToolError(f"In {name}, {label(path)} {said}", "no_match")


def listed(keys: Iterable[Any], wanted: str) -> str:
    """All of a few, in order, or the nearest of many."""
    texts = list(dict.fromkeys(map(spelling, keys)))
    more = ""
    if len(texts) > _SHOWN:
        from rapidfuzz import fuzz, process

        more = f", and {len(texts) - _SHOWN:,} more"
        nearest = process.extract(wanted[:200], texts, scorer=fuzz.ratio, limit=_SHOWN)
        texts = [hit[0] for hit in nearest]
    return ", ".join(visible(text[:80]) for text in texts) + more or "none"
