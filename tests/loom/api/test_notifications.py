from contextlib import asynccontextmanager

import anyio
import mcp
import pytest

from loom import Server
from support.library_server import SCRIPT
from support.waiting import until
from support.wire import NEW, OLD, Wire

pytestmark = pytest.mark.slow

LIST_CHANGED = "notifications/tools/list_changed"
UPDATED = "notifications/resources/updated"
NO_GIT = '[tools]\ndisabled = ["git"]\n'


def heard(wire, method):
    return wire.expect(lambda message: message.get("method") == method)


def follow(wire, uri):
    if wire.revision == OLD:
        assert wire.ask("resources/subscribe", uri=uri)["result"] == {}
    else:
        wanted = {"toolsListChanged": True, "resourceSubscriptions": [uri]}
        wire.send("subscriptions/listen", notifications=wanted)
        heard(wire, "notifications/subscriptions/acknowledged")


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_a_stdio_client_hears_that_the_tools_and_the_guide_changed(revision, repo):
    def guide():
        return wire.ask("resources/read", uri="loom://guide")["result"]["contents"][0]["text"]

    with Wire(repo, revision=revision) as wire:
        assert wire.hello["capabilities"]["tools"] == {"listChanged": True}
        assert "git is local" in guide() == wire.hello["instructions"]
        follow(wire, "loom://guide")
        (repo / ".loom.toml").write_text(NO_GIT)
        heard(wire, LIST_CHANGED)
        assert heard(wire, UPDATED)["params"]["uri"] == "loom://guide"
        assert "git is local" not in guide()


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_a_client_gets_only_the_levels_and_resources_that_it_asked_for(revision, project):
    def levels(**meta):
        wire.ask("tools/call", name="chatter", _meta=meta)
        assert heard(wire, UPDATED)["params"]["uri"] == "lib://long"
        return [wire.unclaimed.pop(0)["params"]["level"] for _ in list(wire.unclaimed)]

    with Wire(project, SCRIPT, revision) as wire:
        follow(wire, "lib://long")
        if revision == OLD:
            assert levels() == ["info", "error"]
            wire.ask("logging/setLevel", level="warning")
            assert levels() == ["error"]
        else:
            assert levels() == []
            assert levels(**{"io.modelcontextprotocol/logLevel": "info"}) == ["info", "error"]


@asynccontextmanager
async def listening(era, url):
    """Gives the client, and an async function that waits for the tool list to change."""
    changed = anyio.Event()

    async def hear(message):
        if getattr(message, "method", None) == LIST_CHANGED:
            changed.set()

    async with mcp.Client(url, mode=era, message_handler=hear) as client:
        if era == "legacy":
            await client.list_tools()
            yield client, changed.wait
        else:
            async with client.listen(tools_list_changed=True) as events:
                yield client, lambda: anext(aiter(events))


@pytest.mark.anyio
async def test_an_http_client_hears_of_a_change_and_a_later_one_gets_the_new_guide(
    era, project, http
):
    with Server(project=project, instructions="Be brief.").start(http) as running:
        async with listening(era, http.url) as (client, change):
            (project / ".loom.toml").write_text(NO_GIT)
            with anyio.fail_after(20):
                await change()
            assert "git" not in [each.name for each in (await client.list_tools()).tools]
        async with mcp.Client(http.url, mode="legacy" if era == "legacy" else "auto") as later:
            assert later.server_capabilities.tools.list_changed
            assert later.instructions.startswith("Be brief.")
            assert "git is local" not in later.instructions
        until(lambda: not running.supervisor.dispatcher._listeners)


@pytest.mark.anyio
async def test_a_transports_restart_leaves_no_subscription(era, served, http):
    dispatcher = served.supervisor.dispatcher
    async with listening(era, http.url):
        assert dispatcher._listeners
        [transport] = [c for c in served.supervisor.which_children() if c.id == "transport"]
        transport.actor.kill()
        until(
            lambda: (
                not dispatcher._listeners and not served.supervisor.offering.published._listeners
            )
        )


@pytest.mark.anyio
async def test_each_request_is_measured_with_its_outcome(served, http, monkeypatch):
    recorded = []
    monkeypatch.setattr("loom.protocol.exchange.record_operation", lambda *a: recorded.append(a))
    async with mcp.Client(http.url, mode=NEW) as client:
        await client.list_prompts()
        await client.call_tool("chatter", {"wrong": 1})
        with pytest.raises(mcp.MCPError):
            await client.read_resource("lib://no")
    assert {(method, revision, error) for method, revision, _, error in recorded} >= {
        ("prompts/list", NEW, None),
        ("tools/call", NEW, "tool_error"),
        ("resources/read", NEW, "-32602"),
    }
