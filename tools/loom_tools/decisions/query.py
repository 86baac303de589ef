"""The `decision_query` tool.

- `active_goals`, `recent_decisions` and `stale` list the newest first. The second takes in options.
- `recent_decisions` and `search` give nodes of any status.
- `pulse` gives conflicts, open goals, unfinished steps, goals with no action, nodes of low
  confidence and stale ones.
- `node` gives a whole description, with the node's links. Lists cut descriptions short.
- `history` gives all that came of the nearest goal at or above a node, rejected options included.
- `for_path` gives the active nodes on a file, its symbols or a folder above it, on one
  `path::Symbol`, or on any file in a folder.
"""

from typing import Annotated, Literal

from loom_tools import AtLeast, Context, Result, ToolError, tool

QueryType = Literal[
    "active_goals",
    "recent_decisions",
    "pulse",
    "search",
    "node",
    "history",
    "for_path",
    "stale",
    "briefing",
]

_MOST = 1000


@tool(name="decision_query", read_only=True, always_load=True, paths=["path"])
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
    from loom_tools.memory.opening import reading

    def needed(field: str, value: str | None, example: str) -> str:
        if value and value.strip():
            return value
        raise ToolError(f'{query_type} needs {field}, such as {field}="{example}".')

    limit = min(limit or (100 if query_type == "history" else 10), _MOST)
    workspace, budget = ctx.workspace, ctx.budget
    if query_type == "briefing":
        return queries.brief(workspace, read_only=ctx.settings.read_only, budget=budget)
    with reading(workspace, read_only=ctx.settings.read_only) as graph:
        ctx.notes += graph.notes
        match query_type:
            case "active_goals":
                nodes, if_none = graph.open_goals(limit + 1), "No goal is open."
            case "recent_decisions":
                nodes = graph.recent(limit + 1, ("decision", "option"))
                if_none = "No decision has been logged."
            case "pulse":
                return queries.pulse(graph, workspace, limit, budget)
            case "stale":
                nodes, if_none = graph.stale(limit + 1), "Nothing is stale."
            case "search":
                return queries.search(
                    graph, needed("search_term", search_term, "cache"), limit, budget
                )
            case "node":
                return queries.node(graph, needed("id", id, "k3f9x2mq7a"))
            case "history":
                return queries.history(graph, needed("id", id, "k3f9x2mq7a"), limit, budget)
            case "for_path":
                name = workspace.relative(workspace.resolve(needed("path", path, "src/app.py")))
                is_folder = (workspace.root / name).is_dir()
                nodes = [] if is_folder else graph.on_file(name, limit + 1)
                nodes = nodes or graph.in_folder(name, limit + 1)
                if_none = f"No active decision names {name}."
        return queries.listing(graph, nodes, limit, if_none, budget)
