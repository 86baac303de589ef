"""The subset of JSON Schema that every MCP client accepts."""

import itertools
from typing import Any

Schema = dict[str, Any]

_MOST_REFERENCES = 500
"""Each one is a copy, so a few dozen lines could otherwise grow without end."""
_KEPT = ("description", "default", "minimum", "maximum", "minItems", "maxItems", "pattern")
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
            return portable(choices[0] | {k: v for k, v in schema.items() if k != key})
    values = [schema["const"]] if "const" in schema else schema.get("enum", [])
    values = [value for value in values if value is not None]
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


def _member(schema: Any) -> Schema:
    return portable(schema if isinstance(schema, dict) else {})
