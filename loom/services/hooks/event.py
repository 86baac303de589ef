"""An editor's event and Loom's answer, in terms that are the same for every client."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from loom.services.hooks.shown_files import shown_files
from loom_tools.hooks.tool import Kind, Moment

Data = dict[str, Any]

_LABEL_LIMIT = 500
_IN_A_PATCH = re.compile(r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.M)


class Use(NamedTuple):
    """What a call of a built-in tool does. Paths and globs are absolute, or relative to `cwd`."""

    kind: Kind
    paths: Sequence[str] = ()
    globs: Sequence[str] = ()
    command: str = ""
    pattern: str = ""
    folder: str = ""
    """Where a command runs, if not in `cwd`."""


class Outcome(NamedTuple):
    """How a call of a built-in tool ended, as far as the editor says."""

    state: Literal["running", "ok", "failed", "refused", "stopped", "unknown"] = "ok"
    reason: str = ""
    output: str = ""


class Event(NamedTuple):
    moment: Moment
    cwd: str
    conversation: str
    prompt: str = ""
    tool: str = ""
    """The editor's name for its tool."""
    call: str = ""
    """The editor's ID for this call, if it gives one."""
    use: Use | None = None
    outcome: Outcome | None = None

    def absolute(self, paths: Sequence[str]) -> list[str]:
        return [os.path.join(self.cwd, os.path.expanduser(path)) for path in paths]

    def label(self, root: str) -> str:
        """What the history shows beside the tool's name."""
        use = self.use or Use("command")
        names = [path.removeprefix(f"{root}/") for path in self.absolute(use.paths)]
        return (use.command or ", ".join(names))[:_LABEL_LIMIT]


class Answer(NamedTuple):
    """With neither field, the editor goes on as if there were no hook."""

    refusal: str = ""
    context: str = ""


def text(data: Mapping[str, Any], *keys: str) -> str:
    """The first of these fields that holds text."""
    return next((data[key] for key in keys if data.get(key) and isinstance(data[key], str)), "")


def texts(data: Mapping[str, Any], *keys: str) -> list[str]:
    """All the text in these fields, each of which may hold one or a list."""
    values = [data.get(key) for key in keys]
    flat = [each for value in values for each in (value if isinstance(value, list) else [value])]
    return [each for each in flat if each and isinstance(each, str)]


def search(folder: str, globs: Sequence[str]) -> Use:
    """A search of a file or folder. A glob that starts with `!` only leaves files out."""
    wanted = [os.path.join(folder, glob.lstrip("/")) for glob in globs if not glob.startswith("!")]
    return Use("search", [folder or "."], wanted)


def patch(envelope: str) -> Use:
    """A write by `apply_patch`, which names its files inside the patch."""
    return Use("write", list(dict.fromkeys(map(str.strip, _IN_A_PATCH.findall(envelope)))))


def event_of(
    moment: Moment | None, data: Data, use_of: Callable[[str, Data], Use | None]
) -> Event | None:
    """An event whose fields have the names that most clients use. None if Loom passes over it.

    `use_of` says what the client's tool does, given its name and arguments.
    """
    tool, given = text(data, "tool_name"), data.get("tool_input")
    arguments = given if isinstance(given, dict) else {}
    use, is_of_a_tool = use_of(tool, arguments), moment in ("before", "after")
    if not moment or (is_of_a_tool and not use) or not os.path.isabs(cwd := text(data, "cwd")):
        return None
    if moment == "start" and data.get("source") == "resume":
        moment = "resume"
    if use and use.kind == "command":
        folder = text(arguments, "workdir", "dir_path", "working_directory", "cwd")
        shown = [os.path.join(folder, name) for name in shown_files(use.command)]
        use = use._replace(paths=shown, folder=folder)
    if use and use.kind == "search":
        use = use._replace(pattern=text(arguments, "pattern"))
    # A sub-agent has its parent's session, but has been told nothing of what the parent was.
    conversation = f"{text(data, 'session_id')} {text(data, 'agent_id')}"
    fields = text(data, "prompt"), tool, text(data, "tool_use_id")
    return Event(moment, cwd, conversation, *fields, use if is_of_a_tool else None)
