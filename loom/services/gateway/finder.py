"""`mcp_search` and `mcp_call`, which stand in the list for the tools that are kept out of it."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from loom.dispatch.catalog import Remote, ToolSpec
from loom.dispatch.schema.describe import describe
from loom_tools import AtLeast, Budget, Result, tool

SEARCH, CALL = "mcp_search", "mcp_call"


@tool(read_only=True)
def mcp_search(query: str = "", limit: Annotated[int, AtLeast(1)] = 5) -> None:
    """Find tools of other servers by keywords, with their arguments; run one with mcp_call. An
    empty query lists every name."""


@tool(open_world=True, timeout=86_400)
def mcp_call(name: str, arguments: dict[str, Any] | None = None) -> None:
    """Run a tool that mcp_search found."""


def specs(servers: Sequence[str], read_only: bool) -> list[ToolSpec]:
    """The functions above give the signatures. The gateway does the work."""
    search, call = (
        ToolSpec(each.name, each.options, describe(each.function, each.name), Remote("", each.name))
        for each in (mcp_search, mcp_call)
    )
    described = f"{search.signature.description} Servers: {', '.join(servers)[:500]}."
    # Some clients send an object with no declared fields only as an empty one.
    as_text = {"name": {"type": "string"}, "arguments": {"description": "A JSON object."}}
    published = call.signature._replace(schema={**call.signature.schema, "properties": as_text})
    return [
        replace(search, signature=search.signature._replace(description=described)),
        replace(call, options=call.options._replace(read_only=read_only), published=published),
    ]


def search(
    hidden: Sequence[ToolSpec], notes: list[str], budget: Budget, query: str = "", limit: int = 5
) -> Result:
    words = _words(query)
    scored = [(-_score(spec, words), spec.name, spec) for spec in hidden]
    found = [spec for score, _, spec in sorted(scored, key=lambda row: row[:2]) if score]
    if not found:
        names = " ".join(spec.name for spec in hidden)
        said = f"No tool matches. There are: {names}" if words else names
        return Result(said if hidden else "There are no tools to search.", notes=notes)
    entries: list[str] = []
    room = budget.text
    for spec in found[:limit]:
        fields = {key: spec.listing[key] for key in ("name", "description", "inputSchema")}
        entry = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
        if (room := room - budget.size(f"{entry}\n")) < 0 and entries:
            break
        entries.append(entry)
    more = [spec.name for spec in found[len(entries) :]]
    also = [f"also: {' '.join(more[:40])}"] if more else []
    return Result("\n".join(entries), notes=also + notes)


def _score(spec: ToolSpec, words: set[str]) -> int:
    name, description = _words(spec.name), _words(spec.listing["description"])
    return 3 * len(words & name) + len(words & description) + 5 * (words == name)


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", spaced)}
