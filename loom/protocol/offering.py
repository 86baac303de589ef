"""What a server offers its clients, which is all that a transport knows of it."""

from typing import Any, NamedTuple, Protocol

from loom.dispatch.call import Call
from loom.dispatch.dispatcher import Dispatcher
from loom.protocol.revisions import META_PREFIX, REVISIONS, listed_in
from loom.resources.published import Published, ResourceEntry
from loom.services.gateway.names import READ
from loom.services.gateway.offers import GUIDES, Offers, Target
from loom_tools import Caller, ToolError

HELD = "loom/heldRefusal"
"""The key by which a request names its own earlier result, which waits for the user's answer."""

GUIDE = {
    "uri": "loom://guide",
    "name": "guide",
    "description": "How to use this server's tools.",
    "mimeType": "text/plain",
}
"""The built-in server's instructions as a resource, for clients that do not pass them on."""


class Instructions(Protocol):
    def __call__(self, caller: Caller | None = None, /) -> str: ...


class Offering(NamedTuple):
    name: str
    version: str
    dispatcher: Dispatcher
    published: Published
    instructions: Instructions
    """The instructions are written for each client, because the tools in force change."""
    has_guide: bool
    relayed: Offers

    def capabilities(self) -> dict[str, Any]:
        """A server offers only what it publishes, and what an upstream may come to."""
        relays = self.relayed.has_had_upstreams
        offered: dict[str, Any] = {"logging": {}, "tools": {"listChanged": True}}
        if self.published.resources or self.has_guide or relays:
            offered["resources"] = {"subscribe": True, "listChanged": relays}
        if self.published.prompts or relays:
            offered["prompts"] = {"listChanged": relays}
        if self.published.resources or self.published.prompts or relays:
            offered["completions"] = {}
        return offered

    def guide_at(self, uri: str, caller: Caller | None = None) -> str | None:
        """The guide or an upstream's instructions, if this server publishes them at that URI."""
        if uri.startswith(GUIDES):
            return self.relayed.guides(caller).get(uri.removeprefix(GUIDES))
        return self.instructions(caller) if uri == GUIDE["uri"] and self.has_guide else None

    def resource(self, uri: str, caller: Caller | None) -> tuple[ResourceEntry | None, Call]:
        """The call that reads it. An upstream's has no entry, and gives a list of contents."""
        if target := self.relayed_resource(uri, caller):
            return None, self.relayed.call(target.link, READ, {"uri": target.theirs})
        return self.published.open_to(caller).resource(uri)

    def relayed_resource(self, uri: str, caller: Caller | None) -> Target | None:
        """The server's own resources come first. One that the caller lacks is not found."""
        try:
            self.published.resource(uri)
        except ToolError:
            return self.relayed.resource(uri, caller)
        self.published.open_to(caller).resource(uri)
        return None

    def listed(self, method: str, caller: Caller | None = None) -> dict[str, Any]:
        """The result of a request for the resources, the templates or the prompts."""
        self.relayed.note_interest()
        published = self.published.open_to(caller)
        if method == "prompts/list":
            own = [each.listing for each in published.prompts.values()]
            return {"prompts": own + self.relayed.prompts(caller)}
        entries = published.resources.values()
        if method == "resources/templates/list":
            own = [each.listing for each in entries if each.template]
            return {"resourceTemplates": own + self.relayed.templates(caller)}
        own = [GUIDE] * self.has_guide + [each.listing for each in entries if not each.template]
        return {"resources": own + self.relayed.resources(caller)}


def plain_result(method: str, version: str, offering: Offering) -> dict[str, Any] | None:
    """The result of one of that revision's `plain_requests`. None leaves it to the SDK."""
    if method == "ping":
        return {}
    result: dict[str, Any] = {}
    if REVISIONS[version].stateless:
        result = {"ttlMs": 0, "cacheScope": "private"}
    if method == "tools/list":
        return result | {"tools": listed_in(version, offering.dispatcher.listings())}
    if method.endswith("/list"):  # A client may ask for these on connecting.
        is_offered = method.partition("/")[0] in offering.capabilities()
        if offering.published.resources or offering.published.prompts or not is_offered:
            return None
        return result | offering.listed(method)
    if method == "initialize":
        result["protocolVersion"] = version
        result["serverInfo"] = {"name": offering.name, "version": offering.version}
    else:
        result["supportedVersions"] = [name for name, each in REVISIONS.items() if each.stateless]
    return result | {
        "capabilities": offering.capabilities(),
        "instructions": offering.instructions(),
    }


def framed(reply: dict[str, Any], version: str, offering: Offering) -> dict[str, Any]:
    """The reply with what the SDK would add to it on its way out."""
    if "result" not in reply or not REVISIONS[version].stateless:
        return reply
    meta = {f"{META_PREFIX}serverInfo": {"name": offering.name, "version": offering.version}}
    return {"result": {**reply["result"], "resultType": "complete", "_meta": meta}}
