"""Answering a tool's questions from a test, and keeping what the tool told its client.

A form's answer is a dict, a model, or None to decline. Too few answers raise AssertionError.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from loom.api.questions import Form, Roots, Sample


class Asked(NamedTuple):
    """A question that a tool put."""

    kind: type
    """`Form`, `Sample` or `Roots`."""
    text: str
    """The form's message, or the prompt."""
    params: dict[str, Any]
    """The whole question, as MCP sends it."""


Answers = Iterable[Any] | Callable[[Asked], Any]

_KINDS = {kind.method: kind for kind in (Form, Sample, Roots)}
_WANTED = {
    Form: "a dict, a model, or None to decline",
    Sample: "text",
    Roots: "a list of URIs",
}


class Transcript:
    """What tools have told and asked their client, in order."""

    def __init__(self, answers: Answers | None) -> None:
        if isinstance(answers, str | dict):
            raise TypeError(f"answers= takes a list or a function. Write answers=[{answers!r}].")
        self.answers: Any = answers if answers is None or callable(answers) else list(answers)
        """Those that are left, or the function that gives them. With None, nothing can be asked."""
        self.questions: list[Asked] = []
        self.reports: list[tuple[float, float | None, str | None]] = []
        """Each report of progress: how far, of what total, and its message."""
        self.logs: list[tuple[str, str]] = []
        """Each line of the log: its level and its message."""

    def _answer(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        """The next answer, as MCP sends it. A fault in the test is an AssertionError."""
        kind = _KINDS[method]
        text = params["messages"][-1]["content"].get("text") if kind is Sample else None
        asked = Asked(kind, text or params.get("message", ""), params)
        self.questions.append(asked)
        question = f"{kind.__name__}({asked.text!r})"
        if not self.answers:
            raise AssertionError(f"No answer is left for {question}. Add one to answers=.")
        given = self.answers(asked) if callable(self.answers) else self.answers.pop(0)
        answer = to_jsonable_python(given)
        if kind is Form and answer is None:
            return {"action": "decline"}
        if kind is Form and isinstance(answer, dict):
            filled = {name: value for name, value in answer.items() if value is not None}
            return {"action": "accept", "content": filled}
        if kind is Sample and isinstance(answer, str):
            content = {"type": "text", "text": answer}
            return {"role": "assistant", "content": content, "model": "loom.testing"}
        if kind is Roots and isinstance(answer, list):
            return {"roots": [{"uri": uri} for uri in answer]}
        raise AssertionError(f"The answer to {question} must be {_WANTED[kind]}, not {given!r}.")
