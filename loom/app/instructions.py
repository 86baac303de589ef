"""What a model is told when it connects, true to the tools in force."""

from loom.app.runtime import Runtime

GUIDE = {
    "uri": "loom://guide",
    "name": "guide",
    "description": "How to use this server's tools.",
    "mimeType": "text/plain",
}
"""The built-in server's instructions as a resource, for clients that do not pass them on."""

_LIMIT = 2000

_ADVICE = {
    "content_search": "Find code with content_search and file_search before reading whole files.",
    "file_edit": "Change a file with file_edit: it replaces one exact match or changes nothing.",
    "shell": "shell runs one command at a time; cd and exports do not persist.",
    "shell_job": "Run a server or a long build with background=true, and follow it with shell_job.",
    "code": "To see a file's shape or one definition, use code rather than reading it whole.",
    "doc_set": "Change JSON, YAML and TOML with doc_set, which keeps comments and layout.",
    "execute_plan": "Make a change to several files as one execute_plan: all or nothing.",
    "undo": "undo takes back a write by these tools, but not what shell did.",
    "claim": "If other assistants work in this checkout, claim your paths first.",
    "git": "git is local, and never discards work.",
    "decision_query": "Before changing a design, ask decision_query why it is as it is.",
    "decision_log": "Record a lasting choice with decision_log, with its reason and its files, "
    "once they are edited: it comes back whenever they are opened.",
}


def instructions(runtime: Runtime) -> str:
    offered = {listing["name"] for listing in runtime.listings()}
    lines = [runtime.server.instructions] if runtime.server.instructions else []
    lines += [f"Paths are relative to the project, {runtime.root}."] if runtime.root else []
    if runtime.settings.mcp.read_only:
        lines.append(
            "This server is read-only on purpose. Do not look for a way round it: "
            "describe changes to the user."
        )
    if runtime.server.tools is None:
        lines += [advice for name, advice in _ADVICE.items() if name in offered]
    lines.append(
        "A failure starts error[KIND] and says what to try. "
        "Trailing [loom] lines are the server's, not part of a file or an output."
    )
    return "\n".join(lines + runtime.warnings).encode()[:_LIMIT].decode(errors="ignore")


def guide_at(runtime: Runtime, uri: str) -> str | None:
    """The guide, if this server publishes it at that URI."""
    return instructions(runtime) if uri == GUIDE["uri"] and runtime.server.tools is None else None
