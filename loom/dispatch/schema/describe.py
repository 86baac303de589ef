"""A function's signature and docstring, as JSON Schema."""

import inspect
import re
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from loom.dispatch.schema.portable import Schema, inline
from loom_tools import AtLeast, Context, Tool
from loom_tools.api.fields import field_of, is_field
from loom_tools.api.marks import Holds, Open

_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean"}
_SECTION = re.compile(r"^(Args|Arguments|Parameters|Returns|Raises):[ \t]*\n", re.MULTILINE)
_ENTRY = re.compile(r"^([ \t]+)(\w+)(?: \(.*?\))?:(.*(?:\n\1[ \t]+.*)*)", re.MULTILINE)


class Signature(NamedTuple):
    description: str
    schema: Schema
    context: str | None
    """The parameter that takes the Context."""
    rich: list[str]
    """The parameters that are more than JSON data, and that pydantic builds in the worker."""


class _NotPlain(Exception):
    pass


def describe(function: Callable[..., Any], name: str, kind: str = "Tool") -> Signature:
    """Raises TypeError, with the repair, for a function that cannot be a tool."""
    subject = f"{kind} {name}"
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{subject} yields. Return its result, and report with ctx.progress().")
    description, documented = _read_docstring(inspect.getdoc(function) or "")
    try:
        hints = typing.get_type_hints(function, include_extras=True)
    except NameError as error:
        raise TypeError(f"{subject}: {error}. Define its types at the top level.") from error
    properties: dict[str, Schema] = {}
    required, rich, context = [], [], None
    for key, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"{subject}: {parameter} cannot be passed by name. Name each one.")
        if key not in hints:
            example = "ctx: Context" if key == "ctx" else f"{key}: str"
            raise TypeError(f"{subject}: {key} has no annotation. Add one, such as `{example}`.")
        if is_field(parameter.default) and parameter.default.validation_alias not in (None, key):
            said = "Give the parameter the name that clients should use."
            raise TypeError(f"{subject}: {key} has a Field with an alias. {said}")
        if hints[key] in (Context, Context | None):
            context = key
            continue
        field = field_of(parameter, hints[key])
        try:
            if field:
                raise _NotPlain
            schema = _plain(hints[key])
        except _NotPlain:
            schema = _rich(hints[key], field, f"{subject}: {key}")
            rich.append(key)
        if key in documented:
            schema["description"] = documented[key]
        default = field.default if field else parameter.default
        if field.is_required() if field else default is parameter.empty:
            required.append(key)
        elif type(default) in _PLAIN and default:
            schema["default"] = default
        properties[key] = schema
    return Signature(description, _record(properties, required), context, rich)


def describe_tool(tool: Tool[..., Any]) -> tuple[Signature, Schema | None]:
    """Its signature, and its output schema if it is structured. It raises as `describe` does."""
    signature = describe(tool.function, tool.name)
    if tool.options.description is not None:
        signature = signature._replace(description=inspect.cleandoc(tool.options.description))
    if not tool.options.structured:
        return signature, None
    from loom.dispatch.schema.returned import Returned

    return signature, Returned(tool.function, tool.name).schema


def _read_docstring(text: str) -> tuple[str, dict[str, str]]:
    summary, *sections = _SECTION.split(text)
    documented: dict[str, str] = {}
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title in ("Returns", "Raises"):
            summary += f"\n\n{title}: {body}"
        else:
            documented |= {key: " ".join(said.split()) for _, key, said in _ENTRY.findall(body)}
    paragraphs = (" ".join(paragraph.split()) for paragraph in summary.split("\n\n"))
    return "\n".join(filter(None, paragraphs)), documented


def _record(properties: dict[str, Schema], required: list[str]) -> Schema:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {**schema, "required": required} if required else schema


def _plain(hint: Any, depth: int = 0) -> Schema:
    """The schema of a type whose values are JSON data, so that its worker needs no pydantic."""
    origin, arguments = get_origin(hint), get_args(hint)
    if depth > 8:
        raise _NotPlain
    if hint is Any:
        return {}
    if isinstance(hint, type) and hint in _PLAIN:
        return {"type": _PLAIN[hint]}
    if origin is Annotated and all(isinstance(bound, AtLeast) for bound in arguments[1:]):
        return {**_plain(arguments[0], depth), "minimum": arguments[-1].minimum}
    if origin is Annotated and isinstance(arguments[-1], Holds):
        return {**_plain(arguments[0], depth), "holds": arguments[-1].argument}
    if origin is Annotated and isinstance(arguments[-1], Open):
        return {**_plain(arguments[0], depth), "additionalProperties": {}}
    if origin is Literal and all(type(value) is str for value in arguments):
        return {"type": "string", "enum": list(arguments)}
    if origin in (typing.Union, types.UnionType):
        present = [each for each in arguments if each is not types.NoneType]
        if len(present) == 1:
            return {**_plain(present[0], depth), "nullable": True}
    if list in (hint, origin):
        return {"type": "array", "items": _plain(arguments[0], depth + 1) if arguments else {}}
    if hint is dict or (origin is dict and arguments[0] is str):
        values = _plain(arguments[1], depth + 1) if arguments else {}
        return {"type": "object", "additionalProperties": values}
    if typing.is_typeddict(hint):
        fields = typing.get_type_hints(hint, include_extras=True)
        properties = {key: _plain(each, depth + 1) for key, each in fields.items()}
        return _record(properties, [key for key in fields if key in hint.__required_keys__])
    if origin in (typing.Required, typing.NotRequired):
        return _plain(arguments[0], depth)
    raise _NotPlain


def _rich(hint: Any, field: Any, subject: str) -> Schema:
    from pydantic import PydanticUserError

    from loom.dispatch.schema.adapters import argument_adapter

    try:
        return inline(argument_adapter(hint, field).json_schema())
    except PydanticUserError as error:
        raise TypeError(
            f"{subject} has a type, {hint}, that a client cannot send as JSON. "
            "Use text, numbers, lists, dicts or a pydantic model."
        ) from error
