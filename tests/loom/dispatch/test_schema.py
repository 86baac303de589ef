import json
import math
from random import Random
from typing import Annotated, Any, Literal, TypedDict

import pytest
from pydantic import BaseModel

from loom import AtLeast, Server, tool
from loom.dispatch.catalog import ToolSpec
from loom.dispatch.schema.check import check, convert
from loom.dispatch.schema.portable import inline, portable
from loom.errors import InvalidArguments
from support.schemas import assert_portable


@pytest.mark.parametrize(
    ("surface", "limit"), [("core", 9000), ("companion", 9000), ("full", 16000)]
)
def test_the_built_in_list_is_portable_and_small(project, surface, limit):
    with Server(project=project, settings={"mcp.surface": surface}).start() as running:
        listings = running.tools()
        assert len(running.supervisor.offering.instructions().encode()) < 2048
    for listing in listings:
        assert_portable(listing)
    assert 0 < len(json.dumps(listings, separators=(",", ":"))) < limit


class Node(BaseModel):
    size: int | str | None = None
    level: Literal[1, 2] = 1
    children: list["Node"] = []


def test_a_pydantic_model_comes_out_portable():
    @tool(isolation="thread")
    def grow(tree: Node, pair: tuple[int, str], tags: set[str] | None = None):
        """Grow."""

    listing = ToolSpec.of(grow).listing
    assert_portable(listing)
    fields = listing["inputSchema"]["properties"]["tree"]["properties"]
    assert fields["size"] == {"type": "integer", "description": "May also be string."}
    assert fields["level"]["description"] == "One of: 1, 2."


class Inner(TypedDict, total=False):
    count: Annotated[int, AtLeast(1)]


def sample(
    path: str,
    timeout_ms: int = 5,
    dry_run: bool = True,
    names: list[str] | None = None,
    mode: Literal["a", "b"] = "a",
    text: str | None = None,
    inner: Inner | None = None,
    value: Any = None,
):
    """A sample.

    Args:
        path: Where,
            on two lines.
    """


SIGNATURE = ToolSpec.of(tool(sample)).signature


def test_the_docstring_describes_the_tool_and_its_arguments():
    assert SIGNATURE.description == "A sample."
    assert SIGNATURE.schema["properties"]["path"]["description"] == "Where, on two lines."


@pytest.mark.parametrize(
    ("given", "taken"),
    [
        ({"timeout_ms": "5"}, {"timeout_ms": 5}),
        ({"timeout": 5.0}, {"timeout_ms": 5}),
        ({"dry_run": "False"}, {"dry_run": False}),
        ({"names": '["a", "b"]'}, {"names": ["a", "b"]}),
        ({"names": "[id].tsx"}, {"names": ["[id].tsx"]}),
        ({"inner": '{"count": "2"}'}, {"inner": {"count": 2}}),
        ({"timeout_ms": "", "mode": "", "names": None, "text": None}, {}),
        ({"text": ""}, {"text": ""}),
        ({"text": 7}, {"text": "7"}),
        ({"value": "[1]"}, {"value": "[1]"}),
        ({"value": [1]}, {"value": [1]}),
    ],
)
def test_arguments_are_converted_by_their_declared_type(given, taken):
    checked = check("sample", SIGNATURE.schema, {"file_path": "p", **given})
    assert json.dumps(checked) == json.dumps({"path": "p", **taken})


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"path": None}, "path is required."),
        ({"dryrun": True}, "dryrun is not known. Did you mean 'dry_run'?"),
        ({"timeout_ms": True}, "timeout_ms must be a whole number, not true."),
        ({"timeout_ms": "NaN"}, 'timeout_ms must be a whole number, not "NaN".'),
        ({"mode": "c"}, 'mode cannot be "c". Use one of: a, b.'),
        ({"inner": {"count": 0}}, "inner.count must be at least 1, not 0."),
        ({"names": [{}]}, "names[0] must be text, not an object."),
        ({"names": '["a", "b'}, "names must be a list"),
        ({"text": 1.10}, "text must be text, not 1.1."),
    ],
)
def test_a_bad_argument_is_named(given, said):
    with pytest.raises(InvalidArguments) as caught:
        check("sample", SIGNATURE.schema, {"path": "p", **given})
    assert caught.value.message.startswith(said)
    assert "sample takes path*, timeout_ms" in caught.value.message


KEYWORDS = """type enum const properties items prefixItems additionalProperties required anyOf oneOf
allOf $ref $defs nullable holds description default minimum minItems pattern""".split()  # noqa: SIM905
LEAVES = [None, True, 1, math.nan, "", "a", "#", "#/$defs", "#/properties/a", "[1]", "{}"]
LEAVES += ["string", "object", "array", "integer", "null"]


def junk(random, depth):
    if not depth or random.random() < 0.25:
        return random.choice(LEAVES)
    if random.random() < 0.3:
        return [junk(random, depth - 1) for _ in range(random.randrange(3))]
    keys = random.sample(KEYWORDS, 4) if random.random() < 0.7 else "ab"
    return {key: junk(random, depth - 1) for key in keys}


def test_any_json_taken_as_a_schema_is_published_portably_and_converts_arguments():
    random = Random(1)
    for _ in range(500):
        schema = inline({"properties": {"a": junk(random, 5)}, "$defs": junk(random, 3)})
        assert_portable({"name": "t", "description": "t", "inputSchema": portable(schema)})
        for value in junk(random, 3), "", {"a": "", "b": None}:
            assert convert(schema, {"a": value, "other": "1"})["other"] == "1"
