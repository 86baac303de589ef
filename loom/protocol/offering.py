"""What a server offers its clients, which is all that a transport knows of it."""

from typing import Any, NamedTuple, Protocol

from loom.dispatch.dispatcher import Dispatcher
from loom.protocol.revisions import META_PREFIX, REVISIONS, listed_in
from loom.resources.published import Published
from loom_tools import Caller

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

    def capabilities(self) -> dict[str, Any]:
        """A server offers only what it publishes. The one list that changes is the tools'."""
        offered: dict[str, Any] = {"logging": {}, "tools": {"listChanged": True}}
        if self.published.resources or self.has_guide:
            offered["resources"] = {"subscribe": True, "listChanged": False}
        if self.published.prompts:
            offered["prompts"] = {"listChanged": False}
        if self.published.resources or self.published.prompts:
            offered["completions"] = {}
        return offered

    def guide_at(self, uri: str, caller: Caller | None = None) -> str | None:
        """The guide, if this server publishes it at that URI."""
        return self.instructions(caller) if uri == GUIDE["uri"] and self.has_guide else None


def plain_result(method: str, version: str, offering: Offering) -> dict[str, Any] | None:
    """The result of one of that revision's `plain_requests`. None leaves it to the SDK."""
    if method == "ping":
        return {}
    result: dict[str, Any] = {}
    if REVISIONS[version].stateless:
        result = {"ttlMs": 0, "cacheScope": "private"}
    if method == "tools/list":
        return result | {"tools": listed_in(version, offering.dispatcher.listings())}
    if method.startswith("resources/"):  # A client may ask on connecting, since there is a guide.
        if offering.published.resources or not offering.has_guide:
            return None
        is_fixed = method == "resources/list"
        return result | ({"resources": [GUIDE]} if is_fixed else {"resourceTemplates": []})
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
