"""A structured tool's return annotation: its schema, and holding each value to it.

The annotation may be any type that pydantic can write as JSON, or a class with annotated
attributes. To choose the text or add blocks, annotate `Annotated[Result, YourType]` and return
`Result(text, blocks, data)`. `Annotated[CallToolResult, YourType]` works too. A value that does not
fit, such as `nan` anywhere, fails the call and keeps the worker.
"""

import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic import PydanticUserError, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from loom.dispatch.schema.adapters import result_adapter
from loom.dispatch.schema.joining import Schema
from loom.dispatch.schema.sdk_objects import is_sdk_result, sdk_kinds
from loom_tools import Audio, Document, Image, Result, ToolError
from loom_tools.api.content import valid

_SURE_FORMATS = ("date", "uuid")
_MOST_FAULTS = 5


class _ForEveryValidator(GenerateJsonSchema):
    """Leaves out what the TypeScript client would read more strictly than pydantic writes.

    It refuses a time with no zone as a `date-time`, and one pattern in Python's dialect makes it
    refuse the whole list of tools.
    """

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        generated = dict(super().generate_inner(schema))
        generated.pop("pattern", None)
        generated.pop("patternProperties", None)
        if generated.get("format") not in _SURE_FORMATS:
            generated.pop("format", None)
        return generated


class Returned:
    """Making one raises TypeError, with the repair, for an annotation that has no schema."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._name = name
        hint = _promised(function, name)
        try:
            self._adapter = result_adapter(hint)
            schema = self._adapter.json_schema(
                mode="serialization", schema_generator=_ForEveryValidator
            )
        except (PydanticUserError, NameError) as error:
            raise TypeError(
                f"Tool {name}: its return type, {hint}, has no JSON schema. Use JSON data, or "
                "classes whose attributes are annotated. One that holds itself must be a pydantic "
                "model or a dataclass."
            ) from error
        if reference := schema.pop("$ref", None):  # A model that holds itself.
            schema = schema["$defs"][reference.rpartition("/")[2]] | schema
        self.schema: Schema = schema
        self._validator = Draft202012Validator(schema)

    def data(self, value: Any) -> Any:
        """`value` as JSON data that fits the schema, or a ToolError that says where it does not.

        Pydantic trusts an instance, which may have been changed since it was made. So the data is
        also checked as a client will check it.
        """
        try:
            checked = self._adapter.validate_python(value, by_alias=True, by_name=True)
            data = self._adapter.dump_python(checked, mode="json", by_alias=True, warnings=False)
            text = valid(json.dumps(data, ensure_ascii=False))
            if "null" in text or "NaN" in text or "Infinity" in text:
                plain = self._adapter.dump_python(checked, by_alias=True, warnings=False)
                if lost := list(_lost_numbers(plain, data, ())):
                    raise self._misfit(lost)
            data = json.loads(text)
        except ValidationError as error:
            raise self._misfit((each["loc"], each["msg"]) for each in error.errors()) from None
        except (ValueError, TypeError, AttributeError) as error:
            raise self._misfit([((), str(error))]) from None
        if faults := list(self._faults(data)):
            raise self._misfit(faults)
        return data

    def _faults(self, data: Any) -> Iterator[tuple[Iterable[object], str]]:
        for error in self._validator.iter_errors(data):
            fault = best_match([error])  # Of a union, the member that comes closest.
            rule = f"{fault.validator}: {fault.validator_value!s:.100}"
            yield fault.absolute_path, f"breaks the schema's {rule}"

    def _misfit(self, faults: Iterable[tuple[Iterable[object], str]]) -> ToolError:
        said = [f"{'.'.join(map(str, ('result', *path)))}: {what}." for path, what in faults]
        if len(said) > _MOST_FAULTS:
            said[_MOST_FAULTS:] = [f"There are {len(said) - _MOST_FAULTS:,} more faults."]
        return ToolError(
            f"{self._name} ran, but what it returned does not fit its return annotation. "
            f"{' '.join(said)} The fault is in the tool, not in the arguments.",
            "crashed",
        )


def _lost_numbers(
    plain: Any, data: Any, path: tuple[object, ...]
) -> Iterator[tuple[Iterable[object], str]]:
    """Each `nan` or `inf` in `data`, or in `plain`, its Python form, where pydantic wrote null."""
    number = plain if data is None else data
    if isinstance(number, float) and not math.isfinite(number):
        yield path, f"{number} is not a JSON number. Return None or text in its place"
    elif isinstance(data, dict | list):
        originals = plain.values() if isinstance(plain, dict) else plain
        if not (isinstance(originals, Collection) and len(originals) == len(data)):
            originals = [None] * len(data)  # An iterator, or what a serializer has reshaped.
        entries = data.items() if isinstance(data, dict) else enumerate(data)
        for original, (key, each) in zip(originals, entries, strict=True):
            yield from _lost_numbers(original, each, (*path, key))


def _promised(function: Callable[..., Any], name: str) -> Any:
    """The type of its data. For a whole result, `Annotated[Result, Type]` names it."""
    hints = get_type_hints(function, include_extras=True)
    if "return" not in hints:
        raise TypeError(f"Tool {name} is structured, so it needs a return annotation. Add one.")
    hint = hints["return"]
    if get_origin(hint) is Annotated:
        whole, data, *marks = get_args(hint)
        if whole is Result or "CallToolResult" in sdk_kinds(whole):
            hint = Annotated[data, *marks] if marks else data
    if _holds_content(hint):
        raise TypeError(
            f"Tool {name} is structured, but its return type, {hint}, is content and not data. "
            "For both, annotate it `Annotated[Result, YourType]`, and return "
            "Result(data=..., blocks=[...])."
        )
    return hint


def _holds_content(hint: Any) -> bool:
    is_own = any(hint is each for each in (Result, Image, Audio, Document))
    return is_own or is_sdk_result(hint) or any(map(_holds_content, get_args(hint)))
