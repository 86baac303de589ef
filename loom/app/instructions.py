"""What a model is told when it connects, true to the tools in force."""

from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.reloader import Reloader
from loom.project.project import Project
from loom.services.gateway.offers import GUIDES, Offers
from loom.telemetry import log
from loom_tools import Caller, Workspace
from loom_tools.api.budget import Budget

_BUDGET = Budget(2040, in_bytes=True)
"""Clients keep the first 2,048 bytes."""
_ONE_UPSTREAM, _ALL_UPSTREAMS = 4000, 12_000
"""The bytes that upstreams' instructions may add."""
_WAIT = 0.05
"""Seconds that a handshake waits for a decision graph that another process holds."""
_MOST_TO_MERGE = 1 << 20
"""The largest shared export that a handshake reads."""

_ADVICE = {
    "content_search": "Find code with content_search and file_search before reading whole files.",
    "file_edit": "Change a file with file_edit: it replaces one exact match or changes nothing.",
    "shell": "shell runs one command at a time; cd and exports do not persist.",
    "shell_job": "Give a server background=true and a long build wait_ms; follow with shell_job.",
    "code": "To see a file's shape or one definition, use code rather than reading it whole.",
    "doc_set": "Change JSON, YAML and TOML with doc_set, which keeps comments and layout.",
    "execute_plan": "Make a change to several files as one execute_plan: all or nothing.",
    "undo": "undo takes back a write by these tools. Its rewind puts files back whatever changed "
    "them, shell included, except in ignored folders.",
    "claim": "If other assistants work in this checkout, claim your paths first.",
    "git": "git is local, and never discards work.",
    "decision_query": "Before changing a design, ask decision_query why it is as it is.",
    "decision_log": "Record a lasting choice with decision_log, with its reason and its files, "
    "once they are edited: it comes back whenever they are opened.",
}
_WITHOUT_HISTORY = {"undo": "undo takes back a write by these tools, but not what shell did."}
_ON_COMPANION = {
    "undo": "undo takes back a write by these tools. Its rewind puts files back whatever changed "
    "them, your own tools included, except in ignored folders.",
    "decision_log": "Record a lasting choice with decision_log, with its reason and its files, "
    "once they are edited.",
}
_ON_COMPANION_WITHOUT_HISTORY = {"undo": "undo takes back a write by these tools, and no other."}


def instructions(
    project: Project,
    dispatcher: Dispatcher,
    reloader: Reloader,
    opening: str,
    caller: Caller | None = None,
    *,
    advice: bool,
    offers: Offers | None = None,
) -> str:
    """Warnings come before advice in what is kept, and the briefing gets the room that is left."""
    lines = [opening] if opening else []
    lines += [f"Paths are relative to the project, {project.root}."] if project.root else []
    if project.settings.mcp.read_only or (caller and caller.read_only):
        lines.append(
            "This server is read-only on purpose. Do not look for a way round it: "
            "describe changes to the user."
        )
    closing = [
        "A failure starts error[KIND] and says what to try. "
        "Trailing [loom] lines are the server's, not part of a file or an output.",
        *reloader.warnings,
    ]
    guides = offers.guides(caller) if offers else {}
    if guides:
        closing.append(f"These servers have instructions, at {GUIDES}NAME: {', '.join(guides)}.")
    offered = {listing["name"] for listing in dispatcher.listings(caller)}
    for line in _advice(project, offered) if advice else []:
        if _room([*lines, line, *closing]) >= 0:
            lines.append(line)
    lines = _BUDGET.shortened(lines + closing, _BUDGET.limit)
    # Hooks give the briefing on the companion surface.
    if advice and "decision_query" in offered and project.settings.mcp.surface != "companion":
        lines += filter(None, [_briefing(project, _room(lines) - 1)])
    # These come last, so that a client that keeps only the start loses none of Loom's own.
    lines += _quoted({n: text for n, text in guides.items() if offers and offers.is_listed(n)})
    return "\n".join(lines).encode(errors="replace").decode()


def _quoted(guides: dict[str, str]) -> list[str]:
    """The upstreams' instructions, each within its share of the room."""
    quoted = []
    for name, text in guides.items():
        kept = _BUDGET.head(text, min(_ONE_UPSTREAM, _ALL_UPSTREAMS // len(guides)))
        quoted.append(text if kept == text else f"{kept}\n[loom] the rest is in {GUIDES}{name}")
    return quoted


def _room(lines: list[str]) -> int:
    return _BUDGET.limit - _BUDGET.size("\n".join(lines))


def _advice(project: Project, offered: set[str]) -> list[str]:
    companion = project.settings.mcp.surface == "companion"
    true = _ADVICE | _ON_COMPANION if companion else _ADVICE
    if not project.settings.history.enabled:
        true = true | (_ON_COMPANION_WITHOUT_HISTORY if companion else _WITHOUT_HISTORY)
    return [line for name, line in true.items() if name in offered]


def _briefing(project: Project, room: int) -> str:
    from loom_tools.memory.briefing import briefing

    if not (arguments := project.workspace_arguments()):
        return ""
    try:
        workspace = Workspace(**arguments)
        return briefing(
            workspace, read_only=True, max_bytes=room, wait=_WAIT, most_to_merge=_MOST_TO_MERGE
        )
    except Exception:  # Whatever is stored, the client must still connect.
        log.exception("The briefing could not be written")
        return ""
