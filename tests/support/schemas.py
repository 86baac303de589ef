import re

_FORBIDDEN = {"$ref", "$defs", "$schema", "anyOf", "oneOf", "allOf"}
_TYPES = {"string", "integer", "number", "boolean", "array", "object"}


def assert_portable(listing):
    """The rules that a tool must follow for every client to accept it."""
    assert re.fullmatch(r"[A-Za-z0-9_]{1,48}", listing["name"])
    assert 0 < len(listing["description"].encode()) < 2048
    assert listing["inputSchema"]["type"] == "object"
    assert "outputSchema" not in listing or "loom/relayed" in listing.get("_meta", {})
    _assert_node(listing["inputSchema"])


def _assert_node(node):
    assert not _FORBIDDEN & node.keys(), node
    assert node["type"] in _TYPES
    if "enum" in node:
        assert node["type"] == "string" and all(isinstance(each, str) for each in node["enum"])
    if node["type"] == "array":
        _assert_node(node["items"])
    if node["type"] == "object":
        assert set(node.get("required", [])) <= node["properties"].keys()
        for member in node["properties"].values():
            _assert_node(member)
