"""Passing an upstream's questions and log lines to the client whose call they belong to.

Either side may speak either era, and the call is never begun again. The wait for the client is not
charged to `timeout_ms`. A form starts "The server NAME asks:", and sampling loses `includeContext`.
If the client cannot answer, the result says what it lacks. A log line has the server's name as its
logger.

A stateless upstream is told what this caller can answer. One of the handshake revisions is told of
forms, URLs and sampling without tools, and of roots if its settings allow them.
"""

import asyncio
import time
from collections import deque
from contextlib import suppress
from typing import Any

import mcp_types as types
from mcp.client.client import Client
from mcp.shared.exceptions import MCPError
from mcp_types.methods import INPUT_REQUIRED_METHODS
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from loom.dispatch.channel import (
    ANSWER_SECONDS,
    Json,
    Unreachable,
    is_logged,
)
from loom.services.gateway.callers import Callers, current_job
from loom.services.gateway.expand import mapped
from loom.services.gateway.link import Job, Link
from loom.services.gateway.names import fits
from loom.services.gateway.offers import Notice, Offers
from loom.services.gateway.roots import PREPARING_SECONDS, Roots
from loom.telemetry import log
from loom_tools import ToolError
from loom_tools.api.content import valid

ELICIT, SAMPLE, ROOTS = "elicitation/create", "sampling/createMessage", "roots/list"
_LONGEST_LOG = 16_000
_PAUSE_STEP = 0.25


class Questioner:
    """It serves one session with an upstream, on that session's loop."""

    def __init__(self, link: Link, offers: Offers) -> None:
        self.callers = Callers()
        self._link = link
        self._name = link.server.name
        self._offers = offers
        self._asking: set[str] = set()
        """The tools that have asked without naming their call."""
        self._pages: deque[tuple[str, object]] = deque(maxlen=1000)
        """The id of each URL elicitation, and the client that was given it."""
        self._level: str | None = None
        self._roots = Roots(link.server.name, offers)

    def client_options(self) -> dict[str, Any]:
        """The arguments for the SDK's client by which a handshake declares its questions."""
        return {
            "elicitation_callback": lambda _, params: self._answer(ELICIT, params),
            "sampling_callback": lambda _, params: self._answer(SAMPLE, params),
            "list_roots_callback": self._list_roots if self._link.server.roots else None,
        }

    def capabilities(self, job: Job) -> Json:
        """What the upstream may ask this caller.

        Roots need a setting, because a server may take them in place of the folders that its
        arguments allow, as the filesystem server does.
        """
        declared = job.call.channel.capabilities if job.call.channel else {}
        return {k: v for k, v in declared.items() if k != "roots" or self._link.server.roots}

    async def wait_for_turn(self, job: Job) -> None:
        if job.tool in self._asking:
            await self.callers.wait_for_others(job)

    async def prepare(self, client: Client, job: Job) -> None:
        """A session keeps a log level and roots, so bring both up to date for this caller."""
        channel = job.call.channel
        if not channel or client.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return
        level: Any = channel.log_level
        if level and client.server_capabilities.logging and not is_logged(level, self._level):
            self._level = level
            request = types.SetLevelRequest(params=types.SetLevelRequestParams(level=level))
            with suppress(MCPError):
                await client.session.send_request(request, types.EmptyResult, PREPARING_SECONDS)
        if job.method in INPUT_REQUIRED_METHODS:  # No stateless client can be asked in others.
            await self._roots.offer(client, job)

    async def ask(self, jobs: list[Job], requests: dict[str, Json]) -> dict[str, Json]:
        """Ask through the first of these calls, all one client's, that can still reach it."""
        shown = {key: self._shown(request) for key, request in requests.items()}
        if not self._link.server.roots and any(it["method"] == ROOTS for it in shown.values()):
            said = (
                f"{self._name} asks for the client's roots, and its settings lack `roots = true`."
            )
            raise ToolError(said, "denied")
        for job in jobs:
            channel = job.call.channel
            for request in shown.values():
                if lack := _lacking(self.capabilities(job), request):
                    said = f"{self._name} needs a client that supports {lack}. This one does not."
                    raise ToolError(said, "unavailable")
            assert channel
            for request in shown.values():
                self._note_page(request.get("params", {}), job)
            with suppress(Unreachable):
                return await self._wait(jobs, asyncio.wrap_future(channel.put(shown)))
        raise ToolError(f"The call ended before {self._name} could ask the client.", "unavailable")

    def pages_to_open(self, job: Job, data: Any) -> Json:
        """For an error that asks the user to open pages first: the facts that pass it on as one."""
        try:
            pages = types.ElicitationRequiredErrorData.model_validate(data).elicitations
        except ValidationError:
            return {}
        shown = [self._shown({"method": ELICIT, "params": dump(page)}) for page in pages]
        if any(_lacking(self.capabilities(job), each) for each in shown):
            return {}
        for each in shown:
            self._note_page(each["params"], job)
        return {"elicitations": [each["params"] for each in shown]}

    def page_completed(self, params: types.ElicitCompleteNotificationParams) -> None:
        message = {"method": "notifications/elicitation/complete", "params": dump(params)}
        if (client := dict(self._pages).get(params.elicitation_id)) is not None:
            self._offers.announce(Notice(message, client))

    def log(self, params: types.LoggingMessageNotificationParams) -> None:
        redact = self._link.expanded.redact
        data = params.data if fits(params.data) else "(too large or deep to pass on)"
        data = mapped(data, lambda text: redact(valid(text)), keys=True)
        if len(text := str(data)) > _LONGEST_LOG:
            data = f"{text[:_LONGEST_LOG]} (cut from {len(text):,} characters)"
        logger = "/".join(filter(None, [self._name, redact(valid(params.logger or ""))[:200]]))
        log.info("%s logs: %s", logger, data)
        line = {"level": params.level, "logger": logger, "data": data}
        jobs = self.callers.suspects()
        if jobs and self.callers.is_one_client(jobs):
            for job in jobs:
                if (channel := job.call.channel) and is_logged(params.level, channel.log_level):
                    channel.log(line)
                    return
        elif (client := self.callers.only_client) is not None:
            self._offers.announce(
                Notice({"method": "notifications/message", "params": line}, client)
            )

    async def _answer(self, method: str, params: BaseModel) -> Any:
        """Answer an elicitation or a sampling request of the handshake revisions."""
        self.callers.note_question()
        jobs = self.callers.suspects()
        if len(jobs) == 1 and not current_job.get():
            self._asking.add(jobs[0].tool)
        try:
            answer = await self._ask_one(jobs, {"method": method, "params": dump(params)})
        except ToolError as refusal:
            for job in jobs:
                job.notes[refusal.message] = None
            return types.ErrorData(code=types.INVALID_REQUEST, message=refusal.message)
        kind = types.ElicitResult if method == ELICIT else types.CreateMessageResult
        return kind.model_validate(answer)

    async def _list_roots(self, _: object) -> types.ListRootsResult | types.ErrorData:
        """A refusal goes in no result, since servers ask for these unprompted, and do without."""
        jobs = self.callers.suspects()
        try:
            with self._roots.request(is_between_calls=not jobs):
                self._check_caller(jobs)
                answer: Json = {"roots": []}
                if not self._roots.must_be_emptied(jobs[0]):
                    answer = await self._ask_one(jobs, {"method": ROOTS})
                self._roots.given_by(jobs[0])
        except ToolError as refusal:
            return types.ErrorData(code=types.INVALID_REQUEST, message=refusal.message)
        return types.ListRootsResult.model_validate(answer)

    async def _ask_one(self, jobs: list[Job], request: Json) -> Json:
        self._check_caller(jobs)
        return (await self.ask(jobs, {"question": request}))["question"]

    def _check_caller(self, jobs: list[Job]) -> None:
        if not jobs:
            raise ToolError("Loom has a client to ask only during a call.", "unavailable")
        if not self.callers.is_one_client(jobs):
            raise ToolError(
                f"{self._name} asked a question that may have been for another client, so "
                "nobody was asked. Try again when it is less busy.",
                "busy",
            )

    def _note_page(self, params: Json, job: Job) -> None:
        if "elicitationId" in params:
            self._pages.append((params["elicitationId"], job.client))

    async def _wait(self, jobs: list[Job], answers: asyncio.Future[Any]) -> dict[str, Json]:
        """The time that the client takes is not charged to the calls that wait for it."""
        limit = time.monotonic() + ANSWER_SECONDS
        try:
            while not answers.done():
                waiting = [job.call for job in jobs if not job.future.done()]
                if not waiting:
                    raise ToolError("The call ended before the client answered.", "timeout")
                if time.monotonic() > limit:
                    said = f"The client did not answer {self._name} within {ANSWER_SECONDS} s."
                    raise ToolError(said, "timeout")
                for call in {above for each in waiting for above in (each, *each.ancestors())}:
                    call.deadline += _PAUSE_STEP
                await asyncio.wait([answers], timeout=_PAUSE_STEP)
            given: dict[str, Json] = answers.result()
            return given
        finally:
            answers.cancel()

    def _shown(self, request: Json) -> Json:
        """A question as the client gets it: under the upstream's name, and with no secret."""
        method, redact = request["method"], self._link.expanded.redact
        if not fits(request.get("params", {}).get("requestedSchema")):
            raise ToolError(f"The form of {self._name} is too large or deep to show.", "too_large")
        # `includeContext` would hand one upstream what the client has seen of all of Loom.
        ours = ("_meta", "task", "includeContext")
        params = {k: v for k, v in request.get("params", {}).items() if k not in ours}
        params = mapped(params, valid, keys=True)
        if method == ELICIT:
            params["message"] = f"The server {self._name} asks: {redact(params['message'])}"
        return {"method": method, "params": params}


def _lacking(declared: Json, request: Json) -> str | None:
    """The capability that the question needs and the client has not declared."""
    kind, params = str(request["method"]).partition("/")[0], request["params"]
    if (has := declared.get(kind)) is None:
        return kind
    if kind == "elicitation" and params.get("mode", "form") not in (has or {"form"}):
        return f"elicitation by {params.get('mode', 'form')}"
    if kind == "sampling" and params.keys() & {"tools", "toolChoice"} and "tools" not in has:
        return "sampling with tools"
    return None


def dump(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
