"""One request to an upstream, and its answer as a Result.

Several text blocks become one, before any images, and are cut to the client's result size. A tool
that runs only as a task is a plain tool, whose task Loom waits for.
"""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import mcp_types as types
from mcp.client.client import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from opentelemetry import context
from pydantic import BaseModel

from loom.dispatch.channel import Json
from loom.dispatch.schema.check import convert
from loom.project.sandbox.hiding import Newcomers
from loom.project.settings.places import logins_folder
from loom.services.gateway import uris
from loom.services.gateway.callers import current_job
from loom.services.gateway.connect import explain
from loom.services.gateway.expand import mapped
from loom.services.gateway.following import Following
from loom.services.gateway.images import with_images_vetted
from loom.services.gateway.link import Job, Link
from loom.services.gateway.listing import LISTS, sifted
from loom.services.gateway.names import CALL_TOOL, COMPLETE, GET_PROMPT, READ, SUBSCRIBE, is_picked
from loom.services.gateway.questions import Questioner, dump
from loom_tools import ErrorKind, Result, ToolError
from loom_tools.api.content import valid

_MOST_ROUNDS = 20
"""How often one call may be answered with questions."""
_POLL_SECONDS = 0.1
_RESOURCE_NOT_FOUND = -32002
_KINDS: dict[int, ErrorKind] = {
    types.INVALID_PARAMS: "invalid_input",
    types.MISSING_REQUIRED_CLIENT_CAPABILITY: "unavailable",
}


class Broken(Exception):
    """The connection failed, rather than the call."""


class Relay:
    """It serves one session with an upstream, on that session's loop."""

    def __init__(
        self, client: Client, link: Link, questioner: Questioner, following: Following
    ) -> None:
        self._client = client
        self._link = link
        self._name = link.server.name
        self._expanded = link.expanded
        self._questioner = questioner
        self._following = following
        self._newcomers = Newcomers(str(logins_folder())) if link.server.sandbox else None

    async def perform(self, job: Job) -> Result:
        context.attach(job.call.trace)  # For this task alone. The SDK sends it on in `_meta`.
        await self._questioner.wait_for_turn(job)
        with self._questioner.callers.during(job):
            try:
                result = await self._request(job)
            except ToolError as refusal:
                result = Result.failure(refusal)
            except (ConnectionClosedError, SessionNotFoundError) as error:
                raise Broken(explain(error)) from None
            except MCPError as error:
                if self._expanded.server.url and await _session_is_lost(self._client):
                    raise Broken(f"it refuses its session: {error.message}") from None
                result = self._refusal(job, error)
            except Exception as error:
                said = f"The answer of {self._name} could not be used: {explain(error)}"
                result = Result(self._expanded.redact(said), error="command_failed")
        if result.error and self._newcomers and (too_new := self._newcomers.blamed_in(result.text)):
            job.notes[f"{too_new}; the user can restart Loom"] = None
        if any(block["type"] == "image" for block in result.blocks):
            result = await asyncio.to_thread(with_images_vetted, result)
        return result._replace(notes=[*result.notes, *job.notes]) if job.notes else result

    async def _request(self, job: Job) -> Result:
        params, session = job.call.arguments, self._client.session
        await self._questioner.prepare(self._client, job)
        if job.method == SUBSCRIBE:
            await self._following.subscribe(set(params["uris"]))
            return Result()
        if job.method == COMPLETE:
            return await self._complete(params)
        if job.method == READ:
            answer = await self._in_rounds(job, session.read_resource, params["uri"])
            contents = [it | {"uri": uris.ours(self._name, it["uri"])} for it in answer["contents"]]
            return Result(data=mapped(contents, valid))
        if job.method == GET_PROMPT:
            arguments = uris.theirs_in(self._name, params["arguments"])
            answer = await self._in_rounds(job, session.get_prompt, params["name"], arguments)
            messages = [it | {"content": self._ours(it["content"])} for it in answer["messages"]]
            described = self._expanded.redact(valid(answer.get("description", "")))
            return Result(described, data=mapped(messages, valid))
        return await self._call_tool(job)

    async def _call_tool(self, job: Job) -> Result:
        async def progress(progress: float, total: float | None, message: str | None) -> None:
            job.call.report(progress, total, message and self._expanded.redact(message))

        # On the upstream's own thread, so that a costly schema delays no other server's calls.
        arguments = convert(job.schema, job.call.arguments)
        if self._client.server_capabilities.resources:
            arguments = uris.theirs_in(self._name, arguments)
        job.as_task = job.tool in self._link.task_tools
        report = progress if job.call.on_progress else None
        send = self._client.session.call_tool
        answer = await self._in_rounds(job, send, job.tool, arguments, None, report)
        blocks, structured = answer["content"], answer.get("structuredContent")
        # All its text as one block, which is bounded as any result is.
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        others = [self._ours(block) for block in blocks if block["type"] != "text"]
        if answer.get("isError"):
            text, structured = self._expanded.redact_all([text, structured], keys=True)
            others = [block for block in others if self._expanded.redact_all(block) == block]
        error: ErrorKind | None = "command_failed" if answer.get("isError") else None
        return Result(text, others, structured, error, structured=structured is not None)

    async def _complete(self, params: Json) -> Result:
        if not self._client.server_capabilities.completions:
            return Result(data={"values": []})
        request = types.CompleteRequest.model_validate({"params": params})
        answer = await self._client.session.send_request(request, types.CompleteResult)
        return Result(data=mapped(dump(answer.completion), valid))

    async def _in_rounds(self, job: Job, send: Any, *arguments: Any) -> Json:
        """An upstream of the stateless revision ends a request in questions, and wants it again."""
        again: Json = {}
        rounds = 0
        while True:
            answer = await send(*arguments, **again, allow_input_required=True)
            if not isinstance(answer, types.InputRequiredResult):
                data = dump(answer)
                if isinstance(answer, types.CallToolResult):
                    data["structuredContent"] = answer.structured_content
                return data
            again = {"request_state": answer.request_state}
            if not answer.input_requests:  # It is not ready. The call's deadline bounds this.
                await asyncio.sleep(_POLL_SECONDS)
            elif (rounds := rounds + 1) > _MOST_ROUNDS:
                said = f"{self._name} still had questions after {_MOST_ROUNDS} rounds of them."
                raise ToolError(said, "command_failed")
            else:
                asked = {key: dump(each) for key, each in answer.input_requests.items()}
                again["input_responses"] = await self._questioner.ask([job], asked)

    def _ours(self, block: Json) -> Json:
        """A link that cannot be read through Loom is left as it is."""
        uri = block.get("resource", block).get("uri")
        if uri and self._client.server_capabilities.resources and is_picked(self._link.server, uri):
            return uris.ours_in(self._name, block)
        return block

    def _refusal(self, job: Job, error: MCPError) -> Result:
        said = f"{self._name} answered {error.code}: {error.message}"
        if error.data is not None:
            said += f"\n{self._expanded.redact(json.dumps(error.data, ensure_ascii=False))}"
        if job.method == READ and error.code in (_RESOURCE_NOT_FOUND, types.INVALID_PARAMS):
            return Result(said, error="not_found")
        result = Result(said, error=_KINDS.get(error.code, "command_failed"))
        if error.code == types.URL_ELICITATION_REQUIRED and job.method == CALL_TOOL:
            return result._replace(facts=self._questioner.pages_to_open(job, error.data))
        return result


async def on_the_way(questioner: Questioner, message: Any, send: Any) -> Json | BaseModel:
    """The middleware of the SDK's client. It sees requests and results as they are on the wire."""
    job = current_job.get()
    if job and types.CLIENT_CAPABILITIES_META_KEY in message.meta:
        # A stateless upstream is told what this caller can answer, so that it may do without.
        channel = job.call.channel
        meta: Json = {types.CLIENT_CAPABILITIES_META_KEY: questioner.capabilities(job)}
        if channel and channel.log_level:
            meta[types.LOG_LEVEL_META_KEY] = channel.log_level
        message = message.with_meta(meta)
    elif job and job.as_task and message.method == CALL_TOOL:
        return await _as_task(message, send)
    result: Json = await send(message)
    return sifted(message.method, result) if message.method in LISTS else result


async def _as_task(message: Any, send: Any) -> Json | BaseModel:
    """A tool that runs only as a task is waited for here, so that any client can call it."""
    begun: Json = await send(replace(message, params={**message.params, "task": {}}))
    if "task" not in begun:
        return begun
    session, id = message.context, begun["task"]["taskId"]
    try:
        request = types.GetTaskPayloadRequest(params=types.GetTaskPayloadRequestParams(task_id=id))
        result: BaseModel = await session.send_request(request, types.CallToolResult)
        return result
    except asyncio.CancelledError:
        with suppress(MCPError):
            cancel = types.CancelTaskRequest(params=types.CancelTaskRequestParams(task_id=id))
            await session.send_request(cancel, types.CancelTaskResult, 1)
        raise


async def _session_is_lost(client: Client) -> bool:
    """A restarted server should answer an old session with 404, but many say 400 instead."""
    if client.protocol_version in MODERN_PROTOCOL_VERSIONS:  # These have no session.
        return False
    try:
        await client.list_tools()
    except Exception:
        return True
    return False
