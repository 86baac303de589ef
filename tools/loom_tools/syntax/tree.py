"""The few things that are asked of ast-grep, which is imported on the first parse."""

import re
from typing import TYPE_CHECKING, Any, TypeAlias

from loom_tools.syntax.grammar import Language, Route, Rule

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Node: TypeAlias = "SgNode"

_SURROGATE = re.compile("[\ud800-\udfff]")
_STAND_IN = "\u01c2"
"""One letter for one undecodable byte, so that offsets hold and a name stays a name."""
_MAY_BE_EMPTY = ("_content", "comment", "heredoc_body")


def parse(text: str, language: Language) -> Node:
    """The root node. Some grammars want a last line end, so one is added where it lacks.

    `text` holds no markup. A component's script is TypeScript that may or may not hold JSX.
    """
    from ast_grep_py import SgRoot

    text = encodable(text) + ("\n" if not text.endswith("\n") else "")
    root = SgRoot(text, language.grammar).root()
    if language.split and language.grammar == "typescript" and root.find(kind="ERROR"):
        with_jsx = SgRoot(text, "tsx").root()
        return root if faults(with_jsx) else with_jsx
    if language.opaque and root.find(kind="ERROR"):
        joined = SgRoot(_joined(text, language.opaque), language.grammar).root()
        return root if faults(joined) else joined
    return root


def _joined(text: str, opaque: str) -> str:
    """With a space for each line end inside brackets. Offsets hold, but ast-grep's lines do not."""
    depth = 0

    def respell(token: re.Match[str]) -> str:
        nonlocal depth
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        return " " if depth > 0 and token[0] == "\n" else token[0]

    return re.sub(rf"{opaque}|\\\r?\n|[][(){{}}\n]", respell, text)


def encodable(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub(_STAND_IN, text)


def select(node: Node, rule: Rule) -> list[Node]:
    """The matches at or below `node`, outermost first, in source order."""
    config: Any = {"rule": rule}
    return node.find_all(config)


def offsets(node: Node) -> tuple[int, int]:
    """ast-grep counts in code points, as Python does.

    `range` also works out columns, which takes as long as the line is. An edit has only offsets.
    """
    edit = node.replace("")
    return edit.start_pos, edit.end_pos


def faults(root: Node) -> list[Node]:
    """ERROR and MISSING nodes. ast-grep does not mark the latter, but they hold no text."""
    return [
        node
        for node in select(root, {"any": [{"kind": "ERROR"}, {"regex": r"\A\z"}]})
        if node.kind() == "ERROR" or not (node.kind().endswith(_MAY_BE_EMPTY) or node == root)
    ]


def follow(node: Node, route: Route) -> "Node | None":
    for alternative in filter(None, route.split("|")):
        at: Node | None = node
        for step in alternative.split("/"):
            at = at and _step(at, step)
        if at:
            return at
    return None


def _step(node: Node, step: str) -> "Node | None":
    if step.isdigit():
        return next(iter(node.named_children()[int(step) :]), None)
    if step.startswith(":"):
        return next((child for child in node.children() if child.kind() == step[1:]), None)
    return node.field(step)
