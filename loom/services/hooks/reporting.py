"""Telling the record of activity what an editor's own tools do."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

from loom.services.hooks.event import Event, Outcome


class Activity(Protocol):
    """The part of the activity service that hooks use."""

    def note_prompt(self, client: str, conversation: str, prompt: str) -> None: ...

    def note_turn_ended(self, conversation: str) -> None: ...

    def note_editors_tool(
        self,
        client: str,
        conversation: str,
        call: str,
        *,
        tool: str,
        is_command: bool,
        subject: str,
        paths: Sequence[str],
        folder: str,
        state: Any,
        reason: str,
        output: str,
        change: str,
    ) -> None: ...


def report(
    activity: Activity,
    client: str,
    conversation: str,
    event: Event,
    root: str,
    refusal: str,
    change: str,
) -> None:
    if event.moment == "stop":
        activity.note_turn_ended(conversation)
    if not (use := event.use):
        return
    named = event.absolute([use.folder, *use.paths, *use.globs])
    folder, *paths = (_relative(path, root) for path in named)
    subject = use.command or ", ".join(paths)
    if use.pattern:
        subject = f"{use.pattern} in {subject}"
    outcome = event.outcome or Outcome("running" if event.moment == "before" else "ok")
    if refusal:
        outcome = Outcome("refused", refusal.partition("\n")[0])
    is_command = use.kind == "command"
    activity.note_editors_tool(
        client,
        conversation,
        event.call or f"{event.tool} {subject}",
        tool=event.tool,
        is_command=is_command,
        subject=subject,
        paths=paths,
        folder=folder if is_command and folder != "." else "",
        state=outcome.state,
        reason=outcome.reason,
        output=outcome.output if is_command else "",
        change=change,
    )


def _relative(path: str, root: str) -> str:
    """The editor may know the project by a link."""
    for spelled in os.path.normpath(path), os.path.realpath(path.replace("\0", "")):
        if f"{spelled}/".startswith(f"{root}/"):
            return spelled[len(root) + 1 :] or "."
    return os.path.normpath(path)
