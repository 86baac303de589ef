"""The answers of `decision_query`, which `loom decisions` gives too."""

from collections.abc import Callable, Iterable
from functools import partial

from loom_tools import Budget, Result, Workspace
from loom_tools.api.budget import DEFAULT
from loom_tools.memory.briefing import briefing
from loom_tools.memory.conflicts import conflicts_in
from loom_tools.memory.graph import LOW_CONFIDENCE, Graph
from loom_tools.memory.node import Node, as_word
from loom_tools.memory.search import search as find_nodes
from loom_tools.memory.sharing import is_published
from loom_tools.memory.wording import body, conflict, entry, headline

_MORE = "there are more; raise limit"
_UNFINISHED = "Unfinished steps"
_DEEPEST_INDENT = 12


def brief(workspace: Workspace, *, read_only: bool, budget: Budget = DEFAULT) -> Result:
    text = briefing(workspace, read_only=read_only, max_bytes=budget.text)
    return Result(text or "There is no open goal, unfinished step, decision or claim to report.")


def search(graph: Graph, text: str, limit: int, budget: Budget = DEFAULT) -> Result:
    nodes, notes = find_nodes(graph, text, limit + 1)
    result = listing(graph, nodes, limit, "Nothing matches.", budget)
    return result._replace(notes=[*notes, *result.notes])


def node(graph: Graph, id: str) -> Result:
    return Result(entry(graph, graph.get(id), whole=True))


def history(graph: Graph, id: str, limit: int, budget: Budget = DEFAULT) -> Result:
    def step(depth: int, node: Node) -> str:
        edge = f"{node.edge} " if depth else ""
        indent = "  " * min(depth, _DEEPEST_INDENT)
        lines = [f"- {edge}{headline(graph, node)}", *body(graph, node)]
        return "\n".join(indent + line for line in lines)

    story = graph.story(graph.get(id), limit + 1)
    return _bounded((step(*told) for told in story[:limit]), "\n", len(story) > limit, budget)


def pulse(graph: Graph, workspace: Workspace, limit: int, budget: Budget) -> Result:
    sections: dict[str, Callable[[int], list[Node]]] = {
        "Open goals": graph.open_goals,
        _UNFINISHED: graph.unfinished_steps,
        "Goals with no action": partial(graph.open_goals, without_action=True),
        f"Low confidence (under {LOW_CONFIDENCE})": graph.doubtful,
        "Stale": graph.stale,
    }
    lines = []
    if conflicts := conflicts_in(graph, limit + 1):
        lines.append("Conflicts (abandon all but one of each):")
        lines += [f"  {conflict(each, most=100)}" for each in conflicts[:limit]]
        lines += [f"  ({_MORE})"] if len(conflicts) > limit else []
    for title, find in sections.items():
        if not (nodes := find(limit + 1)) and title == _UNFINISHED:
            continue
        lines.append(f"{title}:" if nodes else f"{title}: none")
        lines += [f"  {headline(graph, node)}" for node in nodes[:limit]]
        lines += [f"  ({_MORE})"] if len(nodes) > limit else []
    if (name := workspace.decisions_file) and not is_published(graph, workspace):
        lines.append(
            f"Not shared: {as_word(name)} lacks some nodes here. "
            "The next decision_log writes them, as does `loom decisions share`."
        )
    return _bounded(lines, "\n", more=False, budget=budget)


def listing(graph: Graph, nodes: list[Node], limit: int, if_none: str, budget: Budget) -> Result:
    """Up to `limit` of the nodes. Pass one more than that, so that it can tell there are more."""
    if not nodes:
        return Result(if_none)
    return _bounded(
        (entry(graph, node) for node in nodes[:limit]), "\n\n", len(nodes) > limit, budget
    )


def _bounded(parts: Iterable[str], gap: str, more: bool, budget: Budget) -> Result:
    kept: list[str] = []
    room = budget.text
    for part in parts:
        room -= budget.size(part + gap)
        if room < 0 and kept:
            note = f"only the first {len(kept)} fit in one answer; narrow the query"
            return Result(gap.join(kept), notes=[note])
        kept.append(part)
    return Result(gap.join(kept), notes=[_MORE] if more else [])
