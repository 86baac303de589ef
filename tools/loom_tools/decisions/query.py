"""The `decision_query` tool."""

from typing import Annotated, Literal

from loom_tools import AtLeast, Context, Result, ToolError, tool

QueryType = Literal[
    "active_goals", "recent_decisions", "pulse", "search", "node", "history", "for_path", "stale"
]

_MOST = 1000


@tool(name="decision_query", read_only=True)
def DecisionQuery(
    ctx: Context,
    query_type: QueryType,
    search_term: str | None = None,
    id: str | None = None,
    path: str | None = None,
    limit: Annotated[int, AtLeast(1)] | None = None,
) -> Result:
    """Recall why the code is as it is. pulse: what needs attention. search takes search_term;
    node and history (a goal's story) take id; for_path takes path.

    Args:
        limit: Default 10; 100 for history.
    """
    from loom_tools.decisions import queries
    from loom_tools.memory.graph import reading

    def needed(field: str, value: str | None, example: str) -> str:
        if value and value.strip():
            return value
        raise ToolError(f'{query_type} needs {field}, such as {field}="{example}".')

    limit = min(limit or (100 if query_type == "history" else 10), _MOST)
    workspace = ctx.workspace
    with reading(workspace, read_only=ctx.settings.read_only) as graph:
        match query_type:
            case "active_goals":
                return queries.active_goals(graph, limit)
            case "recent_decisions":
                return queries.recent_decisions(graph, limit)
            case "pulse":
                return queries.pulse(graph, limit)
            case "stale":
                return queries.stale(graph, limit)
            case "search":
                return queries.search(graph, needed("search_term", search_term, "cache"), limit)
            case "node":
                return queries.node(graph, needed("id", id, "k3f9x2mq7a"))
            case "history":
                return queries.history(graph, needed("id", id, "k3f9x2mq7a"), limit)
            case "for_path":
                real = workspace.resolve(needed("path", path, "src/app.py"))
                return queries.for_path(graph, workspace.relative(real), limit)
