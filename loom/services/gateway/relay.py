"""One call to an upstream, and its answer as a Result."""

import asyncio
import json

from mcp.client.client import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import INVALID_PARAMS, CallToolResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from opentelemetry import context

from loom.dispatch.schema.check import convert
from loom.services.gateway.connect import explain
from loom.services.gateway.expand import Expanded
from loom.services.gateway.images import with_images_vetted
from loom.services.gateway.link import Job
from loom_tools import ErrorKind, Result, ToolError


class Broken(Exception):
    """The connection failed, rather than the call."""


async def relay(client: Client, job: Job, expanded: Expanded) -> Result:
    async def progress(progress: float, total: float | None, message: str | None) -> None:
        job.call.report(progress, total, message and expanded.redact(message))

    context.attach(job.call.trace)  # For this task alone. The SDK sends it on in `_meta`.
    try:
        # On the upstream's own thread, so that a costly schema delays no other server's calls.
        arguments = convert(job.schema, job.call.arguments)
        answer = await client.call_tool(
            job.tool, arguments, progress_callback=progress if job.call.on_progress else None
        )
        result = _result(answer, expanded)
        if any(block["type"] == "image" for block in result.blocks):
            return await asyncio.to_thread(with_images_vetted, result)
        return result
    except ToolError as refusal:
        return Result.failure(refusal)
    except (ConnectionClosedError, SessionNotFoundError) as error:
        raise Broken(explain(error)) from None
    except MCPError as error:
        if expanded.server.url and await _session_is_lost(client):
            raise Broken(f"it refuses its session: {error.message}") from None
        said = f"{expanded.server.name} answered {error.code}: {error.message}"
        if error.data is not None:
            said += f"\n{expanded.redact(json.dumps(error.data, ensure_ascii=False))}"
        return Result(
            said, error="invalid_input" if error.code == INVALID_PARAMS else "command_failed"
        )
    except Exception as error:
        said = f"The answer of {expanded.server.name} could not be used: {explain(error)}"
        return Result(expanded.redact(said), error="command_failed")


async def _session_is_lost(client: Client) -> bool:
    """A restarted server should answer an old session with 404, but many say 400 instead."""
    if client.protocol_version in MODERN_PROTOCOL_VERSIONS:  # These have no session.
        return False
    try:
        await client.list_tools()
    except Exception:
        return True
    return False


def _result(answer: CallToolResult, expanded: Expanded) -> Result:
    data = answer.model_dump(mode="json", by_alias=True, exclude_none=True)
    blocks, structured = data["content"], answer.structured_content
    # All its text as one block, which is bounded as any result is.
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    others = [block for block in blocks if block["type"] != "text"]
    if answer.is_error:
        text, structured = expanded.redact_all([text, structured], keys=True)
        others = [block for block in others if expanded.redact_all(block) == block]
    error: ErrorKind | None = "command_failed" if answer.is_error else None
    return Result(text, others, structured, error, structured=structured is not None)
