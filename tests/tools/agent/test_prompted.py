"""`native_tools = false`, against a server that, like llama.cpp, may take no notice of tools."""

import json

import pytest

from loom import ContentSearch, DirectoryList, FileRead, Server
from loom_tools.agent.tool import SubAgent
from support.repos import write
from support.scripted_model import Cut, ScriptedModel

pytestmark = pytest.mark.slow
SEARCH = json.dumps({"tool": "content_search", "pattern": "needle"})
ANSWER = json.dumps({"answer": "It is 1.", "source": "a.py:2"})


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    project = tmp_path_factory.mktemp("project").resolve()
    write(project, {"a.py": "\nneedle = 1\n", "long": "a line of some length\n" * 600})
    with ScriptedModel("openai") as model:
        settings = model.settings | {"model.native_tools": False, "model.max_steps": 3}
        tools = [SubAgent, ContentSearch, FileRead, DirectoryList]
        with Server(tools=tools, project=project, settings=settings).start() as loom:
            yield model, loom


def allowed(request):
    schema = request["response_format"]["json_schema"]["schema"]
    replies = schema.get("anyOf", [schema])
    return {each["properties"].get("tool", {"enum": ["answer"]})["enum"][0] for each in replies}


def test_the_model_must_look_before_it_answers_and_answer_at_its_last_step(agent):
    model, loom = agent
    model.play(SEARCH, json.dumps({"tool": "file_read", "path": "long", "offset": 1}), ANSWER)
    said = loom.call("sub_agent", task="Look.")
    assert said == "It is 1. (a.py:2)\n[loom] scripted: 3 steps, 321 tokens"
    first, second, last = map(allowed, model.requests)
    assert "answer" not in first and last == {"answer"}
    assert second == {"answer", "content_search", "file_read"}
    messages = model.requests[-1]["messages"]
    assert [each["role"] for each in messages] == ["system", *["user", "assistant"] * 4, "user"]
    assert "a.py:2:needle = 1" in messages[-3]["content"] and len(messages[-1]["content"]) < 2400
    assert not any("tools" in request for request in model.requests)


@pytest.mark.parametrize("answer", ["It is 1. (a.py:2)", f"```json\n{ANSWER}\n```"])
def test_a_server_need_not_enforce_the_schema(agent, answer):
    model, loom = agent
    model.play(json.dumps({"tool": "shell", "command": "ls"}), SEARCH, answer)
    assert loom.call("sub_agent", task="Look.").startswith("It is 1. (a.py:2)\n[loom] scripted")
    assert "Unknown tool" in model.heard


def test_a_first_lookup_that_fails_is_followed_by_a_search(agent):
    model, loom = agent
    model.play(json.dumps({"tool": "file_read", "path": "gone", "offset": 1}), SEARCH, ANSWER)
    assert loom.call("sub_agent", task="Look.").startswith("It is 1.")
    assert allowed(model.requests[1]) == {"content_search"}


def test_an_answer_that_was_cut_is_still_taken_out_of_its_json(agent):
    model, loom = agent
    model.play(SEARCH, Cut('{"answer": "It is 1.", "source": "a.py:2:needle =', 4096))
    said = loom.call("sub_agent", task="Look.")
    assert said.startswith("It is 1. (a.py:2:needle =)\n[loom] the model's answer was cut")


def test_arguments_may_come_in_an_object_and_a_source_without_its_line(agent):
    model, loom = agent
    wrapped = {"tool": "content_search", "arguments": {"pattern": "needle"}}
    model.play(json.dumps(wrapped), json.dumps({"answer": "It is 1.", "source": "a.py"}))
    assert loom.call("sub_agent", task="Look.").startswith("It is 1. (a.py)\n")
    assert "a.py:2" in model.requests[-1]["messages"][-1]["content"]


def test_a_source_that_names_no_place_is_left_out(agent):
    model, loom = agent
    model.play(SEARCH, json.dumps({"answer": "It is 1.", "source": "resolved by ty"}))
    assert loom.call("sub_agent", task="Look.").startswith("It is 1.\n")
