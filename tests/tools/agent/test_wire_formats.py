"""Which of OpenAI's two APIs is used, and a reasoning model's run over the Responses API."""

import asyncio

import pytest

from loom import Code, ContentSearch, Server
from loom_tools.agent.provider import Provider
from loom_tools.agent.tool import SubAgent
from support.calls import refused
from support.repos import write
from support.scripted_model import Cut, ScriptedModel

pytestmark = pytest.mark.slow
LOCAL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize(
    ("name", "base_url", "variable", "api"),
    [
        ("gpt-6-sol", None, None, "Responses"),
        ("gpt-4.1", None, None, "Responses"),
        ("gpt-6-sol", LOCAL, None, "Responses"),
        ("gpt-5.4", LOCAL, None, "Chat"),
        ("llama", LOCAL, None, "Chat"),
        ("llama", None, LOCAL, "Chat"),
    ],
)
def test_other_servers_get_chat_completions_if_it_can_work(
    monkeypatch, name, base_url, variable, api
):
    async def chosen():  # No request is sent.
        async with Provider("openai", name, base_url, "key").connect(1) as model:
            return type(model).__name__

    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    if variable:
        monkeypatch.setenv("OPENAI_BASE_URL", variable)
    assert asyncio.run(chosen()) == f"OpenAI{api}Model"


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    project = tmp_path_factory.mktemp("project").resolve()
    source = "class Base: ...\nclass Leaf(Base): ...\ndef make():\n    return Leaf()\n"
    write(project, {"src/a.py": source})
    with ScriptedModel("openai") as model:
        chosen = {"model.editor": "openai:gpt-6-sol", "model.max_output_tokens": 16_000}
        tools = [SubAgent, ContentSearch, Code]
        with Server(tools=tools, project=project, settings=model.settings | chosen).start() as loom:
            yield model, loom


def test_a_reasoning_model_keeps_its_thoughts_between_steps_and_can_be_given_more_room(started):
    def think_at_length(request):
        room = request["max_output_tokens"]
        return "It is at src/a.py:3." if room > 5000 else Cut("", room)

    model, loom = started
    model.play(("content_search", {"pattern": "make"}), think_at_length)
    said = loom.call("sub_agent", task="Where?")
    assert said == "It is at src/a.py:3.\n[loom] gpt-6-sol: 2 steps, 214 tokens"
    assert "a.py:3:def make" in model.heard and '"encrypted_content": "sealed"' in model.heard
    assert [request["store"] for request in model.requests] == [False, False]


def test_reasoning_that_uses_all_the_room_names_the_setting(started):
    model, loom = started
    model.play(Cut("", 16_000))
    assert "max_output_tokens = 16000" in refused(loom, "unavailable", "sub_agent", task="Where?")


@pytest.mark.parametrize(
    ("action", "name", "found"),
    [
        ("definition", "make", "def make"),
        ("implementations", "Base", "Leaf"),
        ("callers", "Leaf", "make"),
    ],
)
def test_it_can_follow_a_name_with_the_actions_of_code(started, action, name, found):
    model, loom = started
    model.play(("code", {"action": action, "name": name}), "Done.")
    loom.call("sub_agent", task="Look.", scope="src")
    result = model.requests[-1]["input"][-1]["output"]
    assert "src/a.py" in result and found in result and not result.startswith("error")
