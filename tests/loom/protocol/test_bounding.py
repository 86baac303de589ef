import json

import jsonschema
import pytest
from mcp_types.methods import validate_server_result

from loom.dispatch.schema.output import Output
from loom.protocol.revisions import REVISIONS, listed_in, tool_reply
from loom_tools import Document, Result
from loom_tools.api.budget import DEFAULT
from support.wire import NEW, OLD

BIG = {"rows": [{"id": number, "name": "x" * 80} for number in range(3000)]}
RELAYED, DESCRIBED = Output(relayed=True), Output({"type": "object"}, relayed=True)


def reply(result, output=RELAYED, revision=OLD):
    return tool_reply(result, revision, DEFAULT, output)["result"]


def test_structured_content_alone_gains_a_text_copy():
    [block] = reply(Result(data={"a": "é"}, structured=True))["content"]
    assert block["text"] == '{"a": "é"}'


def test_large_structured_content_with_no_schema_gives_way_to_shortened_json():
    answer = reply(Result(data=BIG, structured=True))
    text, note = answer["content"][0]["text"].split("\n")
    assert "structuredContent" not in answer and not answer["isError"]
    assert "of 3,000 items" in json.loads(text)["rows"][-1] and "was left out" in note


def test_large_structured_content_with_a_schema_is_refused_with_its_start():
    answer = reply(Result(json.dumps(BIG), data=BIG, structured=True), DESCRIBED)
    said, text = answer["content"][0]["text"].split("\n")
    assert "structuredContent" not in answer and answer["isError"]
    assert said.startswith("error[too_large]: The tool ran") and "Ask for less" in said
    assert json.loads(text)["rows"][0] == BIG["rows"][0] and len(said + text) < 40_000


def test_no_reply_breaks_a_published_schema():
    failed = reply(Result(data={"why": "no"}, structured=True, error="denied"), DESCRIBED)
    assert "structuredContent" not in failed and '"why"' in failed["content"][0]["text"]
    assert reply(Result("only text"), DESCRIBED)["isError"]


@pytest.mark.parametrize("revision", REVISIONS)
def test_an_upstreams_list_is_wrapped_only_where_the_revision_needs_an_object(revision):
    items = {"anyOf": [{"$ref": "#/$defs/leaf"}, {"$ref": "#"}]}
    output = Output({"type": "array", "items": items, "$defs": {"leaf": {"type": "integer"}}}, True)
    [listed] = listed_in(revision, [{"outputSchema": output.published(needs_object=False)}])
    sent = reply(Result(data=[1, [2]], structured=True), output, revision)["structuredContent"]
    assert sent == ([1, [2]] if revision == NEW else {"result": [1, [2]]})
    jsonschema.validate(sent, listed["outputSchema"])


def test_embedded_resources_share_the_limit_and_each_loss_is_noted():
    documents = [
        Document("a://small", "whole"),
        Document("a://blob", bytes(300_000), "application/zip"),
        Document("a://json", json.dumps(BIG)),
        Document("a://late", "x" * 300_000),
    ]
    said, small, cut = reply(Result("Here.", [each.block() for each in documents]))["content"]
    assert small == documents[0].block()
    assert "of 3,000 items" in json.loads(cut["resource"]["text"])["rows"][-1]
    assert len(said["text"] + cut["resource"]["text"]) < 40_000
    notes = said["text"].splitlines()[1:]
    assert [note.split()[3] for note in notes] == ["a://blob", "a://json", "a://late"]
    assert ["was left out" in note for note in notes] == [True, False, True]


def test_a_binary_file_that_an_own_tool_attaches_goes_whole():
    block = Document("a://report", bytes(300_000), "application/pdf").block()
    assert reply(Result(blocks=[block]), Output())["content"] == [block]


@pytest.mark.parametrize(
    ("revision", "kinds"),
    [
        ("2024-11-05", ["text", "resource"]),
        ("2025-03-26", ["text", "audio"]),
        ("2025-06-18", ["resource_link", "audio"]),
    ],
)
def test_a_block_comes_in_a_form_that_the_revision_has(revision, kinds):
    link = {"type": "resource_link", "uri": "a://b", "name": "b"}
    sound = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
    answer = reply(Result(blocks=[link, sound]), revision=revision)
    validate_server_result("tools/call", revision, answer)
    assert [block["type"] for block in answer["content"]] == kinds
    assert "a://b" in str(answer["content"][0]) and "AAAA" in str(answer["content"][1])
