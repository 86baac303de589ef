"""How an editor's own tool ended, from the event that follows it. Each client has its own way."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

from loom.services.hooks.event import Data, Event, Outcome, text, texts

_NO_CODE = "the editor does not say whether it succeeded"
_GEMINI_ENDING = re.compile(r"^(?:Exit Code: -?[1-9]\d*|Signal: \d+)$", re.M)


def outcome_of(client: str, event: Event, data: Data) -> Outcome:
    if text(data, "hook_event_name").endswith("Failure"):
        failure = _failure(text(data, "error", "error_message"))
        return failure._replace(state="stopped") if data.get("is_interrupt") is True else failure
    if error := text(data, "error") or text(_table(data.get("tool_response"), "error"), "message"):
        return _failure(error)
    if event.use and event.use.kind == "command":
        return _COMMANDS[client](data)
    return Outcome("unknown", _NO_CODE) if client == "codex" else Outcome()


def _failure(error: str) -> Outcome:
    reason, _, output = error.strip().partition("\n")
    return Outcome("failed", re.sub("^Exit code", "exit code", reason), output)


def _by_code(code: object, output: str) -> Outcome:
    if not isinstance(code, int):
        return Outcome("unknown", _NO_CODE, output)
    return Outcome("failed" if code else "ok", f"exit code {code}", output)


def _table(within: object, key: str) -> Data:
    value = within.get(key) if isinstance(within, dict) else None
    return value if isinstance(value, dict) else {}


def _claude_code(data: Data) -> Outcome:
    """A command that fails has an event of its own."""
    response = _table(data, "tool_response")
    output = "\n".join(texts(response, "stdout", "stderr"))
    if response.get("interrupted") is True:
        return Outcome("stopped", "interrupted", output)
    if _table(data, "tool_input").get("run_in_background") is True:
        return Outcome("unknown", "it went on in the editor's background", output)
    return Outcome(output=output)


def _codex(data: Data) -> Outcome:
    return _by_code(None, text(data, "tool_response"))


def _cursor(data: Data) -> Outcome:
    given = text(data, "tool_output")
    with suppress(ValueError, RecursionError):
        if isinstance(told := json.loads(given), dict):
            output = "\n".join(texts(told, "output", "stdout", "stderr"))
            return _by_code(told.get("exitCode"), output)
    return _by_code(None, given)


def _gemini(data: Data) -> Outcome:
    """The code is a line among the last of what the model is told, unless it is 0."""
    told = text(_table(data, "tool_response"), "llmContent")
    if "Output: " not in told:  # It was cancelled, or went on in the background.
        return Outcome("unknown", told.partition("\n")[0] or _NO_CODE)
    output = told.partition("Output: ")[2].rsplit("\nProcess Group PGID: ", 1)[0]
    last_lines = "\n".join(output.split("\n")[-3:])
    if ending := _GEMINI_ENDING.search(last_lines):
        reason = ending[0].lower().replace(":", "")
        return Outcome("failed", reason, output.rpartition(ending[0])[0])
    return Outcome(output=output)


def _opencode(data: Data) -> Outcome:
    return _by_code(data.get("exit_code"), text(data, "output"))


_COMMANDS: dict[str, Callable[[Data], Outcome]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "cursor": _cursor,
    "gemini": _gemini,
    "opencode": _opencode,
}
