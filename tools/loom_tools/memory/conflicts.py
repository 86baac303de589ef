"""Active nodes that supersede the same one, as when two people replace a decision.

They may do so through other nodes. A conflict is shown on import, in `pulse`, in the briefing and
on the nodes' files. Two decision records that supersede one are no conflict.
"""

from typing import NamedTuple

from loom_tools.memory.graph import ACTIVE, NEWEST, Graph
from loom_tools.memory.node import Node


class Conflict(NamedTuple):
    over: str
    """The id of the node that was superseded in several ways."""
    rivals: list[Node]
    """The active node at the end of each way."""


def conflicts_in(graph: Graph, limit: int) -> list[Conflict]:
    forks = graph.db.execute(
        """SELECT parent FROM nodes WHERE edge = 'supersedes' GROUP BY parent
        HAVING count(*) > 1 OR parent IN (SELECT old FROM replaced)
        ORDER BY max(created) DESC"""
    )
    found: dict[str, Conflict] = {}
    for (id,) in forks.fetchall():
        if len(found) == limit:
            break
        if conflict := _conflict_at(graph, graph.get(id)):
            found[conflict.over] = conflict
    return list(found.values())


def rivals_of(graph: Graph, node: Node) -> list[str]:
    """The ids of the nodes that this one is in conflict with."""
    if not (node.edge == "supersedes" or node.record):
        return []
    forks = graph.select(
        """(WITH RECURSIVE line (id) AS (SELECT ? UNION
            SELECT parent FROM line JOIN nodes USING (id) WHERE edge = 'supersedes' UNION
            SELECT old FROM line JOIN replaced ON new = line.id) SELECT id FROM line) l
        CROSS JOIN nodes n ON n.id = l.id WHERE n.edge IS NOT 'supersedes'
        AND EXISTS (SELECT 1 FROM nodes s WHERE s.parent = n.id AND s.edge = 'supersedes')""",
        node.id,
    )
    found: dict[str, None] = {}
    for conflict in filter(None, (_conflict_at(graph, fork) for fork in forks)):
        if node.id in (ids := [each.id for each in conflict.rivals]):
            found |= dict.fromkeys(ids)
    return [id for id in found if id != node.id]


def _conflict_at(graph: Graph, node: Node) -> Conflict | None:
    """Among all that supersede, or are superseded by, this node, however indirectly."""
    while node.edge == "supersedes" and node.parent:
        node = graph.get(node.parent)
    rivals = graph.select(
        f"""(WITH RECURSIVE line (id) AS (SELECT ?1 UNION
            SELECT s.id FROM line JOIN nodes s ON s.parent = line.id AND s.edge = 'supersedes'
            UNION SELECT new FROM line JOIN replaced ON old = line.id) SELECT id FROM line) l
        CROSS JOIN nodes n ON n.id = l.id WHERE +n.type IN ('decision', ?2) AND {ACTIVE}
        {NEWEST}""",
        node.id,
        node.type,
    )
    if len(rivals) < 2 or all(each.record for each in rivals):  # Records may split one in two.
        return None
    while len(next_ones := graph.successors(node)) == 1:
        node = graph.get(next_ones[0])
    return Conflict(node.id, rivals)
