"""How a node's files differ from what it recorded, in words.

The words name the definitions that differ or, in other text, the paragraphs by their lines. A file
of over 200 such parts is only said to have changed. They name the branch on which the node was
logged if the current one lacks that commit. A file outside the project is not checked.

`stale` and `pulse` check every file that a node names, so their time grows with those files.
"""

from contextlib import suppress
from typing import NamedTuple

from loom_tools.errors import ToolError
from loom_tools.memory import git_moves
from loom_tools.memory.fingerprints import ABSENT, HASH_LENGTH, TOP_LEVEL, mark, marks_of, parts
from loom_tools.memory.node import Node, as_word
from loom_tools.memory.targets import folder_of, is_glob, split
from loom_tools.memory.work_tree import WorkTree

_NAMED = 3


class Difference(NamedTuple):
    target: str
    """As the node names it."""
    now: str | None
    """What it is called now, or None if it is nowhere."""
    was: str
    """Its fingerprint."""


def differences(tree: WorkTree, node: Node) -> list[Difference]:
    """A move is none, nor is a change of layout."""
    found = []
    for target, was in node.files.items():
        now = tree.find(target, was)
        if not is_current(tree, now or target, was):
            found.append(Difference(target, now, was))
    return found


def is_current(tree: WorkTree, target: str, was: str) -> bool:
    current = tree.hashes(target)
    return current is None or was[:HASH_LENGTH] in current


def describe(tree: WorkTree, node: Node, found: list[Difference]) -> str:
    """Such as `cart.py changed in Cart.total`."""
    is_as_logged = node.updated == node.created  # A confirmation may be from any branch.
    branch = node.commit and is_as_logged and git_moves.other_branch(tree.top, node.commit)
    text = _what_became_of(tree, found[0], bool(branch))
    if len(found) > 1:
        text += f", and {len(found) - 1} more changed"
    return f"{text}; logged on the branch {as_word(branch)}" if branch else text


def _what_became_of(tree: WorkTree, difference: Difference, is_elsewhere: bool) -> str:
    target, now, was = difference
    if now is None:
        name = folder_of(target) if is_glob(target) else target
        gone = "was deleted or moved" if is_glob(target) or tree.has_given_up else "was deleted"
        return f"{as_word(tree.place.shown(name))} {'is not here' if is_elsewhere else gone}"
    name = as_word(tree.place.shown(now))
    if was == ABSENT:
        return f"{name} was created since"
    return f"{name} changed{'' if split(now)[1] else _where(tree, now, was)}"


def _where(tree: WorkTree, path: str, was: str) -> str:
    with suppress(ToolError):
        if (old := marks_of(was)) and (file := tree.contents(path)):
            marks = {label: mark(part) for label, part in parts(file).items()}
            if labels := [label for label, each in marks.items() if each not in old]:
                more = f" and {len(labels) - _NAMED} more" if len(labels) > _NAMED else ""
                shown = [each if not file.symbols else _label(each) for each in labels[:_NAMED]]
                return f" in {', '.join(shown)}{more}"
            if lost := len(old - set(marks.values())):
                unit = "definition" if file.is_parsed else "paragraph"
                return f", losing {lost} {unit}{'s' * (lost > 1)}"
    return ""


def _label(name: str) -> str:
    return name if name == TOP_LEVEL else as_word(name)
