"""Return annotations, `Field` and the SDK's objects, as the SDK's validating client sees them."""

import io
import json
import socket
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, NotRequired, TypedDict

import mcp_types as types
import PIL.Image
import pytest
from mcp.server.mcpserver import Audio as SdkAudio
from mcp.server.mcpserver import Image as SdkImage
from pydantic import BaseModel, Field, computed_field

from loom import AtLeast, Document, Image, Result, Server, ToolError, resource, tool
from loom.testing import Client
from support.home import move_into
from support.schemas import assert_portable
from support.wire import NEW, OLD


class Point(TypedDict):
    x: int
    label: NotRequired[str]


class Plain:
    at: Point
    note: str | None = None
    _private: int = 1

    def __init__(self, x):
        self.at = {"x": x}


@dataclass
class Box:
    inside: Plain


class Tree(BaseModel):
    size: int = Field(ge=0, serialization_alias="Size")
    children: list["Tree"] = []

    @computed_field
    def leaf(self) -> bool:
        return not self.children


class Cell(BaseModel):
    value: Any


class Colour(Enum):
    RED = "red"


class Odd(BaseModel):
    when: datetime = datetime(2030, 1, 2)
    span: timedelta = timedelta(seconds=1.5)
    price: Decimal = Decimal("1.10")
    format: str = Field("a", pattern="(?P<letter>a)")
    colour: Colour = Colour.RED


def changed(model, **fields):
    for name, value in fields.items():
        setattr(model, name, value)
    return model


def png():
    PIL.Image.new("RGB", (2, 2)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def text(said):
    return types.TextContent(type="text", text=said)


LEAF, PLAIN = {"Size": 1, "children": [], "leaf": True}, {"at": {"x": 1}, "note": None}
ODD = {"when": "2030-01-02T00:00:00", "span": "PT1.5S", "price": "1.10", "format": "a"}
FITTING = {
    "typed": (Point, {"x": 1}, {"x": 1}),
    "plain": (Plain, Plain(1), PLAIN),
    "nested": (list[Box | None], [Box(Plain(1)), None], {"result": [{"inside": PLAIN}, None]}),
    "tree": (Tree, Tree(size=1), LEAF),
    "trees": (list[Tree], [Tree(size=1)], {"result": [LEAF]}),
    "odd": (Odd, Odd(), ODD | {"colour": "red"}),
    "mapping": (dict[str, float], {"a": 1.5}, {"a": 1.5}),
    "pair": (tuple[int, str], (1, "a"), {"result": [1, "a"]}),
    "empty": (list[int], [], {"result": []}),
    "word": (str, "", {"result": ""}),
    "zero": (int, 0, {"result": 0}),
    "nothing": (None, None, {"result": None}),
    "maybe": (Point | None, {"x": 1}, {"result": {"x": 1}}),
    "anything": (Any, {"a": 1}, {"result": {"a": 1}}),
    "own_result": (Annotated[Result, Point], Result("One.", data={"x": 1}), {"x": 1}),
    "sdk_result": (
        Annotated[types.CallToolResult, Point],
        types.CallToolResult(content=[text("One.")], structured_content={"x": 1}),
        {"x": 1},
    ),
}
MISFITS = {
    "wrong": (Point, {"x": "one"}, "result.x: Input should be a valid integer"),
    "absent": (Tree, None, "result: Input should be"),
    "mutated": (
        Tree,
        changed(Tree(size=1), size=-1),
        "result.Size: breaks the schema's minimum: 0",
    ),
    "infinite": (list[float], [float("inf")], "result.0: inf is not a JSON number"),
    "untyped": (dict[str, Any], {"a": (None, float("nan"))}, "result.a.1: nan is not"),
    "in_a_model": (Cell, Cell(value=float("-inf")), "result.value: -inf is not"),
    "opaque": (dict[str, Any], {"a": object()}, "Unable to serialize"),
}
UNSTRUCTURED = {
    "whole": types.CallToolResult(content=[text("a"), text("b")], structured_content={"n": 1}),
    "failure": types.CallToolResult(content=[text("No.")], is_error=True),
    "not_a_number": Result("One.", data={"n": float("nan")}, structured=True),
    "block": text("a"),
    "mixed": ["a", SdkImage(data=png()), SdkAudio(data=b"x"), Document("a://b", "c"), text("d")],
    "link": types.ResourceLink(type="resource_link", uri="a://b", name="b"),
    "question": types.InputRequiredResult(request_state="a"),
    "buried": {"picture": SdkImage(data=png())},
    "rows": [{"id": number} for number in range(4000)],
}


def returning(name, hint, value, structured=True):
    def function():
        return value

    function.__annotations__["return"] = hint
    return tool(name=name, structured=structured, isolation="thread")(function)


@tool(isolation="thread", description="Find rows.")
def find(
    word: str = Field(description="What to find", min_length=2),
    limit: int = Field(10, ge=1, le=50),
    tags: list[str] = Field(default_factory=list),  # noqa: B008
    *,
    page: Annotated[int, AtLeast(1), Field(default=1, description="From 1")],
    at: Annotated[Point | None, Field(description="Near")] = None,
) -> list:
    """For whoever reads the code."""
    tags.append("seen")
    return [word, limit, tags, page, at]


@resource("a://sdk", isolation="thread")
def contents():
    return types.ReadResourceResult(contents=[])


TOOLS = [
    *(returning(name, hint, value) for name, (hint, value, _) in (FITTING | MISFITS).items()),
    *(returning(name, Any, value, structured=False) for name, value in UNSTRUCTURED.items()),
    returning("large", list[Point], [{"x": number} for number in range(4000)]),
    returning("noted", Annotated[Result, Point], Result(data={"x": 1}, notes=["there are more"])),
    find,
]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        move_into(tmp_path_factory.mktemp("home"), patch)
        server = Server(tools=TOOLS, resources=[contents], project=tmp_path_factory.mktemp("proj"))
        with Client(server) as client:
            yield client


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_each_kind_of_annotation_gives_content_that_fits_its_schema(revision, project):
    with Client(Server(tools=TOOLS[: len(FITTING)], project=project), revision=revision) as client:
        listed = client.tools()
        for name, (_, _, expected) in FITTING.items():
            assert listed[name]["outputSchema"]["type"] == "object"
            reply = client.call(name)
            assert (reply.structured, reply.error) == (expected, None), reply.text


def test_the_text_is_the_bare_value_unless_the_tool_chose_another(client):
    assert json.loads(client.call("pair").text) == [1, "a"]
    assert client.call("own_result").text == "One."
    assert "outputSchema" not in client.tools()["rows"]


def test_python_callers_get_the_data_unwrapped_and_whole(client):
    assert [client.running.call(name) for name in ("zero", "nothing", "empty")] == [0, None, []]
    assert len(client.running.call("large")) == 4000


def test_a_schema_leaves_out_what_the_typescript_client_reads_otherwise(client):
    fields = client.tools()["odd"]["outputSchema"]["properties"]
    assert "format" in fields
    assert not any({"format", "pattern"} & field.keys() for field in fields.values())


def test_a_value_that_does_not_fit_fails_and_says_where(client):
    for name, (_, _, said) in MISFITS.items():
        reply = client.call(name)
        assert (reply.error, reply.structured) == ("crashed", None), name
        assert "does not fit its return annotation" in reply.text and said in reply.text


def test_structured_content_with_no_schema_must_be_json_too(client):
    reply = client.call("not_a_number")
    assert (reply.error, reply.structured) == ("crashed", None) and "nan or inf" in reply.text


def test_notes_leave_the_text_of_a_structured_result_as_json(client):
    texts = [block["text"] for block in client.call("noted").content]
    assert texts == ['{"x": 1}', "[loom] there are more"]


def test_too_much_data_is_refused_if_structured_and_otherwise_stays_json(client):
    large = client.call("large")
    assert large.error == "too_large" and "of 4,000 items" in large.text
    assert "of 4,000 items" in json.loads(client.call("rows").text)[-1]


def test_the_sdks_results_are_understood(client):
    assert client.call("whole")[:3] == ("a\nb", {"n": 1}, None)
    assert client.call("failure").text == "error[command_failed]: No."
    assert client.call("block").content == [{"type": "text", "text": "a"}]
    kinds = [block["type"] for block in client.call("mixed").content]
    assert kinds == ["text", "image", "audio", "resource", "text"]
    assert client.call("link").content == [{"type": "resource_link", "uri": "a://b", "name": "b"}]


def test_what_cannot_be_understood_is_refused_by_name(client):
    assert "cannot send the SDK's InputRequiredResult" in client.call("question").text
    assert "cannot send the SDK's Image" in client.call("buried").text
    with pytest.raises(ToolError, match="cannot send the SDK's ReadResourceResult"):
        client.running.read("a://sdk")


def test_a_field_is_published(client):
    listing = client.tools()["find"]
    assert_portable(listing)
    fields = listing["inputSchema"]["properties"]
    assert (listing["description"], listing["inputSchema"]["required"]) == ("Find rows.", ["word"])
    assert fields["limit"] == {"type": "integer", "default": 10, "minimum": 1, "maximum": 50}
    assert fields["page"] == {
        "type": "integer",
        "default": 1,
        "minimum": 1,
        "description": "From 1",
    }
    assert fields["word"]["description"].startswith("What to find")


def test_a_fields_default_is_made_anew_for_each_call_and_its_bounds_hold(client):
    for _ in range(2):
        assert json.loads(client.call("find", word="ab").text) == ["ab", 10, ["seen"], 1, None]
    assert client.running.call("find", word="ab", limit="5", at={"x": 1})[1::3] == [5, {"x": 1}]
    for wrong in {"word": "a"}, {"limit": 51}, {"limit": 0}, {"page": 0}:
        with pytest.raises(ToolError, match=f"invalid_input.*{next(iter(wrong))}"):
            client.running.call("find", **{"word": "ab", **wrong})


def test_a_plain_call_gets_a_fields_default_too():
    assert find("ab") == find(word="ab") == ["ab", 10, ["seen"], 1, None]
    with pytest.raises(TypeError, match="word"):
        find()


@pytest.mark.parametrize(
    ("function", "repair"),
    [
        (tool(name="bare", structured=True, isolation="thread")(lambda: 1), "return annotation"),
        (returning("opaque", socket.socket, None), "whose attributes are annotated"),
        (returning("picture", list[Image], None), r"Annotated\[Result"),
        (returning("whole", types.CallToolResult, None), r"Annotated\[Result"),
    ],
)
def test_an_annotation_with_no_schema_fails_at_start_with_its_repair(function, repair, project):
    with pytest.raises(TypeError, match=repair):
        Server(tools=[function], project=project).start().stop()
