"""The `[loom]` lines that bring a file's decisions back when it is read or written.

Nodes in conflict come first. A client is told again when a node changes, goes stale or comes into
conflict. Over HTTP with no session, each connection is a client. The reads of `sub_agent` do not
count, but an editor's own sub-agents share its connection and cannot be told from it.

In a project with no graph, a read opens no database and starts no process.
"""

import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from loom_tools.api.context import Context
from loom_tools.errors import ToolError
from loom_tools.memory.conversation import Conversation
from loom_tools.memory.node import as_word
from loom_tools.memory.opening import writing
from loom_tools.memory.recall import Recall, Recalled
from loom_tools.memory.staleness import is_current
from loom_tools.memory.targets import split
from loom_tools.memory.wording import reminder
from loom_tools.memory.work_tree import WorkTree

InView = Callable[[], list[range] | None]
"""Gives the numbers of the lines that the model has just seen, or None for all of them."""

_NEWEST = 3
_CONSIDERED = 40
_BUDGET = 1500
"""Characters, after which further files are only named."""
_GAP = 30 * 60
"""Seconds after which a client is told again, since its model may have lost the earlier line."""


def remind(ctx: Context, files: Mapping[str, InView]) -> None:
    """Note the active decisions on these files. Trouble with the graph fails no call."""
    workspace = ctx.workspace
    conversation = Conversation(Path(ctx.conversation)) if ctx.conversation else None
    told_before = conversation.told(within=_GAP) if conversation else set()
    told: set[str] = set()

    def tell_once(line: str) -> None:
        if (key := _key(line)) not in told_before:
            told.add(key)
            ctx.note(line)

    spent, passed_over = 0, []
    try:
        recall = Recall(workspace, read_only=ctx.settings.read_only, limit=_CONSIDERED)
        tree = recall.tree
        for note in recall.notes:
            tell_once(note)
        for path, in_view in files.items():
            stored = tree.place.stored(workspace.relative(workspace.resolve(path)))
            targets = tree.leading_to(stored)
            on_file = recall.on(targets)
            shown = sorted(_in_view(tree, on_file, targets, in_view), key=lambda r: not r.rivals)
            due = {_state(tree, each, targets): each for each in shown[:_NEWEST]}
            if not (due := {key: each for key, each in due.items() if key not in told_before}):
                continue
            if spent > _BUDGET:
                passed_over.append(path)
                continue
            told.update(due)
            lines = [reminder(tree, node, stored, targets, rivals) for node, rivals in due.values()]
            if len(shown) > _NEWEST or len(on_file) == _CONSIDERED:
                lines.append("older decisions on this file: decision_query for_path")
            for line in lines:
                ctx.note(f"{as_word(path)}: {line}" if len(files) > 1 else line)
                spent += len(path) + len(line)
        _keep_moves(ctx, tree)
    except ToolError as error:
        ctx.note(f"decisions are not shown: {error.message}")
    if passed_over:
        ctx.note(
            f"decision_query for_path has decisions on: {', '.join(map(as_word, passed_over))}"
        )
    if conversation:
        conversation.add(told)


def _in_view(
    tree: WorkTree, nodes: list[Recalled], targets: list[str], in_view: InView
) -> Iterable[Recalled]:
    """All but those on definitions of which no line was shown."""
    places = {each: split(tree.last_seen(each)) for each in targets}
    if not nodes or not any(symbol for _, symbol in places.values()) or not (lines := in_view()):
        return nodes

    def is_shown(target: str) -> bool:
        path, symbol = places[target]
        file = tree.contents(path) if symbol else None
        if not (file and (found := file.named(symbol))):  # That a definition has gone is news.
            return True
        shift = len(file.text.splitlines()) + 1 if lines[0].start < 0 else 0
        return any(
            each.first_line < seen.stop + shift and seen.start + shift <= each.last_line
            for each in found
            for seen in lines
        )

    shown = set(filter(is_shown, targets))
    return [each for each in nodes if shown & each.node.files.keys()]


def _state(tree: WorkTree, recalled: Recalled, targets: list[str]) -> str:
    """A word that changes when there is news of a node, or a new place to tell of it."""
    node, rivals = recalled
    is_fresh = all(
        is_current(tree, tree.last_seen(target), was) for target, was in node.files.items()
    )
    here = [(each, tree.last_seen(each)) for each in targets if each in node.files]
    return f"{node.id}-{_key(str([node.updated, is_fresh, rivals, here]))}"


def _key(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


def _keep_moves(ctx: Context, tree: WorkTree) -> None:
    """Remember where things went, while they can still be known by what they hold."""
    known = tree.targets.moves
    moves = {old: new for old, new in tree.followed.items() if new and known.get(old) != new}
    if moves and not ctx.settings.read_only:
        with suppress(ToolError), writing(ctx.workspace, wait=0.1) as graph:
            graph.note_moves(moves)
