"""Parameters that pydantic's `Field` describes. Pydantic is imported only if the tool did so."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

if TYPE_CHECKING:
    from inspect import Parameter

    from pydantic.fields import FieldInfo

R = TypeVar("R")


def is_field(value: Any) -> bool:
    fields = sys.modules.get("pydantic.fields")
    return isinstance(value, getattr(fields, "FieldInfo", ()))


def field_of(parameter: "Parameter", hint: Any) -> "FieldInfo | None":
    """All that its annotation and its default say, if either holds a `Field`."""
    marks = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    if not any(map(is_field, (parameter.default, *marks))):
        return None
    from pydantic.fields import FieldInfo

    if parameter.default is parameter.empty:
        return FieldInfo.from_annotation(hint)
    return FieldInfo.from_annotated_attribute(hint, parameter.default)


def defaults(fields: Mapping[str, "FieldInfo"], given: Mapping[str, Any]) -> dict[str, Any]:
    """New values for those of `fields` that are optional, and were not given."""
    made: dict[str, Any] = {}
    for name, field in fields.items():
        if name not in given and not field.is_required():
            known = {**given, **made}
            made[name] = field.get_default(call_default_factory=True, validated_data=known)
    return made


def call_plainly(function: Callable[..., R], args: Sequence[Any], kwargs: Mapping[str, Any]) -> R:
    """Call it with no server. Left to Python, it would be handed a `Field` as a value."""
    if "pydantic.fields" not in sys.modules:
        return function(*args, **kwargs)
    from inspect import signature

    parameters, fields = signature(function).parameters, {}
    given = dict(zip(parameters, args, strict=False)) | dict(kwargs)
    for name, each in parameters.items():
        if name in given or not (each.default is each.empty or is_field(each.default)):
            continue
        hints = {}
        with suppress(NameError):  # A server reports that when it starts.
            hints = get_type_hints(function, include_extras=True)
        if field := field_of(each, hints.get(name, Any)):
            if field.is_required():
                raise TypeError(f"{function.__name__}() needs the argument {name!r}.")
            fields[name] = field
    return function(*args, **kwargs, **defaults(fields, given))
