"""Noticing nodes that have dropped out of the shared file, and so are on their way to nobody."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from loom_tools.memory.graph import Graph
from loom_tools.memory.node import Node
from loom_tools.system.git import ask_git

_MOST_NODES = 200
_MOST_BRANCHES = 50
_SECONDS = 5
_VERSION = re.compile(r'"id":"(\w+)".*?"updated":"([^"]+)"')


def dropped(graph: Graph, real: Path, in_file: Sequence[Node]) -> list[str]:
    """The ids of the newest nodes that this file lacks, as it does on every recent branch.

    After a switch of branch there are none. After `git checkout .` or a stash there may be.
    """
    held = {(node.id, node.updated) for node in in_file}
    stored = graph.db.execute("SELECT id, updated FROM nodes ORDER BY updated DESC")
    if not (lacking := [version for version in stored if version not in held][:_MOST_NODES]):
        return []

    def ask(*arguments: str) -> str:
        return ask_git(arguments, real.parent, os.environ, _SECONDS) or ""

    newest = f"--count={_MOST_BRANCHES}", "--sort=-committerdate", "--format=%(objectname)"
    if branches := set(ask("for-each-ref", *newest, "refs/heads", "refs/remotes").split()):
        grep = "--literal-pathspecs", "grep", "-h", "-a", "-F"
        patterns = [f'-e"id":"{id}"' for id, _ in lacking]
        held |= set(_VERSION.findall(ask(*grep, *patterns, *branches, "--", real.name)))
    return [id for id, updated in lacking if (id, updated) not in held]
