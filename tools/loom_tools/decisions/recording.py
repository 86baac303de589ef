"""Adding a node, and changing its status.

A node has at most one parent, which never changes. Loom adds the time, the commit at HEAD, git's
name for the author, the client's name and a fingerprint of each file.
"""

import os
from contextlib import suppress

from loom_tools import Context, ToolError, Workspace
from loom_tools.commands.runner import time_allowed
from loom_tools.memory.conflicts import rivals_of
from loom_tools.memory.contents import Contents, contents
from loom_tools.memory.fingerprints import ABSENT, fingerprint
from loom_tools.memory.graph import Graph
from loom_tools.memory.node import Node, Status, checked, new_id, now
from loom_tools.memory.opening import publish, writing
from loom_tools.memory.place import in_git
from loom_tools.memory.targets import MARK, is_glob, split
from loom_tools.syntax.languages import NAMES, language_of
from loom_tools.system.git import ask_git
from loom_tools.workspace.globs import compile_glob


def add(ctx: Context, draft: Node, files: list[str]) -> str:
    """Store a node that has only what the caller typed, and give it its id, times and origin."""
    named, commit, author = _fingerprints(ctx, files), _head(ctx), _author(ctx)
    with writing(ctx.workspace) as graph:
        parent = graph.get(draft.parent) if draft.parent else None
        inherited = parent if parent and draft.edge == "supersedes" and not files else None
        while graph.find(id := new_id()):
            pass
        created = now(after=parent.created if parent else None)
        node = draft._replace(
            id=id,
            parent=parent.id if parent else None,
            created=created,
            updated=created,
            commit=commit,
            client=ctx.client,
            author=author,
            files=_refreshed(ctx, graph, inherited) if inherited else _stored(graph, named),
        )
        graph.put(node := checked(node))
        if rivals := rivals_of(graph, node):
            ctx.note(f"this is in conflict with {', '.join(rivals)}: abandon all but one")
    ctx.notes += [*graph.notes, *publish(ctx.workspace)]
    _note_absent(ctx, named)
    ctx.facts["decision"] = id
    retired = f" It supersedes {node.parent}." if node.edge == "supersedes" else ""
    return f"id: {id}\nLogged the {node.type}.{retired}"


def update(ctx: Context, id: str, status: Status, confidence: int | None, files: list[str]) -> str:
    named = _fingerprints(ctx, files)
    with writing(ctx.workspace) as graph:
        node = graph.get(id)
        if status == "confirmed":
            if newer := graph.successors(node):
                raise ToolError(
                    f"{node.id} is superseded by {newer[0]}. Confirm that one, or supersede it."
                )
            if node.edge == "rejected":
                raise ToolError(
                    f"{node.id} was rejected. To take it up, log a node that supersedes it."
                )
            node = node._replace(files=_refreshed(ctx, graph, node))
        node = node._replace(
            status=status,
            updated=now(after=node.updated),
            confidence=node.confidence if confidence is None else confidence,
            files=_stored(graph, named) or node.files,
        )
        graph.put(checked(node))
    ctx.notes += [*graph.notes, *publish(ctx.workspace)]
    _note_absent(ctx, named)
    ctx.facts["decision"] = node.id
    return f"id: {node.id}\nThe {node.type} is {status}."


def _fingerprints(ctx: Context, files: list[str]) -> dict[str, str]:
    """The fingerprint of each target, by project-relative path."""
    targets = (target_of(ctx.workspace, typed) for typed in files)
    return {target: fingerprint(ctx.workspace, target) for target in targets}


def target_of(workspace: Workspace, typed: str) -> str:
    """A file, symbol, folder or glob as a node names it."""
    path, symbol = split(typed)
    name = workspace.relative(real := workspace.resolve(path))
    if not symbol and (os.path.isdir(real) or (path.endswith("/") and not os.path.exists(real))):
        return "**" if name == "." else f"{name}/**"
    if symbol.strip() and language_of(name):
        file = contents(workspace, name) or Contents(name, b"", 0)
        return name + MARK + file.full_name(symbol)
    if MARK in name and not os.path.exists(real):
        raise ToolError(f"{name}: path::Symbol needs a file in {NAMES}. Name the whole file.")
    if is_glob(name) and not os.path.exists(real):
        compile_glob(workspace, f"./{name}", workspace.root)  # It refuses one that it cannot use.
        return name if "/" in path or name == "**" else f"**/{name}"  # As in a search.
    return name


def _stored(graph: Graph, named: dict[str, str]) -> dict[str, str]:
    return {graph.place.stored(name): value for name, value in named.items()}


def _refreshed(ctx: Context, graph: Graph, node: Node) -> dict[str, str]:
    """Its files as they are now, under the names that they have now."""
    files = {}
    for target, was in node.files.items():
        current = graph.tree.find(target, was) or target
        files[current] = ABSENT if graph.tree.hashes(current) == (ABSENT,) else was
        with suppress(ToolError):
            files[current] = fingerprint(ctx.workspace, graph.place.shown(current))
    return files


def _note_absent(ctx: Context, named: dict[str, str]) -> None:
    if absent := [name for name, value in named.items() if value == ABSENT]:
        what = "file or definition" if any(split(name)[1] for name in absent) else "file"
        ctx.note(
            f"no such {what} yet: {', '.join(absent)}; confirm this node once it is written, "
            "or with the right files"
        )


def _head(ctx: Context) -> str | None:
    """The id of HEAD. None without a repository, a commit, or the git program."""
    if not in_git(ctx.workspace):
        return None
    return _ask_git(ctx, "rev-parse", "--quiet", "--verify", "HEAD") or None


def _author(ctx: Context) -> str:
    """The name that git would put on a commit, without the address."""
    return _ask_git(ctx, "var", "GIT_AUTHOR_IDENT").partition(" <")[0]


def _ask_git(ctx: Context, *arguments: str) -> str:
    output = ask_git(arguments, ctx.workspace.root, ctx.host.environment(), time_allowed(ctx, 10))
    return (output or "").strip()
