"""`loom_hook`: what Loom does at each moment of an editor's work.

A sandboxed command can send an event too, so this gives out no file's content and writes none.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from loom_tools.annotators import FileUse, annotate
from loom_tools.api.context import Context
from loom_tools.api.definition import tool
from loom_tools.api.requests import Request
from loom_tools.api.result import Result
from loom_tools.errors import ToolError
from loom_tools.hooks.guards import check_read, check_write, in_project
from loom_tools.lsp.diagnostics_requests import Rewrite
from loom_tools.memory.conversation import Conversation, forget_clients
from loom_tools.workspace.claims.store import Claim

Moment = Literal["start", "resume", "compacting", "prompt", "before", "after", "stop"]
Kind = Literal["read", "search", "write", "command"]

RECORD: Request[[], Result] = Request("hook_record", Result._make)
"""Do in the history what this call's moment requires."""
IS_OWN_SERVER: Request[[str], bool] = Request("hook_is_own_server", bool)
"""Whether the editor behind this call started the server that has this scratch folder."""

_BRIEFING_DUE = "briefing-due"


@tool(name="loom_hook", read_only=True, timeout=14)
def Hook(
    ctx: Context,
    moment: Moment,
    conversation: str,
    kind: Kind | None = None,
    paths: list[str] | None = None,
    globs: list[str] | None = None,
    read_only: bool = False,
) -> str:
    """Act on one event of an editor. The text and notes are for the model."""
    record = Conversation.of_hooks(ctx.workspace.state, conversation)
    ctx.conversation = str(record.path)
    read_only, paths = read_only or ctx.settings.read_only, paths or []
    if moment in ("start", "compacting"):
        record.forget()
        forget_clients(ctx.workspace.scratch)  # The editor keeps its server, but not what it said.
    if moment == "compacting":  # No client shows the answer to this, so the briefing must wait.
        record.add([_BRIEFING_DUE])
        return ""
    if moment == "before" and kind == "write":
        check_write(ctx.workspace, paths, read_only, lambda at: IS_OWN_SERVER.ask(ctx.host, at))
    elif moment == "before":
        check_read(ctx.workspace, paths, globs or [])
    change = None
    if kind not in ("read", "search"):
        recorded = RECORD.ask(ctx.host)
        ctx.notes += recorded.notes
        change = recorded.facts.get("change")
    if moment in ("start", "resume"):
        return _briefing(ctx, read_only)
    if moment != "after":
        return ""
    if is_briefing_due := _BRIEFING_DUE in record.told():
        record.forget()
    if paths and kind != "search":
        annotate(ctx, *_uses(ctx, paths, kind == "write", change))
    return _briefing(ctx, read_only) if is_briefing_due else ""


def _briefing(ctx: Context, read_only: bool) -> str:
    from loom_tools.memory.briefing import briefing

    def is_own(claim: Claim) -> bool:
        """The server that answers a hook may be another editor's."""
        return IS_OWN_SERVER.ask(ctx.host, claim.server)

    return briefing(ctx.workspace, read_only=read_only, is_own=is_own)


def _uses(ctx: Context, paths: Sequence[str], written: bool, change: str | None) -> list[FileUse]:
    """The project's files among `paths`, each with its old and new bytes if `change` has them."""
    workspace, entries = ctx.workspace, {}
    if change:
        from loom_tools.history.reading import reading

        with suppress(ToolError), reading(workspace) as history:
            files = history.files(change)
            entries = {entry.path: entry for entry in (files.entries if files else [])}
    uses = []
    for path in paths:
        with suppress(ToolError):
            if (real := in_project(workspace, path)) and not real.is_dir():  # As in `rg x src`.
                name, entry, edit = workspace.relative(real), entries.get(str(real)), None
                if entry and entry.after:
                    before = entry.before.content if entry.before else b""
                    edit = name, before, entry.after.content, None
                rewrite = Rewrite.of(entry) if entry and written else None
                uses.append(FileUse(name, written, edit, rewrite))
    return uses
