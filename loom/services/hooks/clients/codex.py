"""Codex's events. They have Claude Code's names and answers, but it reads files by commands."""

from loom.services.hooks.clients.claude_code import MOMENTS
from loom.services.hooks.clients.claude_code import write as write
from loom.services.hooks.event import Data, Event, Use, event_of, patch, text


def read(data: Data) -> Event | None:
    return event_of(MOMENTS.get(text(data, "hook_event_name")), data, _use)


def _use(tool: str, arguments: Data) -> Use | None:
    command = text(arguments, "command")
    if tool == "apply_patch" or (tool == "Bash" and command.lstrip().startswith("apply_patch")):
        return patch(command)
    return Use("command", command=command) if tool == "Bash" else None
