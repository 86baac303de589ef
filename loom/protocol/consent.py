"""Asking the user, through the client, whether to allow what a call was refused.

The call has ended by then, so the wait costs no worker and none of the tool's time.

No question can reach a client of a revision before 2026-07-28 over stateless or JSON-only HTTP. Its
result names the `loom allow` command instead.
"""

import asyncio
import json
from typing import Any

import mcp_types as types
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from pydantic import ValidationError

from loom.dispatch.call import Call
from loom.dispatch.consent import Refusal
from loom.protocol.asking import can_ask
from loom.protocol.offering import HELD, Offering
from loom.protocol.peer import perform
from loom.protocol.sessions import Request, is_stateless
from loom_tools import Result, ToolError

Data = dict[str, Any]

_METHOD = "elicitation/create"
_MOST_QUESTIONS = 5
_ANSWER_SECONDS = 300


async def perform_with_consent(
    offering: Offering, request: Request, call: Call
) -> tuple[Result | Data, Call]:
    """As `perform`, and also gives the call that ran. One that had begun is never repeated."""
    consent, params = offering.dispatcher.consent, request.params or {}
    arguments = call.arguments
    answered = json.loads(params.get("requestState") or "{}").get(HELD)
    outcome: Result | Data
    if token := answered or (params.get("_meta") or {}).get(HELD):
        if not (held := consent.take(str(token))):
            said = "This question was answered already, or has lapsed. Nothing was run again."
            raise ToolError(said, "unavailable")
        call, outcome = held
    else:
        outcome, call = await perform(offering, request, call)
    for _ in range(_MOST_QUESTIONS):
        if not isinstance(outcome, Result):
            break
        refusal = Refusal(call, outcome)
        if answered:
            answered, answer = None, (params.get("inputResponses") or {}).get("allow")
        elif not (consent.should_ask(outcome) and can_ask(request, _METHOD)):
            break
        elif is_stateless(request):
            return {
                "resultType": "input_required",
                "inputRequests": {
                    "allow": {"method": _METHOD, "params": consent.question(refusal)}
                },
                "requestState": json.dumps({HELD: consent.hold(refusal)}),
            }, call
        else:
            answer = await _ask(request, consent.question(refusal))
        decided = await asyncio.to_thread(consent.answer, refusal, _choice(answer))
        if isinstance(decided, Result):
            return decided, call
        call = Call(call.tool, arguments, once=decided)
        outcome, call = await perform(offering, request, call)
    return outcome, call


async def _ask(request: Request, params: Data) -> types.ElicitResult | None:
    question = types.ElicitRequest.model_validate({"method": _METHOD, "params": params})
    within = ServerMessageMetadata(related_request_id=request.request_id)
    try:
        return await request.session.send_request(
            question, types.ElicitResult, _ANSWER_SECONDS, within
        )
    except (MCPError, ValidationError, TimeoutError):
        return None


def _choice(answer: object) -> object:
    """None if the user was not reached, or closed the form without choosing."""
    try:
        result = types.ElicitResult.model_validate(answer)
    except ValidationError:
        return None
    if result.action == "accept":
        return (result.content or {}).get("allow")
    return "no" if result.action == "decline" else None
