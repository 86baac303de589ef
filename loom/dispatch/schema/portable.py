"""The subset of JSON Schema that every MCP client accepts.

A keyword of the wrong type in an upstream's schema is left out.
"""

import itertools
import json
from functools import reduce
from typing import Any

from loom.dispatch.schema.joining import (
    LIMITS,
    both,
    either,
    kind_of,
    required_of,
    sound,
    values_of,
)
from loom.dispatch.schema.joining import Schema as Schema

_MOST_REFERENCES, _MOST_NODES = 500, 20_000
"""Each reference is a copy, so a few dozen lines could otherwise grow without end."""
_KEPT = ("description", *LIMITS)
_SAID = (
    *("format", "minLength", "maxLength", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("uniqueItems", "minProperties", "maxProperties", "contentEncoding", "contentMediaType"),
    *("additionalProperties", "patternProperties", "propertyNames", "dependentRequired"),
    *("prefixItems", "contains", "not", "if", "then", "else"),
)
"""The keywords that limit a value and are not kept. The description quotes them."""
_LONGEST_QUOTE = 200


def inline(schema: Schema) -> Schema:
    """The schema with no `$ref` or `allOf`, and its choices as one flat `anyOf`.

    `X or null` becomes a `nullable` X. A cycle ends in an object.
    """
    references, nodes = itertools.count(), itertools.count()

    def resolve(node: Any, within: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [resolve(each, within) for each in node]
        if not isinstance(node, dict):
            return node
        rest = {key: value for key, value in sound(node).items() if key not in ("$ref", "$defs")}
        spent = next(nodes) > _MOST_NODES or len(within) > 8
        if isinstance(reference := node.get("$ref"), str):
            if reference in within or spent or next(references) > _MOST_REFERENCES:
                return {"type": "object"}
            return resolve(both(rest, _target(schema, reference)), (*within, reference))
        if isinstance(kinds := rest.get("type"), list):
            named = [kind for kind in kinds if kind != "null"]
            rest |= {"nullable": True} if named != kinds else {}
            rest["type"] = named[0] if len(named) == 1 else named
        for key in ("items", "prefixItems", "additionalProperties"):
            if key in rest:
                rest[key] = resolve(rest[key], within)
        if isinstance(fields := rest.get("properties"), dict):
            rest["properties"] = {key: resolve(each, within) for key, each in fields.items()}
        parts, any_of, one_of = (
            [resolve(each, within) for each in rest.pop(key, []) if isinstance(each, dict)]
            for key in ("allOf", "anyOf", "oneOf")
        )
        return reduce(both, [*parts, _one_of(any_of or one_of)], rest)

    resolved: Schema = resolve(schema, ())
    return resolved


def portable(schema: Schema) -> Schema:
    """An inlined schema, narrowed so that each value has one type. What that drops is said."""
    if choices := schema.get("anyOf"):
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        narrowed = portable(both(rest, reduce(either, choices)))
        return _saying(narrowed, _other_choices(narrowed, [both(each, rest) for each in choices]))
    schema = sound(schema)
    kind, values = kind_of(schema), values_of(schema)
    result = {"type": kind} | {key: schema[key] for key in _KEPT if schema.get(key) is not None}
    if kind == "string" and (texts := [value for value in values if isinstance(value, str)]):
        result["enum"] = texts
    elif values:
        result = _saying(result, f"One of: {', '.join(map(str, values))}.")
    if isinstance(kinds := schema.get("type"), list):
        others = [{"type": each} for each in kinds if isinstance(each, str) and each != "null"]
        result = _saying(result, _other_choices(result, others))
    if dropped := {key: schema[key] for key in _SAID if _limits(key, schema.get(key))}:
        result = _saying(result, f"Must also fit {_quoted(dropped)}.")
    if kind == "array":
        items = schema.get("items") or schema.get("prefixItems") or {}
        result["items"] = _member(items[0] if isinstance(items, list) else items)
    if kind == "object":
        fields = published(schema)
        result["properties"] = {key: _member(each) for key, each in fields.items()}
        optional = nullable(schema)
        if required := [k for k in required_of(schema) if k in fields and k not in optional]:
            result["required"] = required
    return result


def published(schema: Schema) -> dict[str, Any]:
    """An object's properties, but for an envelope, which is only accepted."""
    fields = schema.get("properties", {}).items()
    return {key: each for key, each in fields if not (isinstance(each, dict) and "holds" in each)}


def nullable(schema: Schema) -> list[str]:
    """An object's properties that may be null. They are published as optional."""
    fields = schema.get("properties", {}).items()
    return [key for key, each in fields if isinstance(each, dict) and each.get("nullable")]


def _saying(schema: Schema, sentence: str) -> Schema:
    if not sentence:
        return schema
    return schema | {"description": f"{schema.get('description', '')} {sentence}".strip()}


def _other_choices(shown: Schema, choices: list[Schema]) -> str:
    """A sentence on the choices of another type, and on the fields that go together."""
    covered = {shown["type"], "integer"} if shown["type"] == "number" else {shown["type"]}
    others = [_in_short(each) for each in choices if kind_of(each) not in covered]
    said = [f"May also be {' or '.join(dict.fromkeys(others))}."] if others else []
    needs = [required_of(each) for each in choices if kind_of(each) == shown["type"] == "object"]
    extra = [" and ".join(k for k in each if k not in shown.get("required", ())) for each in needs]
    if extra and all(extra):
        said.append(f"Needs {', or '.join(dict.fromkeys(extra))}.")
    return " ".join(said)


def _in_short(choice: Schema) -> str:
    shown = portable({key: value for key, value in choice.items() if key != "description"})
    return str(shown["type"]) if len(shown) == 1 else _quoted(shown)


def _limits(keyword: str, value: Any) -> bool:
    """That an object takes no other fields, or any, goes without saying."""
    if keyword == "additionalProperties":
        return isinstance(value, dict) and bool(value)
    return value is not None and value is not False


def _quoted(schema: Schema) -> str:
    text = json.dumps(schema, ensure_ascii=False, separators=(",", ":"), default=str)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}... (cut)"


def _target(schema: Schema, reference: str) -> Schema:
    target: Any = schema
    for step in reference.split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): each for index, each in enumerate(target)}
        target = target.get(step) if isinstance(target, dict) else None
    return target if isinstance(target, dict) else {}


def _one_of(choices: list[Schema]) -> Schema:
    flat = [inner for each in choices for inner in each.get("anyOf", [each])]
    present = [each for each in flat if each.get("type") != "null"]
    joined = present[0] if len(present) == 1 else {"anyOf": present} if present else {}
    may_be_null = present != flat or any(each.get("nullable") for each in choices)
    return joined | ({"nullable": True} if may_be_null else {})


def _member(schema: Any) -> Schema:
    return portable(schema if isinstance(schema, dict) else {})
