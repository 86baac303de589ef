"""How a tool asks a language server, and what it gets back."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from loom_tools.api.context import Context
from loom_tools.api.requests import LANGUAGE_SERVER, Data
from loom_tools.errors import ToolError

State = Literal["ready", "indexing", "starting", "missing", "untrusted", "failed", "none"]
Question = tuple[str, Data]
"""A request's method and params."""

_TIME_TO_REPLY = 1.0
"""Seconds of its call that a tool keeps, to say that no answer came."""


class Failed(NamedTuple):
    """It stands for the result of a question that was not answered. It is false, as None is."""

    reason: str

    def __bool__(self) -> bool:
        return False


class Answers(NamedTuple):
    server: str
    """The server's name, such as `ty`. It is empty if the state is `none`."""
    state: State
    """`indexing` means that results may be partial or late. The states after it have none."""
    caveat: str
    """A sentence for the model, on how far to trust the results. It is empty when `ready`."""
    capabilities: Data
    results: list[Any]
    """For each question, the server's result or a `Failed`. One can fail even when `ready`."""

    @classmethod
    def unanswered(cls, server: str, state: State, caveat: str, count: int) -> "Answers":
        return cls(server, state, caveat, {}, [Failed(caveat)] * count)

    @classmethod
    def from_json(cls, data: Data) -> "Answers":
        results = [
            Failed(each["error"]) if "error" in each else each["result"] for each in data["results"]
        ]
        return cls(**{**data, "results": results})

    def to_json(self) -> Data:
        results = [
            {"error": each.reason} if isinstance(each, Failed) else {"result": each}
            for each in self.results
        ]
        return {**self._asdict(), "results": results}


def ask(
    ctx: Context,
    path: str | os.PathLike[str],
    questions: Sequence[Question],
    texts: Mapping[Any, str] | None = None,
    seconds: float = 20,
) -> Answers:
    """Ask the server for the language and root of `path`. This never raises.

    `texts` maps paths to text that stands in for the disk's, for these questions only. The server
    is first told what has changed on disk, and given the documents that the questions name.
    """
    overlay = {os.fspath(name): text for name, text in (texts or {}).items()}
    seconds = max(0, min(seconds, ctx.time_left() - _TIME_TO_REPLY))
    try:
        data = LANGUAGE_SERVER.ask(ctx.host, os.fspath(path), list(questions), overlay, seconds)
    except ToolError as error:
        return Answers.unanswered("", "failed", str(error), len(questions))
    return Answers.from_json(data)
