"""A tool's output schema, and when its results are wrapped as `{"result": ...}`.

What is not an object is wrapped, as in the SDK. The schema has no `pattern`, and no `format` but
`date` and `uuid`, because TypeScript's validator reads those otherwise than pydantic.
"""

from typing import Any, NamedTuple

from loom.dispatch.schema.joining import Schema

_AT_THE_ROOT = ("$schema", "$id", "$defs", "definitions")


class Output(NamedTuple):
    """What a tool has told clients of its results."""

    schema: Schema | None = None
    relayed: bool = False

    def wraps(self, *, needs_object: bool) -> bool:
        """Loom's own tools give every client one shape, as the SDK's do. An upstream's keep theirs
        wherever the client's revision allows it.
        """
        is_bare = self.schema is not None and self.schema.get("type") != "object"
        return is_bare and (needs_object or not self.relayed)

    def published(self, *, needs_object: bool) -> Schema | None:
        if self.schema is not None and self.wraps(needs_object=needs_object):
            return as_object(self.schema)
        return self.schema


def as_object(schema: Schema) -> Schema:
    """The schema of an object: this one, or one that holds it under `result`."""
    if schema.get("type") == "object":
        return schema
    inner = _moved(schema)
    root = {key: inner.pop(key) for key in _AT_THE_ROOT if key in inner}
    return root | {"type": "object", "properties": {"result": inner}, "required": ["result"]}


def _moved(node: Any) -> Any:
    """A copy, whose references follow what moves under `result`."""
    if isinstance(node, list):
        return [_moved(each) for each in node]
    if not isinstance(node, dict):
        return node
    copy = {key: _moved(each) for key, each in node.items()}
    if isinstance(reference := node.get("$ref"), str):
        document, *steps = reference.split("/")
        if document == "#" and not (steps and steps[0] in _AT_THE_ROOT):
            copy["$ref"] = "/".join(["#/properties/result", *steps])
    return copy
