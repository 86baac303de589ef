"""All of server-everything, through Loom and directly, as the SDK's client sees it."""

import json
import re
import socket
from contextlib import AsyncExitStack

import anyio
import httpx2
import mcp
import mcp_types as types
import pytest
from mcp import MCPError
from mcp.client.streamable_http import streamable_http_client

from support.real_servers import EVERYTHING, from_npm, listening, substance
from support.sdk import ERAS, connect
from support.upstreams import configure
from support.web import TOKEN, serving

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.timeout(600),
    pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning"),
]

PREFIX = "loom://all/"
FOLLOWED = "demo://resource/dynamic/text/1"
PAGE = {"url": "https://example.com/sign-in", "elicitationId": "e1"}
GZIP = {"name": "a.gz", "data": "data:text/plain,hello"}
CALLS = [
    ("echo", {"message": "héllo"}),
    ("get-annotated-message", {"messageType": "error", "includeImage": True}),
    ("get-resource-links", {"count": 4}),
    ("get-resource-reference", {"resourceType": "Text", "resourceId": 2}),
    ("get-roots-list", {}),
    ("get-structured-content", {"location": "Chicago"}),
    ("get-sum", {"a": 2, "b": 3.5}),
    ("get-tiny-image", {}),
    ("gzip-file-as-resource", GZIP),
    ("gzip-file-as-resource", GZIP | {"outputType": "resource"}),
    ("trigger-elicitation-request", {}),
    ("trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
    ("trigger-sampling-request", {"prompt": "Hello"}),
    ("trigger-url-elicitation", PAGE),
]
CHECKED_APART = {
    "get-env",
    "simulate-research-query",
    "toggle-simulated-logging",
    "toggle-subscriber-updates",
}
PROMPTS = {
    "simple-prompt": {},
    "args-prompt": {"city": "Oslo"},
    "completable-prompt": {"department": "Sales", "name": "Eve"},
    "resource-prompt": {"resourceType": "Text", "resourceId": "3"},
}


@pytest.fixture(scope="module")
def everything():
    return from_npm(EVERYTHING, "mcp-server-everything")


class User:
    """What answers a client's questions, and keeps them and its notifications."""

    def __init__(self):
        self.questions, self.heard = [], []
        self.options = {
            "elicitation_callback": self.elicit,
            "sampling_callback": self.sample,
            "list_roots_callback": self.list_roots,
            "message_handler": self.hear,
            "log_level": "debug",
        }

    async def elicit(self, context, params):
        self.questions.append(params)
        content = {"name": "Zoë", "interpretation": "snake"} if params.mode == "form" else None
        return types.ElicitResult(action="accept", content=content)

    async def sample(self, context, params):
        self.questions.append(params)
        said = types.TextContent(text="Hi")
        return types.CreateMessageResult(role="assistant", content=said, model="none")

    async def list_roots(self, context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///work", name="work")])

    async def hear(self, message):
        self.heard.append(message)

    async def until_heard(self, method, text=""):
        with anyio.fail_after(20):
            while not any(it.method == method and text in repr(it) for it in self.heard):
                await anyio.sleep(0.02)


def ours(name):
    return f"all_{name.replace('-', '_')}"


def plain(model, *left_out):
    """Its data, less Loom's prefix and labels, and the time of day that some texts hold."""
    data = model.model_dump(mode="json", by_alias=True, exclude_none=True)
    for key in "_meta", "resultType", "ttlMs", "cacheScope", *left_out:
        data.pop(key, None)
    text = re.sub(rf'{PREFIX}|(?<=")all: |The server all asks: ', "", json.dumps(data))
    timed_blob = r'(dynamic/blob/\d+", [^}]*"blob": ")[^"]*'
    return json.loads(re.sub(timed_blob, r"\1", re.sub(r"\d+:\d\d:\d\d", "TIME", text)))


async def over_http(stack, url, era, user):
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60)
    wire = streamable_http_client(url, http_client=await stack.enter_async_context(http))
    return mcp.Client(wire, mode=era, **user.options)


async def relayed(client, method, field):
    entries = getattr(await getattr(client, method)(), field)
    is_ours = lambda each: "loom://guide" in getattr(each, "uri", "")  # noqa: E731
    return [each for each in entries if "loom/relayed" in (each.meta or {}) and not is_ours(each)]


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize(
    ("upstream", "loom"),
    [("stdio", "stdio"), ("streamableHttp", "stdio"), ("sse", "stdio"), ("stdio", "http")],
)
async def test_all_of_it_works_as_if_direct(everything, project, era, upstream, loom):
    user, direct_user = User(), User()
    async with AsyncExitStack() as stack:
        if upstream == "stdio":
            configure({"name": "all", "command": everything, "args": ["stdio"], "roots": True})
        else:
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            stack.enter_context(listening(everything, upstream, port))
            path = "sse" if upstream == "sse" else "mcp"
            configure({"name": "all", "url": f"http://127.0.0.1:{port}/{path}", "roots": True})
        if loom == "stdio":
            client = connect(era, project, **user.options)
        else:
            url = stack.enter_context(serving(project, "--http", "--port", 0)).url
            client = await over_http(stack, url, era, user)
        through = await stack.enter_async_context(client)
        direct = await stack.enter_async_context(
            connect("legacy", project, [everything, "stdio"], **direct_user.options)
        )
        with anyio.fail_after(60):
            while not (
                len(await relayed(through, "list_tools", "tools")) >= 17
                and await relayed(through, "list_prompts", "prompts")
                and await relayed(through, "list_resources", "resources")
            ):
                await anyio.sleep(0.05)

        await compare_resources(through, direct)
        await compare_prompts(through, direct)
        await compare_tools(through, direct)
        assert len(user.questions) == 3
        assert [plain(it, "elicitationId") for it in user.questions] == [
            plain(it, "elicitationId") for it in direct_user.questions
        ]
        await check_the_rest(through, user, era)
        [guide] = (await through.read_resource("loom://guide/all")).contents
        quoted = [line[2:] for line in guide.text.splitlines()[1:]]
        assert quoted == direct.instructions.strip().splitlines()


async def test_over_http_a_question_finds_its_caller_among_others(everything, project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    configure({"name": "all", "url": f"http://127.0.0.1:{port}/mcp", "roots": True})
    users = {era: User() for era in ERAS}
    async with AsyncExitStack() as stack:
        stack.enter_context(listening(everything, "streamableHttp", port))
        url = stack.enter_context(serving(project, "--http", "--port", 0)).url
        clients = {
            era: await stack.enter_async_context(await over_http(stack, url, era, users[era]))
            for era in ERAS
        }
        with anyio.fail_after(60):
            while len(await relayed(clients["legacy"], "list_tools", "tools")) < 17:
                await anyio.sleep(0.05)
        async with anyio.create_task_group() as calls:
            for era in ERAS * 10:
                calls.start_soon(
                    clients[era].call_tool, "all_trigger_sampling_request", {"prompt": era}
                )
    for era, user in users.items():
        assert [it.messages[0].content.text.split()[-1] for it in user.questions] == [era] * 10


async def compare_resources(through, direct):
    resources = await relayed(through, "list_resources", "resources")
    assert [*map(plain, resources)] == [*map(plain, (await direct.list_resources()).resources)]
    templates = await relayed(through, "list_resource_templates", "resource_templates")
    theirs = (await direct.list_resource_templates()).resource_templates
    assert [*map(plain, templates)] == [*map(plain, theirs)]
    assert (len(resources), len(templates)) == (7, 2)
    filled = [each.uri_template.replace("{resourceId}", "5") for each in templates]
    for uri in [each.uri for each in resources] + filled:
        own = uri.removeprefix(PREFIX)
        assert plain(await through.read_resource(uri)) == plain(await direct.read_resource(own))
    for template, own in zip(templates, theirs, strict=True):
        completed = [
            await client.complete(
                types.ResourceTemplateReference(uri=each.uri_template),
                {"name": "resourceId", "value": "4"},
            )
            for client, each in [(through, template), (direct, own)]
        ]
        assert completed[0].completion == completed[1].completion and completed[0].completion.values


async def compare_prompts(through, direct):
    prompts, theirs = await relayed(through, "list_prompts", "prompts"), await direct.list_prompts()
    assert [plain(it, "name") for it in prompts] == [plain(it, "name") for it in theirs.prompts]
    assert {each.name for each in theirs.prompts} == PROMPTS.keys()
    for name, arguments in PROMPTS.items():
        got = await through.get_prompt(ours(name), arguments)
        assert plain(got) == plain(await direct.get_prompt(name, arguments))
    for field, context in ("department", None), ("name", {"department": "Sales"}):
        completed = [
            await client.complete(
                types.PromptReference(name=name), {"name": field, "value": ""}, context
            )
            for client, name in [
                (through, "all_completable_prompt"),
                (direct, "completable-prompt"),
            ]
        ]
        assert completed[0].completion == completed[1].completion and completed[0].completion.values


async def compare_tools(through, direct):
    tools = {tool.name: tool for tool in await relayed(through, "list_tools", "tools")}
    theirs = (await direct.list_tools()).tools
    assert {tool.name for tool in theirs} == dict(CALLS).keys() | CHECKED_APART
    assert {name: tool.output_schema for name, tool in tools.items()} == {
        ours(tool.name): tool.output_schema for tool in theirs
    }
    for name, arguments in CALLS:
        result = await through.call_tool(ours(name), arguments)
        assert not result.is_error, result
        own = await direct.call_tool(name, arguments)
        assert substance(plain(result)) == substance(plain(own))
        for link in [block.uri for block in result.content if block.type == "resource_link"]:
            own = await direct.read_resource(link.removeprefix(PREFIX))
            assert plain(await through.read_resource(link)) == plain(own)


async def check_the_rest(through, user, era):
    """What differs from one process or moment to the next, or what a direct client cannot call."""

    async def call(name, **arguments):
        result = await through.call_tool(ours(name), arguments)
        assert not result.is_error, result
        return result.content[0].text

    assert "PATH" in json.loads(await call("get-env"))
    assert "python (snake)" in await call("simulate-research-query", topic="python", ambiguous=True)

    if era == "legacy":
        with pytest.raises(MCPError) as raised:
            await call("trigger-url-elicitation", errorPath=True, **PAGE)
        assert raised.value.code == types.URL_ELICITATION_REQUIRED
        await through.set_logging_level("debug")
    else:  # This revision has no such error, so the result names the page.
        failed = await through.call_tool("all_trigger_url_elicitation", PAGE | {"errorPath": True})
        assert failed.is_error and "https://modelcontextprotocol.io" in failed.content[0].text

    user.heard.clear()
    await call("toggle-simulated-logging")
    await user.until_heard("notifications/message", "logger='all'")
    await call("toggle-simulated-logging")

    async with AsyncExitStack() as stack:
        if era == "legacy":
            await through.subscribe_resource(PREFIX + FOLLOWED)
        else:
            wanted = {"resource_subscriptions": [PREFIX + FOLLOWED], "resources_list_changed": True}
            await stack.enter_async_context(through.listen(**wanted))
        user.heard.clear()
        await call("toggle-subscriber-updates")
        await user.until_heard("notifications/resources/updated", PREFIX + FOLLOWED)
        await through.call_tool("all_gzip_file_as_resource", GZIP | {"name": "b.gz"})
        await user.until_heard("notifications/resources/list_changed")
