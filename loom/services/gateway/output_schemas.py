"""Whether an upstream's output schema can be passed on.

A client compiles each one, and may refuse the whole list of tools for one that it cannot.
"""

from collections.abc import Iterator
from typing import Any


def is_usable(schema: Any, allows_bare: bool) -> bool:
    """`allows_bare` says whether the upstream's revision has output that is no object."""
    if not (isinstance(schema, dict) and (allows_bare or schema.get("type") == "object")):
        return False
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.jsonschema import DRAFT202012

    try:
        validator_for(schema).check_schema(schema)
        # An empty registry, so that nothing is fetched.
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        for reference in _references(schema):
            resolver.lookup(reference)
    except Exception:
        return False
    return True


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get("$ref"), str):
            yield node["$ref"]
        node = list(node.values())
    if isinstance(node, list):
        for each in node:
            yield from _references(each)
