"""Claude Code's events."""

from loom.services.hooks.event import Answer, Data, Event, Use, event_of, search, text, texts
from loom_tools.hooks.tool import Moment

MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "Stop": "stop",
}


def read(data: Data) -> Event | None:
    return event_of(MOMENTS.get(text(data, "hook_event_name")), data, _use)


def _use(tool: str, arguments: Data) -> Use | None:
    match tool:
        case "Bash":
            return Use("command", command=text(arguments, "command"))
        case "Read":
            return Use("read", texts(arguments, "file_path"))
        case "Grep":
            return search(
                text(arguments, "path"), text(arguments, "glob").replace(",", " ").split()
            )
        case "Write" | "Edit" | "MultiEdit" | "NotebookEdit":
            return Use("write", texts(arguments, "file_path", "notebook_path"))
    return None


def write(data: Data, answer: Answer) -> Data:
    said = {"additionalContext": answer.context}
    if answer.refusal:
        said = {"permissionDecision": "deny", "permissionDecisionReason": answer.refusal}
    return {"hookSpecificOutput": {"hookEventName": data["hook_event_name"], **said}}
