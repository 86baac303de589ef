"""What a model is told when it connects, true to the tools in force."""

from loom.runtime import Runtime

_LIMIT = 2000

_ADVICE = {
    "content_search": "Find code with content_search and file_search before reading whole files.",
    "file_edit": "Change a file with file_edit: it replaces one exact match or changes nothing.",
    "shell": "shell runs one command at a time; cd and exports do not persist.",
    "git": "git is local, and never discards work.",
    "decision_query": "Before changing a design, ask decision_query why it is as it is.",
    "decision_log": "Record a lasting choice with decision_log, with its reason and its files, "
    "once they are edited: it comes back whenever they are opened.",
}


def instructions(runtime: Runtime) -> str:
    offered = {listing["name"] for listing in runtime.listings()}
    lines = [f"Paths are relative to the project, {runtime.root}."] if runtime.root else []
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
