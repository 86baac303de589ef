"""An upstream's tools as Loom's: portable names and schemas.

A tool is `SERVER_TOOL`. Characters that some clients refuse become `_`, and a name that clashes or
is too long gets a stable suffix. With `LOOM_SINGLE_UNDERSCORES=1`, which `loom install grok` sets,
each run of `_` becomes one. Schemas change in these ways:

- `$ref` and `allOf` become one merged schema.
- `anyOf`, `oneOf` or a list of types keeps the choices of the first type. The description names the
  others.
- A required argument that may be null becomes optional. Left out, it is sent as null.
- An argument with no type is published as a string, but other values are passed on too.
- An `enum` that is not text, and limits such as `format` and `maxLength`, go in the description.
- An `outputSchema` is kept, unless it is invalid or has a reference that leads nowhere.
- A tool whose entry is not valid MCP is left out, and the log says why.
"""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from loom.dispatch.catalog import DESCRIPTION_LIMIT, NAME_LIMIT, RELAYED, Remote, ToolSpec
from loom.dispatch.schema.describe import Signature
from loom.dispatch.schema.portable import Schema, inline, portable
from loom.dispatch.schema.size import weigh
from loom.project.settings.model import Upstream
from loom_tools import ToolError
from loom_tools.api.definition import Options

INSIDE_A_GATEWAY = "LOOM_UPSTREAM"
"""Set for local upstreams. A Loom that finds it starts none of its own, so no chain forms."""

CALL_TOOL, READ, SUBSCRIBE = "tools/call", "resources/read", "resources/subscribe"
GET_PROMPT, COMPLETE = "prompts/get", "completion/complete"
_OTHER_METHODS = {READ: "read", SUBSCRIBE: "subscribe", GET_PROMPT: "prompt", COMPLETE: "complete"}

Listing = dict[str, Any]

_ANYTHING = {"type": "object", "properties": {}}
_UNUSABLE = _ANYTHING | {"description": "Its schema is too large, deep or faulty to be shown."}
_SCHEMA_DEPTH, _SCHEMA_BYTES = 64, 2 << 20


def is_picked(server: Upstream, address: str) -> bool:
    """Whether `include` and `exclude` let a URI, or `prompt:NAME`, through.

    Only `*` or a glob with a colon includes one. `file*` was written for tools, and must not open
    every `file:///`.
    """
    globs = [glob for glob in server.include or ["*"] if glob == "*" or ":" in glob]
    return _matches(address, globs) and not _matches(address, server.exclude)


def picked(server: Upstream, tools: Sequence[Listing]) -> list[Listing]:
    globs = server.include or ["*"]
    return [tool for tool in _not_excluded(server, tools) if _matches(tool["name"], globs)]


def picked_prompts(server: Upstream, prompts: Sequence[Listing]) -> list[Listing]:
    return [
        it for it in _not_excluded(server, prompts) if is_picked(server, f"prompt:{it['name']}")
    ]


def _not_excluded(server: Upstream, entries: Sequence[Listing]) -> list[Listing]:
    """Relayed entries are left out too, or a Loom that listed itself would grow."""
    return [
        entry
        for name, entry in {entry["name"]: entry for entry in entries}.items()
        if not _matches(name, server.exclude) and RELAYED not in entry.get("_meta", {})
    ]


def _matches(name: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def specs(offers: Sequence[tuple[Upstream, Listing]], taken: Collection[str]) -> list[ToolSpec]:
    chosen = choose(offers, taken)
    return [_spec(name, *offer) for name, offer in zip(chosen, offers, strict=True)]


def request_specs(servers: Sequence[Upstream], taken: Collection[str]) -> list[ToolSpec]:
    """The unlisted tools that stand for the other requests, such as `docs_mcp_read`."""
    requests = [(server, method) for server in servers for method in _OTHER_METHODS]
    entry = {"annotations": {"readOnlyHint": True}, "inputSchema": _ANYTHING}
    offers = [(server, entry | {"name": f"mcp_{_OTHER_METHODS[m]}"}) for server, m in requests]
    return [
        replace(spec, function=Remote(server.name, ""), method=method, listed=False)
        for spec, (server, method) in zip(specs(offers, taken), requests, strict=True)
    ]


def choose(offers: Sequence[tuple[Upstream, Listing]], taken: Collection[str]) -> list[str]:
    """Where names clash, one that needed no change keeps it, and the rest get a suffix.

    The suffix depends on the server and the tool alone, so the order of lists changes nothing.
    """
    wanted = [f"{server.name}_{tool['name']}" for server, tool in offers]
    plain = [_plain(name) for name in wanted]
    exact, all_ = Counter(wanted), Counter(plain)
    chosen = []
    for (server, tool), typed, name in zip(offers, wanted, plain, strict=True):
        alone = (exact if typed == name else all_)[name] == 1
        if not alone or name in taken or len(name) > NAME_LIMIT:
            digest = hashlib.sha256(ascii((server.name, tool["name"])).encode()).hexdigest()
            name = _plain(f"{name[: NAME_LIMIT - 7]}_{digest[:6]}")
        chosen.append(name)
    return chosen


def may_offer(server: Upstream, name: str) -> bool:
    return name.startswith(_plain(f"{server.name}_")[: NAME_LIMIT - 7])


def _plain(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]", "_", name)
    # Grok's entry sets this, because Grok skips a tool whose name holds `__`.
    return re.sub("__+", "_", name) if os.environ.get("LOOM_SINGLE_UNDERSCORES") == "1" else name


def _spec(name: str, server: Upstream, tool: Listing) -> ToolSpec:
    hints = tool.get("annotations", {})
    options = Options(
        read_only=hints.get("readOnlyHint", False),
        destructive=hints.get("destructiveHint", True),
        idempotent=hints.get("idempotentHint", False),
        open_world=hints.get("openWorldHint", True),
        timeout=server.timeout_ms / 1000,
        isolation="thread",
        workers=1,
        setup=None,
    )
    described = tool.get("description", "").encode(errors="replace")[:DESCRIPTION_LIMIT]
    published = Signature(described.decode(errors="ignore"), _schema(tool), None, [])
    return ToolSpec(
        name,
        options,
        published._replace(schema=_ANYTHING),  # The upstream is the judge of its own arguments.
        Remote(server.name, tool["name"]),
        origin=f"upstream {server.name}",
        listed=server.expose == "list",
        published=published,
        output_schema=tool.get("outputSchema"),
    )


def fits(data: Any) -> bool:
    """Whether a part of a listing is too shallow and small to spoil a whole list."""
    with suppress(ToolError):
        return weigh(data, _SCHEMA_DEPTH) <= _SCHEMA_BYTES
    return False


def bounded(schema: Schema) -> Schema:
    return schema if fits(schema) else _UNUSABLE


def _schema(tool: Listing) -> Schema:
    with suppress(Exception):
        schema = bounded({**inline(bounded(tool["inputSchema"])), "type": "object"})
        if portable(schema)["type"] == "object":
            return schema
    return _UNUSABLE
