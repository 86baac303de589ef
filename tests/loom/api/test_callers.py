"""What a limited token gets of resources, prompts and questions."""

import pytest

from loom import FileRead, Http, Server, Token
from support.web import TOKEN, Web
from support.wire import NEW, OLD

pytestmark = pytest.mark.slow

CAN_ASK = {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}}}
LIMITS = {
    "free": {},
    "other": {},
    "reader": {"read_only": True},
    "narrow": {"tools": ["confirm", "resource_raw"]},
}


@pytest.fixture
def http():
    tokens = [Token(name, name + TOKEN, **limits) for name, limits in LIMITS.items()]
    return Http(port=0, tokens=tokens)


@pytest.fixture
def web(http):
    return lambda name, revision=NEW: Web(http.url, revision, name + TOKEN)


def test_a_token_limited_to_some_tools_has_only_the_resources_and_prompts_named(served, web):
    def lists(name):
        methods = "resources/list", "resources/templates/list", "prompts/list"
        results = [web(name).ask(method)["result"] for method in methods]
        keys = "resources", "resourceTemplates", "prompts"
        return [each["name"] for key, got in zip(keys, results, strict=True) for each in got[key]]

    assert lists("reader") == ["long", "raw", "book", "review"]
    assert lists("narrow") == ["raw"]
    narrow, review = web("narrow"), {"type": "ref/prompt", "name": "review"}
    assert narrow.ask("resources/read", uri="lib://bytes")["result"]["contents"]
    for refused in (
        narrow.ask("resources/read", uri="lib://long"),
        narrow.ask("resources/read", uri="lib://books/a/1"),
        web("narrow", OLD).ask("resources/subscribe", uri="lib://long"),
        narrow.ask("prompts/get", name="review", arguments={"pages": "1"}),
        narrow.ask("completion/complete", ref=review, argument={"name": "tone", "value": ""}),
    ):
        assert refused["error"]["message"].startswith("error[not_found]")


def test_a_question_is_answered_only_by_the_caller_that_it_was_put_to(served, web):
    asked = web("free").ask("tools/call", name="confirm", _meta=CAN_ASK)["result"]
    yes = {key: {"action": "accept", "content": {"sure": True}} for key in asked["inputRequests"]}
    again = {"inputResponses": yes, "requestState": asked["requestState"], "_meta": CAN_ASK}
    assert web("other").ask("tools/call", name="confirm", **again)["error"]["code"] == -32602
    assert web("free").ask("tools/call", name="confirm", **again)["result"]["content"]


def test_a_limited_token_is_not_asked_whether_to_widen_the_servers_reach(project, http, web):
    outside = project.parent / "beside/a.txt"
    outside.parent.mkdir()
    outside.write_text("apple")

    def read(name):
        params = {"name": "file_read", "arguments": {"path": str(outside)}, "_meta": CAN_ASK}
        return web(name).ask("tools/call", **params)["result"]["resultType"]

    with Server(tools=[FileRead], project=project).start(http):
        assert (read("free"), read("reader")) == ("input_required", "complete")
