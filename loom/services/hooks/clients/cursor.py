"""Cursor's events, as its documentation gives them. This has never run against Cursor."""

from loom.services.hooks.event import Answer, Data, Event, Use, event_of, search, text, texts
from loom_tools.hooks.tool import Moment

MOMENTS: dict[str, Moment] = {
    "sessionStart": "start",
    "preCompact": "compacting",
    "beforeSubmitPrompt": "prompt",
    "preToolUse": "before",
    "postToolUse": "after",
    "postToolUseFailure": "after",
    "stop": "stop",
}


def read(data: Data) -> Event | None:
    usual = {
        "cwd": next(iter(texts(data, "cwd", "workspace_roots")), ""),
        "session_id": text(data, "conversation_id", "session_id"),
    }
    moment = MOMENTS.get(text(data, "hook_event_name"))
    return event_of(moment, data | usual, _use)


def _use(tool: str, arguments: Data) -> Use | None:
    match tool:
        case "Shell":
            return Use("command", command=text(arguments, "command"))
        case "Read":
            return Use("read", texts(arguments, "file_path", "path"))
        case "Grep":
            return search(text(arguments, "file_path", "path"), texts(arguments, "glob"))
        case "Write" | "Delete":
            return Use("write", texts(arguments, "file_path", "path"))
    return None


def write(data: Data, answer: Answer) -> Data:
    if reason := answer.refusal:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}
    takes_context = data["hook_event_name"] in ("sessionStart", "postToolUse")
    return {"additional_context": answer.context} if takes_context else {}
