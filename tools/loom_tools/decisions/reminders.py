"""The `[loom]` lines that bring a file's decisions back when it is read or written."""

from collections.abc import Sequence

from loom_tools.context import Context
from loom_tools.decisions.place import existing
from loom_tools.errors import ToolError

_NEWEST = 3
_BUDGET = 1500
"""Characters, after which further files are only named."""
_WAIT = 1.0


def remind(ctx: Context, paths: Sequence[str]) -> None:
    """Note the active decisions on these files. Trouble with the graph fails no call."""
    workspace = ctx.workspace
    if not existing(workspace):
        return
    from loom_tools.decisions.graph import reading
    from loom_tools.decisions.wording import reminder

    spent, passed_over = 0, []
    try:
        with reading(workspace, read_only=ctx.settings.read_only, wait=_WAIT) as graph:
            for path in paths:
                name = workspace.relative(workspace.resolve(path))
                nodes = graph.on_file(name, _NEWEST + 1)
                if nodes and spent > _BUDGET:
                    passed_over.append(path)
                    continue
                lines = [reminder(graph, node) for node in nodes[:_NEWEST]]
                if len(nodes) > _NEWEST:
                    lines.append("older decisions on this file: decision_query for_path")
                for line in lines:
                    ctx.note(f"{path}: {line}" if len(paths) > 1 else line)
                    spent += len(path) + len(line)
    except ToolError as error:
        ctx.note(f"decisions are not shown: {error.message}")
    if passed_over:
        ctx.note(f"decision_query for_path has decisions on: {', '.join(passed_over)}")
