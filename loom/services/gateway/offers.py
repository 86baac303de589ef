"""What upstreams offer besides tools, as the protocol's handlers see it. It imports no SDK.

An upstream's instructions are the resource `loom://guide/NAME`, quoted line by line. Unless
`expose` is "search", they also follow Loom's own. Requests run as the unlisted, read-only tools
`NAME_mcp_read`, `NAME_mcp_subscribe`, `NAME_mcp_prompt` and `NAME_mcp_complete`, so
`tools.disabled` and a token's limits apply to them.
"""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from loom.dispatch.call import Call
from loom.dispatch.catalog import RELAYED
from loom.dispatch.channel import Json, is_logged
from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.limits import refusal
from loom.resources.published import Published
from loom.services.gateway import names, uris
from loom.services.gateway.link import Link
from loom.services.gateway.names import COMPLETE, GET_PROMPT, READ
from loom_tools import Caller, ToolError

GUIDES = "loom://guide/"
"""Before a server's name, the URI of its instructions."""


class Notice(NamedTuple):
    """A notification that belongs to no request."""

    message: Json
    client: object = None
    """The `Channel.client` that it is for. None stands for all."""

    def is_for(self, client: object, log_level: str) -> bool:
        level = self.message.get("params", {}).get("level")
        return self.client in (None, client) and (not level or is_logged(level, log_level))


class Target(NamedTuple):
    """A resource, a template or a prompt, by its upstream's own name for it."""

    link: Link
    theirs: str


class Offers:
    """The gateway keeps it current, and any thread may use it. With no gateway it stays empty."""

    def __init__(self, dispatcher: Dispatcher, published: Published) -> None:
        self.has_gateway = False
        self.has_had_upstreams = False
        """A capability that a client was told of is never taken back."""
        self.roots_version = 0
        """How often a client has said that its roots changed."""
        self.updated = published.changed
        self._dispatcher = dispatcher
        self._published = published
        self._links: dict[str, Link] = {}
        self._routes: dict[tuple[str, str], str] = {}
        self._listeners: set[Callable[[Notice], object]] = set()
        self._announced: dict[str, list[Json]] | None = None
        """The lists as clients know them. None until one has asked."""
        self._announcing = threading.Lock()
        """Guards the lists that clients know."""

    def install(self, links: dict[str, Link], routes: dict[tuple[str, str], str]) -> None:
        """`routes` names the unlisted tool for each server and method."""
        self._links, self._routes = links, routes
        self.has_had_upstreams |= bool(links)

    def on_notice(self, listener: Callable[[Notice], object]) -> Callable[[], object]:
        """Call `listener`, on any thread, with each notice. Returns how to stop."""
        self._listeners.add(listener)
        return partial(self._listeners.discard, listener)

    def announce(self, notice: Notice) -> None:
        for listener in self._listeners.copy():
            listener(notice)

    def note_interest(self) -> None:
        """A client is about to read a list, or to listen, so changes count from now on."""
        with self._announcing:
            self._announced = self._announced or self._lists()

    def announce_changes(self) -> None:
        """Tell clients of each list that is not as it was when they were last told."""
        with self._announcing:
            if (before := self._announced) is None:
                return
            self._announced = lists = self._lists()
        for kind, entries in lists.items():
            if entries != before[kind]:
                self.announce(Notice({"method": f"notifications/{kind}/list_changed"}))

    def resources(self, caller: Caller | None) -> list[Json]:
        guides = [
            {"uri": GUIDES + name, "name": f"{name}: instructions", "mimeType": "text/plain"}
            | {"_meta": {RELAYED: True}}
            for name in self.guides(caller)
        ]
        return guides + self._addressed("resources", "uri", caller)

    def templates(self, caller: Caller | None) -> list[Json]:
        return self._addressed("resourceTemplates", "uriTemplate", caller)

    def prompts(self, caller: Caller | None) -> list[Json]:
        allowed = list(self._open_to(caller, GET_PROMPT))
        return [
            _labelled(link, prompt) | {"name": name}
            for name, (link, prompt) in self._named_prompts().items()
            if link in allowed
        ]

    def guides(self, caller: Caller | None) -> dict[str, str]:
        """The instructions of each server that this caller can use, and what its lists lack."""
        said = {
            name: _guide(link)
            for name, link in self._links.items()
            if link.offered.get("instructions") or link.left_out
        }
        routes = self._dispatcher.routes.values() if said else ()
        usable = {r.spec.origin for r in routes if r.allowed and not refusal(caller, r.spec)}
        return {name: text for name, text in said.items() if f"upstream {name}" in usable}

    def is_listed(self, server: str) -> bool:
        link = self._links.get(server)
        return bool(link and link.server.expose == "list")

    def resource(self, uri: str, caller: Caller | None) -> Target | None:
        """An upstream's own URI is taken too, since its text may name one, if it is clear whose."""
        if (parts := uris.split(uri)) and (link := self._links.get(parts[0])):
            if not names.is_picked(link.server, parts[1]):
                said = f"The `include` or `exclude` of the server {parts[0]} leaves this URI out."
                raise ToolError(said, "not_found")
            return Target(link, parts[1])
        owners = [link for link in self._open_to(caller, READ) if _has(link, uri)]
        if len(owners) > 1:
            choices = " or ".join(uris.ours(link.server.name, uri[:200]) for link in owners)
            raise ToolError(f"Several servers have this resource. Ask for {choices}.")
        return Target(owners[0], uri) if owners else None

    def template(self, template: str) -> Target | None:
        if (parts := uris.split(template)) and (link := self._links.get(parts[0])):
            return Target(link, parts[1]) if names.is_picked(link.server, parts[1]) else None
        return None

    def prompt(self, name: str) -> Target | None:
        found = self._named_prompts().get(name)
        return Target(found[0], found[1]["name"]) if found else None

    def call(self, link: Link, method: str, params: Json) -> Call:
        """The request as a call for the router, so that limits, deadlines and spans apply to it."""
        route = self._routes.get((link.server.name, method))
        if route not in self._dispatcher.routes:
            raise ToolError(f"{route or link.server.name} is disabled in the settings.", "denied")
        returns = {GET_PROMPT: "prompt", COMPLETE: "tool"}.get(method, "resource")
        return Call(str(route), params, internal=True, returns=returns)

    def _lists(self) -> dict[str, list[Json]]:
        resources = self.resources(None) + self.templates(None)
        return {"resources": resources, "prompts": self.prompts(None)}

    def _open_to(self, caller: Caller | None, method: str) -> Iterator[Link]:
        for name, link in self._links.items():
            route = self._dispatcher.routes.get(self._routes.get((name, method), ""))
            if route and not refusal(caller, route.spec):
                yield link

    def _addressed(self, kind: str, key: str, caller: Caller | None) -> list[Json]:
        return [
            _labelled(link, entry)
            | {key: uris.ours(link.server.name, entry[key])}
            | {"name": f"{link.server.name}: {entry['name']}"}
            for link in self._open_to(caller, READ)
            for entry in link.offered.get(kind, ())
            if names.is_picked(link.server, entry[key])
        ]

    def _named_prompts(self) -> dict[str, tuple[Link, Json]]:
        found = [
            (link, prompt)
            for link in self._links.values()
            for prompt in names.picked_prompts(link.server, link.offered.get("prompts", ()))
        ]
        chosen = names.choose(
            [(link.server, each) for link, each in found], self._published.prompts
        )
        return dict(zip(chosen, found, strict=True))


def _labelled(link: Link, entry: Json) -> Json:
    """A client shows the title in place of the name, so that must say whose it is too."""
    title = {"title": f"{link.server.name}: {entry['title']}"} if "title" in entry else {}
    return entry | title | {"_meta": {RELAYED: True}}


def _has(link: Link, uri: str) -> bool:
    """Whether the upstream lists this URI, or a template that starts as it does."""
    templates = link.offered.get("resourceTemplates", ())
    starts = tuple(filter(None, (each["uriTemplate"].partition("{")[0] for each in templates)))
    return names.is_picked(link.server, uri) and (
        uri.startswith(starts) or any(r["uri"] == uri for r in link.offered.get("resources", ()))
    )


def _guide(link: Link) -> str:
    """Each line is quoted, so that none can pass for Loom's own or another server's."""
    name, lines = link.server.name, list(link.left_out)
    if said := link.offered.get("instructions"):
        how = "" if link.server.expose == "list" else ", behind mcp_search"
        lines.append(
            f"The server {name} says this of its own tools, which are named {name}_* here{how}:"
        )
        lines += [f"> {line}".rstrip() for line in said.strip().splitlines()]
    return "\n".join(lines)
