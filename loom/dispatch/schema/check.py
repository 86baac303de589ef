"""Checking a call's arguments. Loom publishes strictly, and accepts leniently.

Numbers, booleans, lists and objects may come as text. `null` leaves an option unset, as does `""`
for one that is not text. `file_path` is taken for `path`, and `timeout` for `timeout_ms`. A
`pattern` is never run.
"""

import json
import math
from typing import Any

from loom.dispatch.schema.joining import both, required_of, values_of
from loom.dispatch.schema.portable import Schema, nullable, published
from loom.dispatch.schema.size import weigh
from loom.errors import InvalidArguments, suggest

_ALIASES = {"file_path": "path", "timeout": "timeout_ms"}
_WANTED = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}
_MOST_FAULTS = 10

_Faults = list[dict[str, str]]


def check(tool: str, schema: Schema, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments in their declared types, or InvalidArguments naming the faults."""
    faults: _Faults = []
    checked = _record(schema, _unwrapped(schema, arguments, faults), "", faults)
    if faults:
        faults = faults[:_MOST_FAULTS]
        said = " ".join(f"{fault['path']} {fault['message']}" for fault in faults)
        required = schema.get("required", [])
        fields = [key + "*" * (key in required) for key in published(schema)]
        usage = f"{', '.join(fields)}{' (* is required)' * bool(required)}" or "no arguments"
        raise InvalidArguments(f"{said} {tool} takes {usage}.", faults)
    return checked


def _unwrapped(schema: Schema, given: dict[str, Any], faults: _Faults) -> dict[str, Any]:
    """The arguments, with any that came in an envelope taken out of it."""
    fields = schema.get("properties", {})
    for key, value in given.items():
        held = fields[key].get("holds") if isinstance(fields.get(key), dict) else None
        if held and held in (envelope := dict(_convert("object", value) or {})):
            if given.get(held):
                faults.append({"path": held, "message": f"is in {key} too. Give it once."})
            inner = envelope.pop(held)
            given = {**given, held: inner, key: envelope}
    return given


def convert(schema: Any, value: Any) -> Any:
    """For another server's schema: undo what clients do to arguments, and judge nothing."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, dict) and (choices := schema.get("anyOf")):
        schema = both(schema, next((each for each in choices if _fits(each, value)), {}))
    kind = schema.get("type")
    if isinstance(value, str) and isinstance(kind, str) and kind in _WANTED:
        value = value if (converted := _convert(kind, value)) is None else converted
    if isinstance(value, list):
        return [convert(schema.get("items"), item) for item in value]
    if not (isinstance(value, dict) and isinstance(fields := schema.get("properties"), dict)):
        return value

    def left_out(field: Any, given: Any) -> bool:
        typed = isinstance(field, dict) and isinstance(field.get("type"), str)
        return typed and _unset(field, given) and not (given is None and field.get("nullable"))

    # What may be null is published as optional, so its absence stands for null.
    return {k: None for k in nullable(schema) if k in required_of(schema)} | {
        k: convert(fields.get(k), v) for k, v in value.items() if not left_out(fields.get(k), v)
    }


def _fits(choice: Schema, value: dict[str, Any]) -> bool:
    """Whether an object was meant as this choice: it has its fields, and its constants."""
    fields = {k: v for k, v in choice.get("properties", {}).items() if isinstance(v, dict)}
    listed = {k: values for k in fields.keys() & value.keys() if (values := values_of(fields[k]))}
    return (
        bool(fields)
        and {*required_of(choice)} <= {*value, *nullable(choice)}
        and all(value[key] in values for key, values in listed.items())
    )


def _record(schema: Schema, given: dict[str, Any], path: str, faults: _Faults) -> dict[str, Any]:
    fields, required = schema.get("properties", {}), schema.get("required", ())
    others = schema.get("additionalProperties", {})
    checked = {}
    for key, value in given.items():
        if key not in fields and _ALIASES.get(key) in fields and _ALIASES[key] not in given:
            key = _ALIASES[key]
        if key in fields:
            if not _unset(fields[key], value):
                checked[key] = _value(fields[key], value, path + key, faults)
            elif key in required and "type" not in fields[key]:
                checked[key] = value
        elif others is not False:
            checked[key] = _value(others, value, path + key, faults)
        elif len(faults) < _MOST_FAULTS:
            message = f"is not known. {suggest(key, published(schema))}"
            faults.append({"path": path + key[:80], "message": message})
    for key in required:
        if key not in checked and fields.get(key, {}).get("nullable"):
            checked[key] = None
        elif key not in checked:
            faults.append({"path": path + key, "message": "is required."})
    return checked


def _unset(schema: Schema, value: Any) -> bool:
    """Clients send null or "" for an option that they mean to leave out. For text, "" is real."""
    text = schema.get("type", "string") == "string" and "" in schema.get("enum", [""])
    return value is None or (value == "" and not text)


def _value(schema: Schema | bool, value: Any, path: str, faults: _Faults) -> Any:
    if not isinstance(schema, dict) or (value is None and schema.get("nullable")):
        return value
    kind = schema.get("type")
    if not isinstance(kind, str) or kind not in _WANTED:
        return value
    converted = _convert(kind, value)
    problem = None
    if converted is None:
        problem = f"must be {_WANTED[kind]}, not {_shown(value)}."
    elif kind == "object":
        return _record(schema, converted, f"{path}.", faults)
    elif kind == "array":
        items = schema.get("items", {})
        return [_value(items, each, f"{path}[{at}]", faults) for at, each in enumerate(converted)]
    elif "enum" in schema and converted not in schema["enum"]:
        problem = f"cannot be {_shown(value)}. Use one of: {', '.join(map(str, schema['enum']))}."
        problem = f"{problem} {schema.get('description', '')}".rstrip()
    elif "minimum" in schema and converted < schema["minimum"]:
        problem = f"must be at least {schema['minimum']}, not {_shown(value)}."
    if problem:
        faults.append({"path": path, "message": problem})
    return converted


def _convert(kind: str, value: Any) -> Any:
    """`value` as that kind, or None."""
    if kind == "string":
        return str(value) if type(value) is int else value if isinstance(value, str) else None
    if isinstance(value, str):
        text = value
        try:
            value = json.loads(text.lower() if kind == "boolean" else text)
        except (ValueError, RecursionError):
            value = None
        weigh(value)
        if kind == "array" and not isinstance(value, list):
            # One item for a list of them, unless it is a list that was cut short.
            return None if text.lstrip().startswith(('["', "[{")) else [text]
    if kind == "boolean":
        return bool(value) if type(value) in (bool, int) and value in (0, 1) else None
    if kind == "array":
        return list(value) if isinstance(value, list | tuple) else None
    if kind == "object":
        return value if isinstance(value, dict) else None
    if type(value) is float and math.isfinite(value):
        return value if kind == "number" else int(value) if value.is_integer() else None
    return value if type(value) is int else None


def _shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    text = json.dumps(value, default=repr)
    return text if len(text) <= 60 else f"{text[:57]}..."
