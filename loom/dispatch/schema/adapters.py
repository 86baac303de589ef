"""Pydantic's validators for annotations, including those that it cannot read as they are."""

import dataclasses
import types
import typing
from typing import Annotated, Any, ClassVar, NotRequired, get_args, get_origin, get_type_hints

import typing_extensions
from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, create_model
from pydantic.fields import FieldInfo

from loom_tools import AtLeast

_DESCRIBING = ("description", "discriminator", "json_schema_extra")


def argument_adapter(hint: Any, field: FieldInfo | None) -> TypeAdapter[Any]:
    """A default is left out, because it belongs to the parameter and not to its type."""
    if field:
        marks = [Field(ge=m.minimum) if isinstance(m, AtLeast) else m for m in field.metadata]
        described = Field(**{name: getattr(field, name) for name in _DESCRIBING})
        hint = Annotated[field.annotation, *marks, described]
    return TypeAdapter(_readable(hint, (), classes=False))


def result_adapter(hint: Any) -> TypeAdapter[Any]:
    """An instance of a plain class is read by its annotated attributes."""
    return TypeAdapter(_readable(hint, (), classes=True))


def _readable(hint: Any, within: tuple[type, ...], *, classes: bool) -> Any:
    """`hint`, with a stand-in for each plain class, and for a TypedDict of Python 3.11."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (typing.Required, NotRequired):
        return origin[_readable(arguments[0], within, classes=classes)]
    try:
        TypeAdapter(hint)
    except PydanticUserError:
        if hint in within:
            raise
    else:
        return hint
    if origin is Annotated:
        return Annotated[_readable(arguments[0], within, classes=classes), *arguments[1:]]
    if origin:
        inner = tuple(
            each if each is ... else _readable(each, within, classes=classes) for each in arguments
        )
        return (typing.Union if origin is types.UnionType else origin)[inner]
    if not (isinstance(hint, type) and (classes or typing.is_typeddict(hint))):
        return hint
    fields = {
        name: _readable(each, (*within, hint), classes=classes)
        for name, each in get_type_hints(hint, include_extras=True).items()
        if typing.is_typeddict(hint) or _is_attribute(name, each)
    }
    if typing.is_typeddict(hint):
        return _typed_dict(hint, fields)
    return _model(hint, fields) if fields else hint


def _is_attribute(name: str, hint: Any) -> bool:
    is_for_class = ClassVar in (hint, get_origin(hint)) or isinstance(hint, dataclasses.InitVar)
    return not (name.startswith("_") or is_for_class)


def _typed_dict(original: Any, fields: dict[str, Any]) -> Any:
    for name in original.__optional_keys__:
        if get_origin(fields[name]) not in (typing.Required, NotRequired):
            fields[name] = NotRequired[fields[name]]
    make: Any = typing_extensions.TypedDict
    return make(original.__name__, fields)


def _model(original: type, fields: dict[str, Any]) -> Any:
    config = ConfigDict(from_attributes=True, protected_namespaces=())
    definitions: Any = {name: (hint, ...) for name, hint in fields.items()}
    return create_model(original.__name__, __config__=config, **definitions)
