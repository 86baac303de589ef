import json

import mcp
import mcp_types as types
import pytest

pytestmark = pytest.mark.anyio


async def failure(request):
    with pytest.raises(mcp.MCPError) as caught:
        await request
    return caught.value.error


async def test_resources_are_listed_and_read_whole(era, served, http):
    async with mcp.Client(http.url, mode=era) as client:
        listed = (await client.list_resources()).resources
        [template] = (await client.list_resource_templates()).resource_templates
        [long] = (await client.read_resource("lib://long")).contents
        [raw] = (await client.read_resource("lib://bytes")).contents
        [book] = (await client.read_resource("lib://books/top%20row/4")).contents
    assert [each.uri for each in listed] == ["lib://long", "lib://bytes"]
    assert (template.uri_template, template.description) == (
        "lib://books/{shelf}/{number}",
        "A book.",
    )
    assert long.text == "x" * 100_000
    assert (raw.blob, raw.mime_type) == ("AP8=", "font/ttf")
    assert json.loads(book.text) == {"shelf": "top row", "next": 5}
    assert book.mime_type == "application/json"


async def test_a_failed_read_has_its_eras_code_and_a_crash_costs_one_read(era, served, http):
    missing = -32002 if era == "legacy" else -32602
    codes = {"lib://no": missing, "lib://books/empty/1": missing, "lib://books/a/b": -32602}
    async with mcp.Client(http.url, mode=era) as client:
        for uri, code in (codes | {"lib://books/burning/1": -32603}).items():
            error = await failure(client.read_resource(uri))
            assert (error.code, error.data) == (code, {"uri": uri})
        assert (await client.read_resource("lib://books/a/1")).contents


async def test_a_prompt_takes_typed_arguments_and_is_not_a_tool(era, served, http):
    async with mcp.Client(http.url, mode=era) as client:
        [listed] = (await client.list_prompts()).prompts
        user, assistant = (await client.get_prompt("review", {"pages": "2"})).messages
        assert "pages is required" in (await failure(client.get_prompt("review"))).message
        assert "'review'?" in (await failure(client.get_prompt("reveiw"))).message
        assert (await failure(client.call_tool("prompt_review", {"pages": 1}))).code == -32602
    arguments = [(each.name, each.required, each.description) for each in listed.arguments]
    assert arguments == [("pages", True, "How many to read."), ("tone", False, None)]
    assert (user.role, user.content.text) == ("user", "Read 3, kind.")
    assert (assistant.role, assistant.content.type) == ("assistant", "image")


async def test_arguments_complete_from_a_literal_or_a_function(era, served, http):
    review = types.PromptReference(name="review")
    book = types.ResourceTemplateReference(uri="lib://books/{shelf}/{number}")
    async with mcp.Client(http.url, mode=era) as client:
        tones = (await client.complete(review, {"name": "tone", "value": "K"})).completion
        shelves = (await client.complete(book, {"name": "shelf", "value": "s"})).completion
    assert tones.values == ["kind", "keen"]
    assert shelves.values == [f"s{number}" for number in range(100)]
    assert (shelves.total, shelves.has_more) == (150, True)
