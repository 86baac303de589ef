"""Sending a request to the model again, when that can help and there is time for it."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_ai import ModelMessage, ModelRequest, ModelResponse, ToolReturnPart
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from loom_tools.agent.failures import is_overflow, may_pass
from loom_tools.agent.results import cut

_RETRIES = 2
_FIRST_WAIT = 0.5
_SHORTEST_RESULT = 500
"""Characters. A result that is cut shorter is of no use."""


class Persistent(WrapperModel):
    """Retries passing faults, and cuts the tools' results until they fit the model's context."""

    def __init__(
        self,
        wrapped: Model,
        deadline: float,
        record: Callable[[int, ModelResponse | BaseException], None],
    ) -> None:
        super().__init__(wrapped)
        self._deadline = deadline
        self._record = record
        self.result_limit: int | None = None
        """The characters of each result that are sent, once the context has overflowed."""

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        retries = 0
        while True:
            began = time.time_ns()
            try:
                sent = [self._shortened(message) for message in messages]
                response = await super().request(sent, model_settings, model_request_parameters)
            except BaseException as error:
                self._record(began, error)
                if is_overflow(error) and self._halve_results(messages):
                    continue
                if (wait := self._wait_after(error, retries)) is None:
                    raise
                retries += 1
                await asyncio.sleep(wait)
            else:
                self._record(began, response)
                return response

    def _wait_after(self, error: BaseException, retries: int) -> float | None:
        """Seconds until the next try, or None to give up."""
        if retries == _RETRIES or not (isinstance(error, ModelAPIError) and may_pass(error)):
            return None
        if not error.retry_after:
            return _FIRST_WAIT * (retries + 1)
        # A wait that leaves no time for the work would only turn this error into a time-out.
        has_time = error.retry_after < (self._deadline - time.monotonic()) / 2
        return error.retry_after if has_time else None

    def _halve_results(self, messages: list[ModelMessage]) -> bool:
        """Lower the limit on results. False if they are already as short as is of any use."""
        parts = (part for message in messages for part in message.parts)
        sizes = [len(part.model_response_str()) for part in parts if type(part) is ToolReturnPart]
        half = (self.result_limit or max(sizes, default=0)) // 2
        if half < _SHORTEST_RESULT:
            return False
        self.result_limit = half
        return True

    def _shortened(self, message: ModelMessage) -> ModelMessage:
        if not (self.result_limit and isinstance(message, ModelRequest)):
            return message
        return replace(
            message, parts=[_cut_part(part, self.result_limit) for part in message.parts]
        )


def _cut_part(part: Any, limit: int) -> Any:
    if isinstance(part, ToolReturnPart) and isinstance(part.content, str):
        return replace(part, content=cut(part.content, limit))
    return part
