"""Two JSON Schemas as one."""

import math
from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]

LIMITS = ("default", "minimum", "maximum", "minItems", "maxItems", "pattern")
_TYPE_OF = {str: "string", bool: "boolean", int: "integer", float: "number"}


_FORMS: dict[str, tuple[type, ...]] = {
    "type": (str, list),
    "properties": (dict,),
    "holds": (),  # Loom's own keyword, which would hide a property.
    **dict.fromkeys(("description", "pattern"), (str,)),
    **dict.fromkeys(("minimum", "maximum"), (int, float)),
    **dict.fromkeys(("minItems", "maxItems"), (int,)),
    **dict.fromkeys(("enum", "required", "prefixItems", "allOf", "anyOf", "oneOf"), (list,)),
}


def sound(schema: Schema) -> Schema:
    """One level of a schema, less the keywords whose values have the wrong type."""
    return {
        key: value
        for key, value in schema.items()
        if key not in _FORMS or type(value) in _FORMS[key]
        if not isinstance(value, float) or math.isfinite(value)
    }


def values_of(schema: Schema) -> list[Any]:
    """Those that it lists, if any, less null."""
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    return [value for value in values if value is not None] if isinstance(values, list) else []


def required_of(schema: Schema) -> list[str]:
    required = schema.get("required")
    names = required if isinstance(required, list) else []  # An old draft has `required: true`.
    return [name for name in names if isinstance(name, str)]


def kind_of(schema: Schema) -> str:
    """Its one type. What has none is text."""
    kind = schema.get("type") or ("object" if "properties" in schema else None)
    if isinstance(kind, list):
        kind = next((each for each in kind if each != "null"), None)
    if kind in (*_TYPE_OF.values(), "array", "object"):
        return str(kind)
    return next((_TYPE_OF.get(type(value), "string") for value in values_of(schema)), "string")


def both(a: Schema, b: Schema) -> Schema:
    """What both admit. Where they disagree, `a` is right."""
    required = [*dict.fromkeys(required_of(a) + required_of(b))]
    return b | a | _properties(a, b, both) | ({"required": required} if required else {})


def either(a: Schema, b: Schema) -> Schema:
    """What either admits, if they have one type. Otherwise `a`."""
    kinds = {kind_of(a), kind_of(b)}
    if len(kinds) > 1 and kinds != {"integer", "number"}:
        return a
    joined = {k: v for k, v in a.items() if k not in (*LIMITS, "const", "enum") or b.get(k) == v}
    joined |= {"type": "number"} if len(kinds) > 1 else {}
    if (ours := values_of(a)) and (theirs := values_of(b)):
        joined["enum"] = ours + [value for value in theirs if value not in ours]
    if isinstance(a.get("items"), dict) and isinstance(b.get("items"), dict):
        joined["items"] = either(a["items"], b["items"])
    required = [key for key in required_of(a) if key in required_of(b)]
    return joined | _properties(a, b, either) | {"required": required}


def _properties(a: Schema, b: Schema, join: Callable[[Schema, Schema], Schema]) -> Schema:
    fields = dict(sound(a).get("properties", {}))
    for key, theirs in sound(b).get("properties", {}).items():
        ours = fields.setdefault(key, theirs)
        if ours is not theirs and isinstance(ours, dict) and isinstance(theirs, dict):
            fields[key] = join(ours, theirs)
    return {"properties": fields} if fields else {}
