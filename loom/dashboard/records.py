"""A project's changes and decisions, as JSON data. Denied files are left out.

The two lists carry a `version`. Given the one that the page holds, they return None rather than
read everything again.
"""

import os
from itertools import islice
from typing import Any

from loom.project.settings.places import LOCAL_FILE, PROJECT_FILE, user_file
from loom_tools import Workspace
from loom_tools.memory.opening import reading
from loom_tools.memory.place import existing, shared_name
from loom_tools.memory.search import exact
from loom_tools.memory.targets import MARK
from loom_tools.memory.versions import version
from loom_tools.text.diff import MAX_LINES
from loom_tools.undo.file_changes import FileChange, file_changes
from loom_tools.undo.report import latest_changes
from loom_tools.undo.timeline import events, load

Data = dict[str, Any]

_MOST_FILES = 100
_LOCK_SECONDS = 2.0


def changes(workspace: Workspace, page_version: str) -> Data | None:
    rules = user_file(), workspace.root / PROJECT_FILE, workspace.root / LOCAL_FILE
    current = str(hash((*map(version, rules), *(event.id for event in events(workspace)))))
    if current == page_version:
        return None
    rows = [
        change._asdict() | {"count": len(change.files) + change.more}
        for change in latest_changes(workspace, most_files=_MOST_FILES)[0]
    ]
    return {"version": current, "changes": rows}


def change(workspace: Workspace, id: str) -> Data:
    entries, uncovered, _ = load(workspace, id)
    shown = file_changes(workspace, entries).shown
    return {
        "files": list(map(_file, shown[:_MOST_FILES])),
        "more": len(shown[_MOST_FILES:]),
        "uncovered": len(uncovered),
    }


def _file(file: FileChange) -> Data:
    lines = list(islice(file.lines(clipped=True), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        lines[MAX_LINES] = f"… cut after {MAX_LINES} lines"
    diff = "\n".join([file.remark, *lines])
    return {"name": file.name, "kind": file.kind, "diff": diff, "counts": file.counts()}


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


def decision(workspace: Workspace, id: str) -> Data:
    with reading(workspace, read_only=True, wait=_LOCK_SECONDS) as graph:
        node = graph.get(id)
        changed = [graph.place.shown(each.now or each.target) for each in graph.differences(node)]
        present = (graph.tree.find(target, was) or target for target, was in node.files.items())
        files = [
            {"name": name, "changed": name in changed}
            for name in map(graph.place.shown, present)
            if not workspace.denies(name.partition(MARK)[0])
        ]
        return node._asdict() | {"standing": graph.standing(node), "files": files}


def search(workspace: Workspace, text: str) -> Data:
    """The IDs of the nodes that match, best first."""
    with reading(workspace, read_only=True, wait=_LOCK_SECONDS) as graph:
        return {"ids": [node.id for node in exact(graph, text, -1)] if text.strip() else []}
