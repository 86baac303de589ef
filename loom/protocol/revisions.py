"""What each revision of MCP wants of the commonest answers. This module imports no SDK.

The SDK is the authority: tests/e2e/test_direct_calls.py compares its answers with these.
"""

from typing import Any, NamedTuple

from loom.dispatch.schema.output import Output, as_object
from loom.errors import InvalidArguments, UnknownTool
from loom.protocol.bounding import bounded
from loom.protocol.shapes import STATELESS, WITH_HANDSHAKE, Shape
from loom_tools import Budget, Result, ToolError

META_PREFIX = "io.modelcontextprotocol/"
INVALID_PARAMS, INTERNAL_ERROR = -32602, -32603
_OPEN_PAGES, _HAS_URL_ERROR = -32042, "2025-11-25"
"""The error by which an upstream has the user open pages first, and the revision that has it."""
RESTARTED = "Loom restarted during this call. It may have done part of its work."


class Revision(NamedTuple):
    stateless: bool
    """There is no handshake. Each request names its client, and each result its server."""
    rejects_arguments: bool
    """Arguments that fail the schema are a protocol error, not a failed result."""
    lacks: tuple[str, ...] = ()
    """The types of content block that came later."""

    @property
    def plain_requests(self) -> dict[str, Shape]:
        """The requests that run no tool and need no SDK, with the shape of their params."""
        return STATELESS if self.stateless else WITH_HANDSHAKE


REVISIONS = {
    "2024-11-05": Revision(
        stateless=False, rejects_arguments=True, lacks=("audio", "resource_link")
    ),
    "2025-03-26": Revision(stateless=False, rejects_arguments=True, lacks=("resource_link",)),
    "2025-06-18": Revision(stateless=False, rejects_arguments=True),
    "2025-11-25": Revision(stateless=False, rejects_arguments=False),
    "2026-07-28": Revision(stateless=True, rejects_arguments=False),
}


_UNDESCRIBED = Output()


def listed_in(version: str, listings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The entries of `tools/list`. Only a stateless revision allows output that is no object."""
    if REVISIONS[version].stateless:
        return listings
    return [
        each | {"outputSchema": as_object(each["outputSchema"])} if "outputSchema" in each else each
        for each in listings
    ]


def block_in(version: str, block: dict[str, Any]) -> dict[str, Any]:
    """A content block, in a form that the revision has."""
    if block["type"] not in REVISIONS[version].lacks:
        return block
    if block["type"] == "audio":
        resource = {"uri": "loom://audio", "mimeType": block["mimeType"], "blob": block["data"]}
        return {"type": "resource", "resource": resource}
    about = ", ".join(block[key] for key in ("name", "mimeType", "description") if block.get(key))
    return {"type": "text", "text": f"Resource {block['uri']} ({about})"}


def tool_reply(
    outcome: Result | BaseException, version: str, budget: Budget, output: Output = _UNDESCRIBED
) -> dict[str, Any]:
    """The reply to `tools/call` for what the router gave: its `result`, or its `error`."""
    revision = REVISIONS[version]
    if isinstance(outcome, UnknownTool):
        return {"error": {"code": INVALID_PARAMS, "message": outcome.message}}
    if isinstance(outcome, InvalidArguments) and revision.rejects_arguments:
        data = {"details": outcome.details}
        return {"error": {"code": INVALID_PARAMS, "message": outcome.message, "data": data}}
    if isinstance(outcome, ToolError):
        outcome = Result.failure(outcome)
    if not isinstance(outcome, Result):
        return {"error": {"code": INTERNAL_ERROR, "message": RESTARTED}}
    if outcome.error and version == _HAS_URL_ERROR and (pages := outcome.facts.get("elicitations")):
        said = outcome.text.partition("\n")[0]
        return {"error": {"code": _OPEN_PAGES, "message": said, "data": {"elicitations": pages}}}
    if revision.lacks:
        outcome = outcome._replace(blocks=[block_in(version, each) for each in outcome.blocks])
    if outcome.structured and output.wraps(needs_object=not revision.stateless):
        outcome = outcome._replace(data={"result": outcome.data})
    outcome = bounded(outcome, budget, output)
    # A program may parse the first block of a structured tool's result, so notes have their own.
    is_data = output.schema is not None and not (output.relayed or outcome.error)
    text, notes = outcome.render_apart(budget) if is_data else (outcome.render(budget), "")
    first = [{"type": "text", "text": text}] if text or not outcome.blocks else []
    last = [{"type": "text", "text": notes}] if notes else []
    result = {"content": [*first, *outcome.blocks, *last], "isError": bool(outcome.error)}
    # Only a stateless revision allows structured content that is not an object.
    if outcome.structured and (revision.stateless or isinstance(outcome.data, dict)):
        result["structuredContent"] = outcome.data
    return {"result": result}
