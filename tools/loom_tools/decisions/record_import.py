"""Making a node of each record in a folder, and bringing those nodes up to date.

A record's id follows from the first path that git has for it, and its version is dated by its last
commit. So clones that import at different times make the same node, and the newer text wins.

A clone that lacks a rename's history, as a shallow one may, makes a second node unless it already
has the first. The next import that sees both has one supersede the other.

A record with no status, or an unknown one, counts as accepted. One that is superseded by no record
of the folder is abandoned. Its files are those that exist when it is imported or changed.
"""

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from rapidfuzz import fuzz

from loom_tools import Workspace
from loom_tools.decisions.record_folder import RecordFolder
from loom_tools.decisions.record_history import Past, pasts
from loom_tools.decisions.record_layouts import Record, number_and_slug
from loom_tools.memory import opening, wording
from loom_tools.memory.conflicts import conflicts_in
from loom_tools.memory.graph import Graph
from loom_tools.memory.node import (
    DESCRIPTION_LIMIT,
    FILES_LIMIT,
    TITLE_LIMIT,
    Node,
    Origin,
    Status,
    as_word,
    checked,
    id_of,
    just_after,
    quoted,
)

_CUT = "\n\n(The record goes on.)"
_ALIKE = 70
"""Of 100, how alike the texts of a record must be before and after a rename that git lacks."""


class Imported(NamedTuple):
    added: int
    updated: int
    unchanged: int
    remarks: list[str]


def import_records(workspace: Workspace, folder: RecordFolder) -> Imported:
    """All or nothing. It leaves alone a node whose record is as it was at the last import."""
    place = opening.home_of(workspace)
    top = f"{workspace.root}/".removesuffix(place.prefix)
    stored = {path: place.stored(path) for path in folder.records}
    history = pasts(top, stored.values()) if folder.is_inside else {}
    past = {path: history.get(name, Past([name], [])) for path, name in stored.items()}
    named = {path: folder.files_named(path) for path in folder.records}
    superseded = {old for olds in folder.supersedes.values() for old in olds}
    remarks, added, updated = list(folder.remarks), 0, 0
    with opening.writing(workspace) as graph:
        present = set(stored.values())
        held = graph.records()
        gone = [n for n in held if _path(n) not in present and not os.path.exists(top + _path(n))]
        ids = _ids(graph, folder.records, past, held, gone)
        ids, doubles = _without_doubles(ids, folder.records, past, held)
        current = set(ids.values())
        changed = set()
        for path, record in folder.records.items():
            old = graph.find(ids[path])
            older = {*(ids[each] for each in folder.supersedes[path]), *doubles[path]}
            if old and old.record:  # To delete a superseded record does not revive its node.
                older |= set(old.record.supersedes) - current
            node = _node(ids[path], stored[path], record, older, path in superseded)
            if old and old.record == node.record:
                continue
            version = max(past[each].updated() for each in [path, *folder.supersedes[path]])
            files = {graph.place.stored(name): was for name, was in named[path].items()}
            node = node._replace(
                created=f"{record.day}T00:00:00.000000Z" if record.day else past[path].created(),
                updated=version,
                files=dict(list(files.items())[:FILES_LIMIT]),
                source=path,
            )
            graph.put(checked(_after(old, node, record) if old else node))
            changed.add(node.id)
            added, updated = added + (not old), updated + bool(old)
            remarks += [f"{as_word(path)} {each}" for each in _losses(record, node, len(files))]
        folders = {os.path.dirname(name) for name in present}
        remarks += [
            f"{as_word(node.source)} is gone. Its node {node.id} stays until it is abandoned"
            for node in gone
            if node.id not in current and os.path.dirname(_path(node)) in folders
            if graph.standing(node) not in ("abandoned", "superseded")
        ]
        remarks += [
            f"conflict: {wording.conflict(each)}; abandon all but one"
            for each in conflicts_in(graph, -1)
            if any(rival.id in changed for rival in each.rivals)
        ]
    remarks += [*graph.notes, *(opening.publish(workspace) if changed else [])]
    return Imported(added, updated, len(ids) - added - updated, remarks)


def _node(id: str, path: str, record: Record, older: set[str], has_successor: bool) -> Node:
    """What follows from the record alone. One that is not decided yet is an option."""
    is_over = record.standing == "abandoned" or (
        record.standing == "superseded" and not has_successor
    )
    status: Status = "abandoned" if is_over else "active"
    text = record.text
    if record.status and record.status.lower().rstrip(".") != "accepted":
        text = f"Status: {record.status[:200]}\n\n{text}"
    if len(text) > DESCRIPTION_LIMIT:
        text = text[: DESCRIPTION_LIMIT - len(_CUT)] + _CUT
    title = record.title
    if len(title) > TITLE_LIMIT:
        title = f"{title[: TITLE_LIMIT - 3]}..."
    digest = hashlib.sha256(json.dumps(record, default=str).encode()).hexdigest()[:16]
    origin = Origin(path, digest, status, tuple(sorted(older)))
    is_undecided = record.standing == "undecided"
    node = Node(id, "option" if is_undecided else "decision", title, text, None, None, None, status)
    return node._replace(record=origin)


def _after(old: Node, node: Node, record: Record) -> Node:
    """The next version of a node. An edit to a record neither confirms it nor revives it."""
    assert old.record and node.record
    is_same_text = old.record.digest == node.record.digest
    files = {name: old.files.get(name, was) for name, was in node.files.items()}
    return node._replace(
        status=old.status if old.record.status == node.record.status else node.status,
        confidence=old.confidence,
        created=node.created if record.day else old.created,
        updated=max(node.updated, just_after(old.updated)),
        files=old.files if is_same_text else files,
    )


def _losses(record: Record, node: Node, named: int) -> list[str]:
    losses = []
    if not record.standing:
        losses.append(f"has the unknown status {quoted(record.status, 60)}, and counts as accepted")
    if node.description.endswith(_CUT):
        losses.append(f"was cut at {DESCRIPTION_LIMIT:,} characters")
    if named > FILES_LIMIT:
        losses.append(f"names {named} files, of which the first {FILES_LIMIT} were kept")
    return losses


def _ids(
    graph: Graph,
    records: Mapping[str, Record],
    past: Mapping[str, Past],
    held: list[Node],
    gone: list[Node],
) -> dict[str, str]:
    """Each record's node, by the surest sign that any record has of it."""
    at: dict[str, list[str]] = {}
    for node in held:
        at.setdefault(_path(node), []).append(node.id)
    known = {node.id for node in held}

    def by_history(path: str) -> list[str]:
        return [id for id in [id_of(past[path].names[-1])] if id in known]

    def by_names(path: str) -> list[str]:
        return [id for name in past[path].names for id in at.get(name, [])]

    def by_likeness(path: str) -> list[str]:
        return [node.id for node in gone if _is_renamed(node, path, records[path])]

    def anew(path: str) -> list[str]:
        """A record may have taken the first path of another, which has moved on."""
        seeds = (past[path].names[-1] + "+" * count for count in range(len(records) + len(held)))
        free = (id for id in map(id_of, seeds) if id not in taken and not graph.find(id))
        return [next(free)]

    ids: dict[str, str] = {}
    taken: set[str] = set()
    signs: list[Callable[[str], list[str]]] = [by_history, by_names, by_likeness, anew]
    for sign in signs:
        for path in sorted(records.keys() - ids.keys(), key=lambda p: (-len(past[p].names), p)):
            if id := next((id for id in sign(path) if id not in taken), None):
                ids[path] = id
                taken.add(id)
    return ids


def _is_renamed(node: Node, path: str, record: Record) -> bool:
    (old_number, old_slug), (number, slug) = map(number_and_slug, (_path(node), path))
    is_alike = fuzz.ratio(node.description[:2000], record.text[:2000]) >= _ALIKE
    signs = bool(slug) and slug == old_slug, number is not None and number == old_number
    return sum([*signs, node.title == record.title, is_alike]) >= 2


def _without_doubles(
    ids: Mapping[str, str],
    records: Mapping[str, Record],
    past: Mapping[str, Past],
    held: list[Node],
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each record's node, and any others that a clone without its history made of it.

    The lowest id supersedes the rest, so that all clones choose the same one.
    """
    taken = set(ids.values())
    spare = {node.id: node for node in held if node.id not in taken}
    kept, doubles = {}, {}
    for path, id in ids.items():
        present, *former = past[path].names
        others = [
            node.id
            for node in spare.values()
            if _path(node) == present
            or (_path(node) in former and node.title == records[path].title)
        ]
        kept[path], *doubles[path] = sorted([id, *others])
        for other in others:
            del spare[other]
    return kept, doubles


def _path(node: Node) -> str:
    return node.record.path if node.record else ""
