"""Putting a function's questions to the client, in the way of each era.

`ask` runs on a worker's thread, and `conclude` on the event loop once the call has ended.

A stateless client's earlier answers are kept for an hour. A question whose wording has changed is
asked again.
"""

import asyncio
import hashlib
import json
import secrets
from collections import Counter
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import mcp_types as types
from mcp.shared.exceptions import MCPError, NoBackChannelError
from mcp.shared.message import ServerMessageMetadata
from mcp_types.methods import INPUT_REQUIRED_METHODS
from pydantic import BaseModel, ValidationError

from loom.dispatch.call import Call
from loom.dispatch.channel import Questions, Unreachable
from loom.protocol.sessions import Request, is_stateless
from loom_supervisors import settle
from loom_tools import Result, ToolError
from loom_tools.api.context import Suspended

Data = dict[str, Any]


class _Kind(NamedTuple):
    capability: str
    request: type[Any]
    answer: type[BaseModel]


_KINDS = {
    "elicitation/create": _Kind("elicitation", types.ElicitRequest, types.ElicitResult),
    "sampling/createMessage": _Kind(
        "sampling", types.CreateMessageRequest, types.CreateMessageResult
    ),
    "roots/list": _Kind("roots", types.ListRootsRequest, types.ListRootsResult),
}


def _is_reachable(request: Request) -> bool:
    if is_stateless(request):
        return request.method in INPUT_REQUIRED_METHODS
    return request.session.can_send_request


def declared_by(request: Request) -> Data:
    """The client's capabilities, or none if no question can reach it during this request."""
    declared = request.session.client_capabilities
    return _dump(declared) if declared and _is_reachable(request) else {}


def can_ask(request: Request, method: str) -> bool:
    declared = getattr(request.session.client_capabilities, _KINDS[method].capability, None)
    if isinstance(declared, types.ElicitationCapability) and declared.url and not declared.form:
        return False
    return _is_reachable(request) and declared is not None


def _require(request: Request, questions: list[list[Any]]) -> None:
    methods = [method for _, method, _ in questions if not can_ask(request, method)]
    if missing := {_KINDS[method].capability: dict[str, Any]() for method in methods}:
        said = f"This needs a client that supports {' and '.join(missing)}. This one does not."
        raise ToolError(said, "unavailable", facts={"missing_capabilities": missing})


class LiveQuestions:
    """The handshake revisions: the server sends a request, and the function waits."""

    suspended = False

    def __init__(self, request: Request, loop: asyncio.AbstractEventLoop) -> None:
        self._request = request
        self._loop = loop

    def ask(self, call: Call, questions: list[list[Any]]) -> list[Data]:
        """The end of the call, at its deadline if not before, is what bounds the wait."""
        _require(self._request, questions)
        answers = asyncio.run_coroutine_threadsafe(_send(self._request, questions), self._loop)
        call.reply.add_done_callback(lambda _: answers.cancel())
        try:
            return answers.result()
        except CancelledError:
            raise ToolError("The call ended before the client answered.", "timeout") from None
        except MCPError as error:
            raise ToolError(f"The client refused: {error.error.message}", "denied") from None
        except ValidationError:
            raise ToolError("The question or the client's answer is not valid MCP.") from None

    def conclude(self, result: Result) -> Result:
        return result


class RoundTripQuestions:
    """The stateless revision: the request ends in questions, and comes again with the answers.

    `requestState`, which the SDK seals, carries the earlier answers and a digest of each question.
    An answer counts only for the question that was shown, so one that has changed is asked again.
    """

    def __init__(self, request: Request) -> None:
        self._request = request
        self._open: Data = {}
        self._asked: dict[str, str] = {}
        self._answered: Data = {}
        self._repeats: Counter[str] = Counter()

    @property
    def suspended(self) -> bool:
        return bool(self._open)

    def ask(self, call: Call, questions: list[list[Any]]) -> list[Data]:
        _require(self._request, questions)
        answers = []
        for name, method, params in questions:
            text = json.dumps([method, params], sort_keys=True)
            digest = hashlib.sha256(text.encode()).hexdigest()[:32]
            key = self._key(name or digest[:12])
            self._asked[key] = digest
            if (answer := self._answer(key, digest, method)) is None:
                self._open[key] = {"method": method, "params": params}
            else:
                self._answered[key] = answer
                answers.append(answer)
        if self._open:
            raise Suspended
        return answers

    def conclude(self, result: Result) -> Result | Data:
        if result.error and (missing := result.facts.get("missing_capabilities")):
            data = {"requiredCapabilities": missing}
            raise MCPError(types.MISSING_REQUIRED_CLIENT_CAPABILITY, result.text, data)
        if result.error or not self._open:
            return result
        state = json.dumps({"asked": self._asked, "answered": self._answered})
        return {"resultType": "input_required", "inputRequests": self._open, "requestState": state}

    def _key(self, name: str) -> str:
        """A question that is put twice has two answers."""
        self._repeats[name] += 1
        return name if self._repeats[name] == 1 else f"{name}-{self._repeats[name]}"

    def _answer(self, key: str, digest: str, method: str) -> Data | None:
        if self._state["asked"].get(key, digest) != digest:
            return None
        fresh = (self._request.params or {}).get("inputResponses") or {}
        with suppress(ValidationError):
            given = self._state["answered"].get(key, fresh.get(key))
            return _dump(_KINDS[method].answer.model_validate(given))
        return None

    @cached_property
    def _state(self) -> Data:
        state = (self._request.params or {}).get("requestState")
        return dict(json.loads(state)) if state else {"asked": {}, "answered": {}}


def ask_for_upstream(request: Request, asked: Questions) -> None:
    """Begin to ask a client of the handshake revisions. The answers may outlast this request."""
    loop = asyncio.get_running_loop()
    questions = [[key, each["method"], each["params"]] for key, each in asked.requests.items()]
    for params in (each["params"] for each in asked.requests.values()):
        if params.get("mode") == "url":  # The stateless revision has no such id.
            params.setdefault("elicitationId", secrets.token_hex(8))

    async def ask() -> None:
        outcome: object
        try:
            outcome = dict(zip(asked.requests, await _send(request, questions), strict=True))
        except NoBackChannelError:
            outcome = Unreachable()
        except MCPError as error:
            outcome = ToolError(f"The client refused: {error.error.message}", "denied")
        except ValidationError:
            outcome = ToolError("The question or the client's answer is not valid MCP.")
        settle(asked.answers, outcome)

    def withdraw(_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(task.cancel)

    task = loop.create_task(ask())
    asked.answers.add_done_callback(withdraw)


def take_answers(request: Request, asked: Questions) -> bool:
    """Pass on what a stateless request brings. Returns False if the client must be asked again."""
    given = (request.params or {}).get("inputResponses") or {}
    with suppress(ValidationError):
        answers = {
            key: _dump(_answer_kind(each["method"], each["params"]).model_validate(given.get(key)))
            for key, each in asked.requests.items()
        }
        settle(asked.answers, answers)
    return asked.answers.done()


async def _send(request: Request, questions: list[list[Any]]) -> list[Data]:
    within, answers = ServerMessageMetadata(related_request_id=request.request_id), []
    for _, method, params in questions:
        question = _KINDS[method].request.model_validate({"method": method, "params": params})
        kind = _answer_kind(method, params)
        answers.append(_dump(await request.session.send_request(question, kind, None, within)))
    return answers


def _answer_kind(method: str, params: Data | None) -> type[BaseModel]:
    return (
        types.CreateMessageResultWithTools if "tools" in (params or {}) else _KINDS[method].answer
    )


def _dump(answer: BaseModel) -> Data:
    return answer.model_dump(by_alias=True, mode="json", exclude_none=True)
