"""The `[loom]` lines that bring a file's decisions back when it is read or written."""

from collections.abc import Sequence

from loom_tools.api.context import Context
from loom_tools.errors import ToolError
from loom_tools.memory.place import existing

_NEWEST = 3
_BUDGET = 1500
"""Characters, after which further files are only named."""


def remind(ctx: Context, paths: Sequence[str]) -> None:
    """Note the active decisions on these files. Trouble with the graph fails no call."""
    workspace = ctx.workspace
    if not (place := existing(workspace)):
        return
    from loom_tools.memory.fingerprints import Fingerprints
    from loom_tools.memory.recall import Recall
    from loom_tools.memory.wording import reminder

    fingerprints = Fingerprints(workspace, place)
    spent, passed_over = 0, []
    try:
        recall = Recall(workspace, place, read_only=ctx.settings.read_only, limit=_NEWEST + 1)
        for path in paths:
            name = workspace.relative(workspace.resolve(path))
            nodes = recall.on_file(name)
            told = ctx.decisions_told
            fresh = [node for node in nodes[:_NEWEST] if str(node.id) not in (told or ())]
            if not fresh:
                continue
            if spent > _BUDGET:
                passed_over.append(path)
                continue
            stored = place.stored(name)
            lines = [reminder(node, stored, fingerprints.changed(node)) for node in fresh]
            if told is not None:
                told.update(str(node.id) for node in fresh)
            if len(nodes) > _NEWEST:
                lines.append("older decisions on this file: decision_query for_path")
            for line in lines:
                ctx.note(f"{path}: {line}" if len(paths) > 1 else line)
                spent += len(path) + len(line)
    except ToolError as error:
        ctx.note(f"decisions are not shown: {error.message}")
    if passed_over:
        ctx.note(f"decision_query for_path has decisions on: {', '.join(passed_over)}")
