"""Reading an upstream's resources, templates and prompts, within limits.

`server_info` and the server's instructions say what was left out.
"""

import asyncio
import json
from itertools import accumulate
from typing import Any

from mcp.client.client import Client
from mcp.shared.exceptions import MCPError
from mcp_types import METHOD_NOT_FOUND
from mcp_types.methods import validate_server_result
from pydantic import ValidationError

from loom import jsonrpc
from loom.dispatch.catalog import RELAYED
from loom.dispatch.channel import Json
from loom.services.gateway.connect import CONNECT_SECONDS, explain
from loom.services.gateway.link import Link
from loom.services.gateway.names import fits
from loom_tools.api.budget import DEFAULT
from loom_tools.api.content import valid

LISTS = {
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}
_WORDS = {"resources": "resources", "resourceTemplates": "templates", "prompts": "prompts"}
_MOST_ENTRIES, _MOST_BYTES, _MOST_PAGES = 2000, 2 << 20, 200
_STRICTEST = "2025-11-25"
_FAULTY = "loom/faulty"


def sifted(method: str, page: Json) -> Json:
    """A page less its faulty entries, for one of which the SDK would refuse it whole."""
    kind = LISTS[method]
    if not isinstance(entries := page.get(kind), list):
        return page
    kept = [json.loads(jsonrpc.encode(each)) for each in entries if _is_valid(method, each)]
    return page | {kind: kept, "_meta": {_FAULTY: len(entries) - len(kept)}}


def instructions_of(client: Client, link: Link) -> str:
    said = link.expanded.redact(valid(client.instructions or ""))
    if len(said) <= DEFAULT.text:
        return said
    return f"{said[: DEFAULT.text]}\n(cut after {DEFAULT.text:,} of {len(said):,} characters)"


async def read_list(client: Client, link: Link, kind: str) -> tuple[list[Json], str]:
    """A list, and what it lacks. If it cannot be read, the last one stays, and the session too."""
    capabilities, name = client.server_capabilities, link.server.name
    if (capabilities.prompts if kind == "prompts" else capabilities.resources) is None:
        return [], ""
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            entries, lacks = await _pages(client, kind)
    except Exception as error:
        if isinstance(error, MCPError) and error.code == METHOD_NOT_FOUND:
            return [], ""
        cause = link.expanded.redact(explain(error))[:300]
        said = f"The server {name} did not list its {_WORDS[kind]}: {cause}"
        return link.offered.get(kind, []), said
    said = f"Of the {_WORDS[kind]} of the server {name}, Loom does not list {' or '.join(lacks)}."
    return entries, said if lacks else ""


async def _pages(client: Client, kind: str) -> tuple[list[Json], list[str]]:
    read: Any = {
        "resources": client.list_resources,
        "resourceTemplates": client.list_resource_templates,
        "prompts": client.list_prompts,
    }[kind]
    found: list[Json] = []
    cursor, faulty, size = None, 0, 0
    for _ in range(_MOST_PAGES):
        page = await read(cursor=cursor)
        faulty += (page.meta or {}).get(_FAULTY, 0)
        entries = page.model_dump(mode="json", by_alias=True, exclude_none=True)[kind]
        # Relayed ones are left out, or a Loom that listed itself would grow.
        found += [each for each in entries if RELAYED not in each.pop("_meta", {})]
        size += len(json.dumps(entries))
        cursor = page.next_cursor
        if cursor is None or len(found) >= _MOST_ENTRIES or size > _MOST_BYTES:
            break
    kept = _within_limits(found)
    lacks = [f"{faulty:,} whose entry is not valid MCP"] if faulty else []
    if cursor is not None or len(kept) < len(found):
        lacks.append(f"any after the first {len(kept):,}")
    return kept, lacks


def _within_limits(entries: list[Json]) -> list[Json]:
    sizes = accumulate(len(json.dumps(each)) for each in entries[:_MOST_ENTRIES])
    return entries[: sum(size <= _MOST_BYTES for size in sizes)]


def _is_valid(method: str, entry: Any) -> bool:
    try:
        validate_server_result(method, _STRICTEST, {LISTS[method]: [entry]})
    except ValidationError:
        return False
    return fits(entry)
