import json

import anyio
import mcp
import mcp_types as types
import pytest

from support.library_server import SCRIPT
from support.sdk import call, refused
from support.wire import NEW, Wire, text_of

pytestmark = pytest.mark.anyio


def user(*answers):
    """Fills in each form with the next of these, and keeps the forms in `shown`."""

    async def answer(_, form):
        answer.shown.append(form)
        return types.ElicitResult(action="accept", content=answers[len(answer.shown) - 1])

    answer.shown = []
    return answer


async def test_a_question_put_twice_has_two_answers(era, served, http):
    person = user({"sure": True}, {"sure": False, "why": "no"})
    async with mcp.Client(http.url, mode=era, elicitation_callback=person) as client:
        answers = json.loads(await call(client, "confirm", times=2))
    assert answers == [{"sure": True, "why": None}, {"sure": False, "why": "no"}]
    first, _ = person.shown
    assert first.requested_schema["properties"]["why"] == {"title": "Why", "type": "string"}


async def test_a_caller_does_not_go_on_without_its_callees_answer(era, served, http, project):
    async with mcp.Client(http.url, mode=era, elicitation_callback=user({"sure": True})) as client:
        assert await call(client, "delegate") == "marked"
    assert (project / "marks.txt").read_text() == "[{'sure': True, 'why': None}]\n"


async def test_a_form_filled_in_wrongly_is_an_error(era, served, http):
    async with mcp.Client(http.url, mode=era, elicitation_callback=user({"sure": "eh"})) as client:
        assert "sure" in await refused(client, "invalid_input", "confirm")


async def test_an_async_tool_asks_the_model_and_the_roots_together(era, served, http):
    async def model(_, request):
        said = types.TextContent(text=request.messages[0].content.text.upper())
        return types.CreateMessageResult(role="assistant", content=said, model="stub")

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri="file:///a")])

    callbacks = {"sampling_callback": model, "list_roots_callback": roots}
    async with mcp.Client(http.url, mode=era, **callbacks) as client:
        answers = json.loads(await call(client, "survey"))
    assert answers == {"model": "HELLO?", "folders": ["file:///a"]}


async def test_a_client_that_cannot_answer_is_told_in_its_eras_way(served, http):
    async with mcp.Client(http.url, mode="legacy") as client:
        assert "elicitation" in await refused(client, "unavailable", "confirm")
    async with mcp.Client(http.url, mode=NEW) as client:
        with pytest.raises(mcp.MCPError) as caught:
            await client.call_tool("confirm")
    assert caught.value.error.data == {"requiredCapabilities": {"elicitation": {}}}


async def test_an_unanswered_question_costs_one_call(served, http):
    async def silent(*_):
        await anyio.sleep_forever()

    async with mcp.Client(http.url, mode="legacy", sampling_callback=silent) as client:
        await refused(client, "timeout", "impatient", ask=True)
        assert await call(client, "impatient", ask=False) == "free"


def test_consent_counts_only_for_the_question_that_was_shown(project):
    meta = {"io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}}

    def agree(asked):
        yes = {"action": "accept", "content": {"sure": True}}
        answers = dict.fromkeys(asked["inputRequests"], yes)
        more = {"inputResponses": answers, "requestState": asked["requestState"]}
        return wire.ask("tools/call", name="confirm", _meta=meta, **more)

    (project / "subject.txt").write_text("one file")
    with Wire(project, SCRIPT) as wire:
        first = wire.ask("tools/call", name="confirm", _meta=meta)["result"]
        (project / "subject.txt").write_text("everything")
        second = agree(first)["result"]
        [question] = second["inputRequests"].values()
        assert question["params"]["message"] == "Delete everything?"
        assert agree(second | {"requestState": "{}"})["error"]["code"] == -32602
        assert json.loads(text_of(agree(second)))[0]["sure"] is True
