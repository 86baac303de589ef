"""Checking what middleware returns, so that its fault is named here and reaches no client."""

import inspect
import json

from loom.dispatch.call import Call
from loom_tools import Result


class ResultChecker:
    """It serves one call. Data that the tool or an inner function gave is not checked again."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._trusted: str | None = None
        """That data as JSON, since a function may change the data itself in place."""

    def trust(self, result: Result) -> None:
        if not result.error:
            self._trusted = json.dumps(result.data)

    def checked(self, result: object) -> Result:
        """Raises TypeError or ValueError, with the repair."""
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError(
                "it returned a coroutine. Write `async def`, on any wrapper too, "
                "and `return await proceed(call)`"
            )
        if not (isinstance(result, Result) and isinstance(result.text, str)):
            raise TypeError(f"it must return a Result, such as proceed's, not {result!r:.60}")
        if isinstance(result.notes, str) or not all(isinstance(n, str) for n in result.notes):
            raise TypeError("notes must be a list of strings")
        if not all(isinstance(block, dict) and "type" in block for block in result.blocks):
            raise TypeError("blocks must be a list of content blocks, such as Image(data).block()")
        json.dumps(result._replace(data=None), allow_nan=False)
        data = json.dumps(result.data)
        if result.error or self._call.output.relayed:  # An upstream's schema is not run here.
            return result
        if data == self._trusted and result.data is None:  # It may have stopped at a question.
            return result
        if data != self._trusted:
            self._check_data(json.loads(data))
            self._trusted = data
        return result if self._call.output.schema is None else result._replace(structured=True)

    def _check_data(self, data: object) -> None:
        kind, schema = self._call.returns, self._call.output.schema
        if kind == "resource" and not (
            isinstance(data, dict) and "mimeType" in data and data.keys() & {"text", "blob"}
        ):
            raise TypeError('a resource needs Result(data={"mimeType": ..., "text": ...})')
        if kind == "prompt" and not isinstance(data, list):
            raise TypeError('a prompt needs Result(data=[{"role": ..., "content": ...}])')
        if schema is not None:
            from jsonschema import Draft202012Validator
            from jsonschema.exceptions import best_match

            if fault := best_match(Draft202012Validator(schema).iter_errors(data)):
                where = ".".join(map(str, ("data", *fault.absolute_path)))
                raise ValueError(f"{where} does not fit the output schema: {fault.message:.200}")
