"""A project's changes and decisions, as JSON data. Denied files are left out.

The larger answers carry a `version`. Given the one that the page holds, they return None rather
than read everything again. Arguments are a query's text, and may be anything.
"""

import os
import shlex
from itertools import islice
from typing import Any

from loom.project.screen import Screen
from loom.project.settings.places import LOCAL_FILE, PROJECT_FILE, user_file
from loom_tools import ToolError, Workspace
from loom_tools.history.reading import Event, Reader
from loom_tools.history.reading import reading as reading_history
from loom_tools.memory.conflicts import conflicts_in, rivals_of
from loom_tools.memory.opening import reading
from loom_tools.memory.place import existing, shared_name
from loom_tools.memory.search import exact
from loom_tools.memory.staleness import describe
from loom_tools.memory.targets import MARK
from loom_tools.memory.versions import version
from loom_tools.text.diff import MAX_LINES, MAX_WIDTH
from loom_tools.undo.file_changes import FileChange, file_changes, with_renames_paired
from loom_tools.undo.report import Change, latest_changes
from loom_tools.undo.timeline import events, load, missing, standings

Data = dict[str, Any]

_PAGE_FILES = 100
_PAGE_LINES = 2000
_PAGE_CHARACTERS = 500_000
_LOCK_SECONDS = 2.0


def changes(
    workspace: Workspace, page_version: str, text: str = "", limit: str = ""
) -> Data | None:
    """The newest changes that have `text` in their ID, tool, label or any file's name."""
    timeline, word = events(workspace), text.strip().casefold()
    current = _version(workspace, text, limit, *(event.id for event in timeline))
    if current == page_version:
        return None
    named = _first_names_with(workspace, word) if word else {}
    screen = Screen(workspace)

    def matches(event: Event) -> bool:
        if not word or event.id in named or word in event.id or word in event.tool.casefold():
            return True
        return word in event.label.casefold() and word in _label(screen, event).casefold()

    listed, found = latest_changes(
        workspace, limit=_number(limit) or None, most_files=_PAGE_FILES, only=matches
    )
    with reading_history(workspace) as history:
        rows = [
            _row(workspace, history, each)
            | {"label": _label(screen, each), "match": named.get(each.id)}
            for each in listed
        ]
    total = sum(not event.reverts for event in timeline)
    return {"version": current, "changes": rows, "found": found, "total": total}


def change(
    workspace: Workspace, id: str, page_version: str = "", text: str = "", pages: str = ""
) -> Data | None:
    """The start of each file's diff. If some files have `text` in their names, only those."""
    timeline, word = events(workspace), text.strip().casefold()
    if not (event := next((each for each in timeline if each.id == id), None)):
        raise missing(id)
    undone = any(each.id == id and each.undone for each in standings(timeline))
    current = _version(workspace, id, undone, word, pages)
    if current == page_version:
        return None
    entries, uncovered, _ = load(workspace, id)
    every = file_changes(workspace, entries)
    wanted = [file for file in every.shown if word in file.name.casefold()] or every.shown
    files = _first_pages(wanted, _number(pages) or 1)
    return event._asdict() | {
        "version": current,
        "label": _label(Screen(workspace), event),
        "undone": undone,
        "command": _command(workspace, event, undone),
        "files": files,
        "more": len(wanted) - len(files),
        "unmatched": len(every.shown) - len(wanted),
        "hidden": every.hidden,
        "uncovered": len(uncovered),
    }


def diff(workspace: Workspace, id: str, name: str, start: str) -> Data:
    """A page of one file's whole diff, with no line shortened. `start` counts from 0."""
    shown = file_changes(workspace, load(workspace, id).entries).shown
    if not (file := next((each for each in shown if each.name == name), None)):
        raise ToolError("This change has no such file, or a deny rule hides it.", "not_found")
    rest = islice(file.lines(clipped=False), _number(start), None)
    lines, size = [], 0
    for line in rest:
        lines.append(line)
        size += len(line)
        if len(lines) == _PAGE_LINES or size > _PAGE_CHARACTERS:
            break
    return {"lines": lines, "more": sum(1 for _ in rest)}


def _label(screen: Screen, change: Event | Change) -> str:
    """A rule may be newer than the command that names its file."""
    return screen.label(change.label, change.kind == "command")


def _row(workspace: Workspace, history: Reader, change: Change) -> Data:
    """`first` and `count` take a rename as one file, unless there are too many to look through."""
    names = change.files
    if not change.more:
        names = with_renames_paired(workspace, history, change.id, names)
    return change._asdict() | {"first": next(iter(names), None), "count": len(names) + change.more}


def _version(workspace: Workspace, *parts: object) -> str:
    """It changes with any of `parts`, and with the files that hold deny rules."""
    rules = user_file(), workspace.root / PROJECT_FILE, workspace.root / LOCAL_FILE
    return str(hash((*map(version, rules), *parts)))


def _number(text: str) -> int:
    if text and not (text.isdecimal() and len(text) < 10):
        raise ToolError(f"{text[:40]!r} is not a whole number of at most nine digits.")
    return int(text or 0)


def _first_names_with(workspace: Workspace, word: str) -> dict[str, str]:
    """For each change that has one, a file with this case-folded word in its name."""
    found: dict[str, str] = {}
    with reading_history(workspace) as history:
        for id, name in history.names_with(word):
            if id not in found and workspace.admits(name):
                found[id] = name
    return found


def _command(workspace: Workspace, event: Event, undone: bool) -> str | None:
    """What reverses it, from any folder. An undo or a redo is reversed by way of its changes."""
    if event.reverts:
        return None
    verb = ["rewind"] if event.kind == "checkpoint" else ["undo", "redo"] if undone else ["undo"]
    return shlex.join(["loom", *verb, event.id, "--project", str(workspace.root)])


def _first_pages(files: list[FileChange], pages: int) -> list[Data]:
    shown, room = [], pages * _PAGE_LINES
    for file in files[: pages * _PAGE_FILES]:
        shown.append(_file(file))
        if (room := room - shown[-1]["diff"].count("\n")) <= 0:
            break
    return shown


def _file(file: FileChange) -> Data:
    """`more` counts the lines that `diff` lacks, and `clipped` says that it shortens some."""
    rest = file.lines(clipped=True)
    lines = list(islice(rest, MAX_LINES))
    clipped = any(len(line) > 1 + MAX_WIDTH for line in lines)
    if more := sum(1 for _ in rest):
        lines.append(f"… cut after {MAX_LINES} lines")
    return {
        "name": file.name,
        "kind": file.kind,
        "remark": file.remark,
        "diff": "\n".join([file.remark, *lines]),
        "counts": file.counts(),
        "more": more,
        "clipped": clipped,
    }


def decisions(workspace: Workspace, page_version: str) -> Data | None:
    """The graph's nodes, oldest first, with only what the picture needs."""
    place = existing(workspace)
    sources = [place.database if place else "", f"{workspace.root}/{shared_name(workspace)}"]
    current = str(
        [version(path) or os.urandom(8).hex() for path in sources if os.path.exists(path)]
    )
    if current == page_version:
        return None
    with reading(workspace, read_only=True, wait=_LOCK_SECONDS) as graph:
        nodes = [
            {
                "id": node.id,
                "type": node.type,
                "title": node.title,
                "parent": node.parent,
                "edge": node.edge,
                "standing": graph.standing(node),
                "confidence": node.confidence,
            }
            for node in graph.everything()
        ]
    return {"version": current, "nodes": nodes}


def marks(workspace: Workspace) -> Data:
    """The IDs of the nodes that are stale or in conflict. It reads every file that one names."""
    with reading(workspace, read_only=True, wait=_LOCK_SECONDS) as graph:
        return {
            "stale": [node.id for node in graph.stale(-1)],
            "conflict": [node.id for each in conflicts_in(graph, -1) for node in each.rivals],
            "notes": graph.notes,
        }


def decision(workspace: Workspace, id: str) -> Data:
    with reading(workspace, read_only=True, wait=_LOCK_SECONDS) as graph:
        node = graph.get(id)
        differences = graph.differences(node)
        changed = [graph.place.shown(each.now or each.target) for each in differences]
        present = (graph.tree.find(target, was) or target for target, was in node.files.items())
        files = [
            {"name": name, "changed": name in changed}
            for name in map(graph.place.shown, present)
            if not workspace.denies(name.partition(MARK)[0])
        ]
        return node._asdict() | {
            "standing": graph.standing(node),
            "files": files,
            "stale": describe(graph.tree, node, differences) if differences else None,
            "rivals": rivals_of(graph, node),
        }


def search(workspace: Workspace, text: str) -> Data:
    """The IDs of the nodes that match, best first."""
    with reading(workspace, read_only=True, wait=_LOCK_SECONDS) as graph:
        return {"ids": [node.id for node in exact(graph, text, -1)] if text.strip() else []}
