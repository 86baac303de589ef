"""An upstream's URIs as Loom's: `loom://SERVER/` and then the URI as the upstream has it.

So no two upstreams' can clash, a template stays a template, and no link has to be remembered.

That holds in links and embedded resources too, except for links to `http` and `https`. The prefix
is taken off arguments. A bare URI can be read if only one server lists it.
"""

from typing import Any

from loom.services.gateway.expand import mapped

_SCHEME = "loom://"


def ours(server: str, uri: str) -> str:
    return f"{_SCHEME}{server}/{uri}"


def split(uri: str) -> tuple[str, str] | None:
    """The server's name and its own URI, if this has the form of a relayed one."""
    server, _, theirs = uri.removeprefix(_SCHEME).partition("/")
    return (server, theirs) if uri.startswith(_SCHEME) and theirs else None


def theirs_in(server: str, arguments: Any) -> Any:
    """A model passes on the URIs that it was given, which the upstream knows without the prefix."""
    return mapped(arguments, lambda text: text.removeprefix(ours(server, "")))


def ours_in(server: str, block: dict[str, Any]) -> dict[str, Any]:
    """A content block whose URI can be read through Loom. A web address is left for the client."""
    if block["type"] == "resource":
        return block | {"resource": _linked(server, block["resource"])}
    return _linked(server, block) if block["type"] == "resource_link" else block


def _linked(server: str, link: dict[str, Any]) -> dict[str, Any]:
    if link["uri"].startswith(("http://", "https://")):
        return link
    return link | {"uri": ours(server, link["uri"])}
