"""The `decision_log` tool."""

from typing import Annotated, Literal

from loom_tools import AtLeast, Context, ToolError, tool
from loom_tools.memory.node import EdgeType, Node, NodeType


@tool(name="decision_log", destructive=False, always_load=True, paths=["files"])
def DecisionLog(
    ctx: Context,
    node_type: NodeType | None = None,
    title: str | None = None,
    description: str | None = None,
    confidence: Annotated[int, AtLeast(0)] | None = None,
    parent_id: str | None = None,
    edge_type: EdgeType | None = None,
    files: list[str] | None = None,
    id: str | None = None,
    status: Literal["confirmed", "completed", "abandoned"] | None = None,
) -> str:
    """Record a goal or decision, and why, for later sessions. New node: node_type and title.
    Existing node: id and status.

    Args:
        confidence: 0-100.
        edge_type: From parent_id. supersedes retires the parent.
        files: path, path::Symbol, folder or glob. Shown when opened; stale once changed.
    """
    from loom_tools.decisions import recording

    if not id:
        if not (node_type and title):
            raise ToolError(
                'A new node needs node_type and title, such as node_type="decision", '
                'title="Keep prices in cents". To update one, pass id and status.'
            )
        if edge_type and not parent_id:
            raise ToolError(f"edge_type {edge_type} needs parent_id, the node that it comes from.")
        edge = (edge_type or "leads_to") if parent_id else None
        draft = Node("", node_type, title, description or "", confidence, parent_id or None, edge)
        return recording.add(ctx, draft._replace(status=status or "active"), files or [])
    if node_type or title or description or parent_id or edge_type:
        raise ToolError(
            "With id, only status, confidence and files can change. For a new node leave id out; "
            'to replace this one, pass it as parent_id with edge_type="supersedes".'
        )
    if not status:
        raise ToolError("With id, pass status: confirmed, completed or abandoned.")
    return recording.update(ctx, id, status, confidence, files or [])
