"""Gemini CLI's events. They carry no ID for a tool's call."""

from loom.services.hooks.event import Answer, Data, Event, Use, event_of, search, text, texts
from loom_tools.hooks.tool import Moment

MOMENTS: dict[str, Moment] = {
    "SessionStart": "start",
    "PreCompress": "compacting",
    "BeforeAgent": "prompt",
    "BeforeTool": "before",
    "AfterTool": "after",
    "AfterAgent": "stop",
}


def read(data: Data) -> Event | None:
    moment = MOMENTS.get(text(data, "hook_event_name"))
    # An automatic PreCompress comes on every turn, before Gemini decides whether to compress.
    if data.get("mcp_context") or (moment == "compacting" and data.get("trigger") != "manual"):
        return None
    prompt = text(data, "prompt")
    if prompt.startswith("<hook_context>"):  # `gemini -p` puts the briefing before the prompt.
        data = data | {"prompt": prompt.partition("</hook_context>")[2]}
    return event_of(moment, data, _use)


def _use(tool: str, arguments: Data) -> Use | None:
    match tool:
        case "run_shell_command":
            return Use("command", command=text(arguments, "command"))
        case "read_file":
            return Use("read", texts(arguments, "file_path"))
        case "read_many_files":
            included = texts(arguments, "include")
            return Use("read", [each for each in included if "*" not in each], included)
        case "grep_search":
            return search(text(arguments, "dir_path"), texts(arguments, "include_pattern"))
        case "write_file" | "replace":
            return Use("write", texts(arguments, "file_path"))
    return None


def write(data: Data, answer: Answer) -> Data:
    if answer.refusal:
        return {"decision": "deny", "reason": answer.refusal}
    said = {"hookEventName": data["hook_event_name"], "additionalContext": answer.context}
    return {"hookSpecificOutput": said}
