"""What a model is told when it connects, true to the tools in force."""

from loom.dispatch.dispatcher import Dispatcher
from loom.dispatch.reloader import Reloader
from loom.project.project import Project

_LIMIT = 2000

_ADVICE = {
    "content_search": "Find code with content_search and file_search before reading whole files.",
    "file_edit": "Change a file with file_edit: it replaces one exact match or changes nothing.",
    "shell": "shell runs one command at a time; cd and exports do not persist.",
    "shell_job": "Run a server or a long build with background=true, and follow it with shell_job.",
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


def instructions(
    project: Project, dispatcher: Dispatcher, reloader: Reloader, opening: str, *, advice: bool
) -> str:
    offered = {listing["name"] for listing in dispatcher.listings()}
    lines = [opening] if opening else []
    lines += [f"Paths are relative to the project, {project.root}."] if project.root else []
    if project.settings.mcp.read_only:
        lines.append(
            "This server is read-only on purpose. Do not look for a way round it: "
            "describe changes to the user."
        )
    if advice:
        true = _ADVICE if project.settings.history.enabled else _ADVICE | _WITHOUT_HISTORY
        lines += [line for name, line in true.items() if name in offered]
    lines.append(
        "A failure starts error[KIND] and says what to try. "
        "Trailing [loom] lines are the server's, not part of a file or an output."
    )
    return "\n".join(lines + reloader.warnings).encode()[:_LIMIT].decode(errors="ignore")
