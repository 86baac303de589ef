"""A section of the settings: read-only values, checked strictly against their annotations.

The methods and messages are pydantic's. Importing pydantic itself would double a server's start.
"""

import re
from collections.abc import Callable, Collection, Mapping
from copy import copy, deepcopy
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

Where = tuple[str | int, ...]
Rule = Callable[[Any], Any]
"""A rule returns the value, or raises ValueError with the repair."""

_KINDS = {bool: "boolean", int: "integer", float: "number", str: "string"}


class InvalidSetting(ValueError):
    """The first fault in a section. `where` holds the keys and indexes that lead to it."""

    def __init__(self, where: Where, message: str, known: Collection[str] = ()) -> None:
        super().__init__(message)
        self.where = where
        self.known = known
        """If the last key is unknown, the keys that its section has."""

    @property
    def key(self) -> str:
        return ".".join(map(str, self.where))


class Before:
    """In `Annotated`, a rule that is applied before the type is checked, and not after."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Section:
    fields: ClassVar[dict[str, Any]]
    """Each key's annotation."""

    def __init_subclass__(cls) -> None:
        cls.fields = cls.__annotations__

    def __init__(self, /, **given: Any) -> None:
        self._fill(given, ())

    @classmethod
    def model_validate(cls, given: Any, where: Where = ()) -> Self:
        if isinstance(given, cls):
            return given
        if not isinstance(given, dict):
            said = f"Input should be a valid dictionary or instance of {cls.__name__}"
            raise InvalidSetting(where, said)
        section = object.__new__(cls)
        section._fill(given, where)
        return section

    def model_dump(
        self,
        *,
        exclude: Collection[str] = (),
        exclude_none: bool = False,
        exclude_defaults: bool = False,
    ) -> dict[str, Any]:
        """A copy as plain data. The exclusions are of this section's own keys."""
        return {
            key: _as_data(value)
            for key, value in vars(self).items()
            if key not in exclude
            and not (exclude_none and value is None)
            and not (exclude_defaults and value == getattr(type(self), key, ...))
        }

    def model_copy(self, *, update: Mapping[str, Any]) -> Self:
        """A copy with other values, which are not checked."""
        section = copy(self)
        vars(section).update(update)
        return section

    def check(self) -> None:
        """Raise ValueError, with the repair, if the values do not go together."""

    def _fill(self, given: dict[str, Any], where: Where) -> None:
        for key, hint in self.fields.items():
            if key in given:
                vars(self)[key] = _checked(hint, given[key], (*where, key))
            elif hasattr(type(self), key):
                default = getattr(type(self), key)
                vars(self)[key] = type(default)() if isinstance(default, Section) else copy(default)
            else:
                raise InvalidSetting((*where, key), "Field required")
        for key in given:
            if key not in self.fields:
                raise InvalidSetting((*where, key), "Extra inputs are not permitted", self.fields)
        _applied(type(self).check, self, where)

    def __setattr__(self, key: str, value: Any) -> None:
        raise AttributeError(f"The setting {key} is read-only.")

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        values = ", ".join(f"{key}={value!r}" for key, value in vars(self).items())
        return f"{type(self).__name__}({values})"


def at_least(lowest: int) -> Rule:
    return _rule(
        lambda value: value >= lowest, f"Input should be greater than or equal to {lowest}"
    )


def at_most(most: int) -> Rule:
    return _rule(lambda value: value <= most, f"Input should be less than or equal to {most}")


def matching(pattern: str) -> Rule:
    exact = re.sub(r"\$\Z", r"\\Z", pattern)  # `$` would allow a line end after the text.
    return _rule(lambda text: re.search(exact, text), f"String should match pattern '{pattern}'")


def _rule(holds: Callable[[Any], object], message: str) -> Rule:
    def rule(value: Any) -> Any:
        if not holds(value):
            raise ValueError(message)
        return value

    return rule


positive = _rule(lambda value: value > 0, "Input should be greater than 0")
not_empty = _rule(bool, "String should have at least 1 character")


def _checked(hint: Any, value: Any, where: Where) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return value
    if origin is Annotated:
        kind, *rules = arguments
        if isinstance(rules[0], Before):
            value = _applied(rules.pop(0).rule, value, where)
        value = _checked(kind, value, where)
        for rule in rules:
            value = _applied(rule, value, where)
        return value
    if origin in (Union, UnionType):
        if type(value) in arguments:
            return value
        first = arguments[0]
        return _checked(first, value, where if NoneType in arguments else (*where, first.__name__))
    if origin is Literal:
        if value in arguments:
            return arguments[arguments.index(value)]
        *others, last = map(repr, arguments)
        raise InvalidSetting(where, f"Input should be {', '.join(others)} or {last}")
    if origin is list:
        if not isinstance(value, list):
            raise InvalidSetting(where, "Input should be a valid list")
        return [_checked(arguments[0], item, (*where, at)) for at, item in enumerate(value)]
    if origin is dict:
        if not isinstance(value, dict):
            raise InvalidSetting(where, "Input should be a valid dictionary")
        return {
            _checked(str, key, (*where, key, "[key]")): _checked(arguments[1], item, (*where, key))
            for key, item in value.items()
        }
    if issubclass(hint, Section):
        return hint.model_validate(value, where)
    accepted = int | float if hint is float else hint
    if not isinstance(value, accepted) or (isinstance(value, bool) and hint is not bool):
        raise InvalidSetting(where, f"Input should be a valid {_KINDS[hint]}")
    return _applied(float, value, where) if hint is float else value


def _applied(rule: Rule, value: Any, where: Where) -> Any:
    try:
        return rule(value)
    except (ValueError, OverflowError) as fault:
        raise InvalidSetting(where, str(fault)) from None


def _as_data(value: Any) -> Any:
    if isinstance(value, Section):
        return value.model_dump()
    return [*map(_as_data, value)] if isinstance(value, list) else deepcopy(value)
