"""Remembering the renames that Loom itself made, which no later edit can then obscure."""

from collections.abc import Mapping
from contextlib import suppress

from loom_tools.errors import ToolError
from loom_tools.memory.fingerprints import ABSENT
from loom_tools.memory.opening import reading, writing
from loom_tools.memory.targets import MARK, split
from loom_tools.memory.work_tree import WorkTree
from loom_tools.workspace.workspace import Workspace

_WAIT = 1.0


def note_renames(workspace: Workspace, files: Mapping[str, str], names: Mapping[str, str]) -> None:
    """Call it after the change. Trouble with the graph is left for the reminders to report.

    Args:
        files: For each file that was written, its project-relative path before and after.
        names: The new name of each definition that was renamed, by its old one.
    """
    with suppress(ToolError):
        with reading(workspace, read_only=False, wait=_WAIT) as graph:
            stored = graph.place.stored
            moves = _moves(graph.tree, {stored(a): stored(b) for a, b in files.items()}, names)
        if moves:
            with writing(workspace, _WAIT) as graph:
                graph.note_moves(moves)


def _moves(tree: WorkTree, files: Mapping[str, str], names: Mapping[str, str]) -> dict[str, str]:
    moves: dict[str, str] = {}
    for target in tree.targets.fingerprints:
        for known in filter(None, [target, tree.targets.moves.get(target)]):
            path, symbol = split(known)
            if path not in files or tree.hashes(known) != (ABSENT,):
                continue
            name, slash, arity = symbol.partition("/")
            renamed = ".".join(names.get(part, part) for part in name.split(".")) + slash + arity
            for now in [files[path] + MARK + renamed, files[path] + MARK + symbol]:
                if tree.hashes(now := now.removesuffix(MARK)) not in (None, (ABSENT,)):
                    moves.setdefault(target, now)
    return moves
