"""opencode's events, as Loom's own plugin, `opencode.js`, sends them."""

from typing import get_args

from loom.services.hooks.event import Answer, Data, Event, Use, event_of, patch, search, text, texts
from loom_tools.hooks.tool import Moment

_MOMENTS: dict[str, Moment] = {moment: moment for moment in get_args(Moment)}


def read(data: Data) -> Event | None:
    return event_of(_MOMENTS.get(text(data, "event")), data, _use)


def _use(tool: str, arguments: Data) -> Use | None:
    match tool:
        case "bash":
            return Use("command", command=text(arguments, "command"))
        case "read":
            return Use("read", texts(arguments, "filePath"))
        case "grep":
            return search(text(arguments, "path"), texts(arguments, "include"))
        case "write" | "edit" | "multiedit":
            return Use("write", texts(arguments, "filePath"))
        case "patch" | "apply_patch":
            return patch(text(arguments, "patchText"))
    return None


def write(data: Data, answer: Answer) -> Data:
    return answer._asdict()
