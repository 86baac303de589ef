"""The subset of JSON Schema that every MCP client accepts."""

import itertools
from collections.abc import Callable
from functools import reduce
from typing import Any

Schema = dict[str, Any]

_MOST_REFERENCES = 500
"""Each one is a copy, so a few dozen lines could otherwise grow without end."""
_KEPT = ("description", "default", "minimum", "maximum", "minItems", "maxItems", "pattern")
_LIMITS = {"const", "enum", *_KEPT} - {"description"}
_TYPE_OF = {str: "string", bool: "boolean", int: "integer", float: "number"}


def inline(schema: Schema) -> Schema:
    """The schema with no `$ref`, and `X or null` as a `nullable` X. A cycle ends in an object."""
    references = itertools.count()

    def resolve(node: Any, within: tuple[str, ...]) -> Any:
        if not isinstance(node, dict):
            return node
        rest = {key: value for key, value in node.items() if key not in ("$ref", "$defs")}
        if isinstance(reference := node.get("$ref"), str):
            if reference in within or len(within) > 8 or next(references) > _MOST_REFERENCES:
                return {"type": "object"}
            target: Any = schema
            for step in reference.split("/")[1:]:
                target = target.get(step, {}) if isinstance(target, dict) else {}
            return resolve({**target, **rest}, (*within, reference))
        if isinstance(kinds := rest.get("type"), list):
            named = [kind for kind in kinds if kind != "null"]
            rest |= {"nullable": True} if named != kinds else {}
            rest["type"] = named[0] if len(named) == 1 else named
        if not isinstance(rest.get("required", []), list):  # An old draft's `required: true`.
            del rest["required"]
        for key in ("items", "additionalProperties"):
            if key in rest:
                rest[key] = resolve(rest[key], within)
        if isinstance(fields := rest.get("properties"), dict):
            rest["properties"] = {key: resolve(each, within) for key, each in fields.items()}
        for key in ("anyOf", "oneOf", "allOf"):
            if choices := [resolve(each, within) for each in rest.pop(key, [])]:
                present = [each for each in choices if each != {"type": "null"}]
                rest |= {"nullable": True} if present != choices else {}
                rest = {**present[0], **rest} if len(present) == 1 else {**rest, key: present}
        return rest

    resolved: Schema = resolve(schema, ())
    return resolved


def portable(schema: Schema) -> Schema:
    """An inlined schema, narrowed so that each value has one type. What has none is text."""
    for key in ("anyOf", "oneOf", "allOf"):
        if choices := [each for each in schema.get(key, []) if isinstance(each, dict)]:
            rest = {k: v for k, v in schema.items() if k != key}
            return portable(_both(rest, reduce(_both if key == "allOf" else _either, choices)))
    values = _values(schema)
    kind = schema.get("type") or ("object" if "properties" in schema else None)
    if isinstance(kind, list):
        kind = next((each for each in kind if each != "null"), None)
    if kind not in (*_TYPE_OF.values(), "array", "object"):
        kind = _TYPE_OF.get(type(values[0]), "string") if values else "string"
    result = {"type": kind} | {key: schema[key] for key in _KEPT if schema.get(key) is not None}
    if values and kind == "string":
        result["enum"] = [value for value in values if isinstance(value, str)]
    elif values:
        listed = ", ".join(map(str, values))
        result["description"] = f"{result.get('description', '')} One of: {listed}.".strip()
    if kind == "array":
        result["items"] = _member(schema.get("items") or (schema.get("prefixItems") or [{}])[0])
    if kind == "object":
        fields = published(schema)
        result["properties"] = {key: _member(each) for key, each in fields.items()}
        nullable = {
            key for key in fields if isinstance(fields[key], dict) and fields[key].get("nullable")
        }
        if required := [k for k in schema.get("required", []) if k in fields and k not in nullable]:
            result["required"] = required
    return result


def published(schema: Schema) -> dict[str, Any]:
    """An object's properties, but for an envelope, which is only accepted."""
    fields = schema.get("properties", {}).items()
    return {key: each for key, each in fields if not (isinstance(each, dict) and "holds" in each)}


def _values(schema: Schema) -> list[Any]:
    values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    return [value for value in values if value is not None]


def _both(a: Schema, b: Schema) -> Schema:
    joined = b | a | _properties(a, b, _both)
    return joined | {"required": [*dict.fromkeys([*a.get("required", []), *b.get("required", [])])]}


def _either(a: Schema, b: Schema) -> Schema:
    """What either admits, if they have one type. Otherwise the first."""
    if a.get("type") != b.get("type"):
        return a
    shared = {k: v for k, v in a.items() if k not in _LIMITS or b.get(k) == v}
    if _values(a) and _values(b):
        shared["enum"] = _values(a) + [value for value in _values(b) if value not in _values(a)]
    required = [key for key in a.get("required", []) if key in b.get("required", [])]
    return shared | _properties(a, b, _either) | {"required": required}


def _properties(a: Schema, b: Schema, join: Callable[[Schema, Schema], Schema]) -> Schema:
    fields = dict(a.get("properties", {}))
    for key, theirs in b.get("properties", {}).items():
        ours = fields.setdefault(key, theirs)
        if ours is not theirs and isinstance(ours, dict) and isinstance(theirs, dict):
            fields[key] = join(ours, theirs)
    return {"properties": fields} if fields else {}


def _member(schema: Any) -> Schema:
    return portable(schema if isinstance(schema, dict) else {})
