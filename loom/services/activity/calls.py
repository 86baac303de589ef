"""What the record says of a call through the router.

Of a built-in tool it keeps only the arguments that say what the call was for, and never a file's
content or what was typed at a job. Of another tool it keeps the start of each argument. Only a
command's output is kept. Of any other failure it keeps one line, since the rest may quote a file.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from loom.dispatch.catalog import ToolSpec
from loom.project.masking import MASK, Mask
from loom.project.secret_names import SECRET_NAME
from loom.services.activity.entry import Entry, Kind, State

_ACTIONS = ("action", "operation", "query_type", "node_type", "status")
_SUBJECTS = ("command", "title", "task", "pattern", "search_term", "name", "selector", "intent")
_REFERENCES = ("glob", "change", "since", "to", "job", "id", "ref", "message")
_WORDS = _ACTIONS + _SUBJECTS + _REFERENCES
_PATHS = ("path", "file_path", "paths", "file", "files", "from")
_KINDS: dict[str, Kind] = {"shell": "command", "decision_log": "decision"}
_REFUSALS = {"denied", "read_only", "outside_project", "claimed", "not_configured", "busy"}
_MOST_PATHS = 50
_MOST_ARGUMENTS = 12
_VALUE_LIMIT = 120


class Asked(NamedTuple):
    """A call as it came. Its arguments have not been checked, and may be anything."""

    key: str
    parent: str
    started: float
    tool: str
    spec: ToolSpec | None
    client: str
    arguments: Mapping[str, Any]


class Answered(NamedTuple):
    ended: float
    error: str
    first_line: str
    rest: str
    """The end of what follows the first line. Without an error, the end of the whole text."""
    facts: Mapping[str, Any]
    place: str


def entry_of(asked: Asked, answered: Answered | None, root: str, mask: Mask) -> Entry:
    spec, arguments = asked.spec, asked.arguments
    kind: Kind = "call"
    paths: list[str] = []
    folder = ""
    if spec and spec.built_in:
        kind = _KINDS.get(asked.tool, "call")
        if isinstance(cwd := arguments.get("cwd"), str) and cwd not in ("", ".", root):
            folder = in_project(cwd, root)
        subject, paths = _of_built_in(arguments, root, folder)
    else:
        subject = " ".join(_of_another(arguments, mask))
        paths = [path for path in _texts(arguments, _PATHS) if path][:_MOST_PATHS]
    fields = asked.tool, subject, asked.client, "", asked.parent, paths, folder
    entry = Entry(asked.key, kind, asked.started, *fields)
    return _ended(entry, asked, answered) if answered else entry


def in_project(path: str, root: str) -> str:
    """A path as the project names it, or whole if it is outside."""
    return os.path.normpath(path).removeprefix(f"{root}/")


def _ended(entry: Entry, asked: Asked, answered: Answered) -> Entry:
    error, facts = answered.error, answered.facts
    state: State = "refused" if error in _REFUSALS else "failed" if error else "ok"
    reason, output = answered.first_line, answered.rest if _runs_a_command(asked) else ""
    if error == "cancelled":
        state, reason = "stopped", "cancelled"
    elif not error and "job" in facts:
        reason = f"goes on as job {facts['job']}"
    elif not error and entry.kind == "command":
        reason = "exit code 0"
    elif not error and entry.kind == "decision":
        output = " ".join(_texts(asked.arguments, ["description"]))
    return entry._replace(
        state=state,
        ended=answered.ended,
        error=error,
        reason=reason,
        output=output,
        change=str(facts.get("change") or facts.get("checkpoint") or ""),
        decision=str(facts.get("decision") or ""),
        place=answered.place,
    )


def _runs_a_command(asked: Asked) -> bool:
    """A job's output is in the job's own row."""
    if not (asked.spec and asked.spec.built_in and (label := asked.spec.options.command)):
        return False
    with suppress(Exception):  # It expects arguments that have been checked.
        return bool(label(asked.arguments))
    return False


def _of_built_in(arguments: Mapping[str, Any], root: str, folder: str) -> tuple[str, list[str]]:
    """The subject, and the paths in it."""
    of_git = _value(arguments, "args")
    given = {**of_git, **arguments} if isinstance(of_git, dict) else arguments
    words = list(_texts(given, _WORDS))
    named = list(_texts(given, _PATHS))
    if isinstance(operations := _value(given, "operations"), list):
        steps = [each for each in operations if isinstance(each, dict)]
        words += dict.fromkeys(word for step in steps for word in _texts(step, ("op", "glob")))
        named += (path for step in steps for path in _texts(step, ("path", "from", "to")))
    paths = list(dict.fromkeys(in_project(os.path.join(folder, path), root) for path in named))
    listed = ", ".join(paths[:_MOST_PATHS])
    if more := len(paths[_MOST_PATHS:]):
        listed += f" and {more:,} more"
    if listed and ("pattern" in given or "name" in given or "selector" in given):
        words.append("in")
    if "title" in given and len(words) > 1:
        words[0] += ":"
    elif listed:
        words.append(listed)
    if given.get("dry_run") in (True, "true"):
        words.append("(dry run)")
    return " ".join(words), paths[:_MOST_PATHS]


def _of_another(arguments: Mapping[str, Any], mask: Mask) -> Iterator[str]:
    for number, (name, value) in enumerate(arguments.items()):
        if number == _MOST_ARGUMENTS:
            yield "…"
            return
        if name != "key" and SECRET_NAME.search(str(name)):
            text = MASK
        elif isinstance(value, str):
            text = mask(value)
        else:
            text = mask(json.dumps(_small(value), ensure_ascii=False))
        yield f"{name}={text[:_VALUE_LIMIT]}{'…' if text[_VALUE_LIMIT:] else ''}"


def _small(value: Any, depth: int = 3) -> Any:
    """The start of a value of any size."""
    if isinstance(value, dict) and depth:
        pairs = zip(range(_MOST_ARGUMENTS), value.items(), strict=False)
        return {str(name)[:100]: _small(each, depth - 1) for _, (name, each) in pairs}
    if isinstance(value, list | tuple) and depth:
        return [_small(each, depth - 1) for each in value[:_MOST_ARGUMENTS]]
    if isinstance(value, str):
        return value[:1000]
    return value if value is None or isinstance(value, int | float) else "…"


def _value(arguments: Mapping[str, Any], name: str) -> Any:
    """A list or an object may come as text."""
    value = arguments.get(name)
    if isinstance(value, str) and value.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _texts(arguments: Mapping[str, Any], names: Iterable[str]) -> Iterator[str]:
    for name in filter(arguments.__contains__, names):
        value = _value(arguments, name) if name in ("paths", "files") else arguments[name]
        for each in value if isinstance(value, list) else [value]:
            if each and isinstance(each, str | int):
                yield str(each)
