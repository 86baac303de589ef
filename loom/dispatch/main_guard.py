"""Which names of a script exist only in the server, because a worker skips its main block."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path


def is_only_under_main(file: str, name: str) -> bool:
    """Whether the file defines that class or function in `if __name__ == "__main__":` alone."""
    try:
        statements = ast.parse(Path(file).read_bytes()).body
    except (OSError, SyntaxError, ValueError):  # It has been edited, and a worker will say so.
        return False
    guarded: list[ast.stmt] = []
    others: list[ast.stmt] = []
    for statement in statements:
        if isinstance(statement, ast.If) and _is_guard(statement.test):
            guarded += statement.body
            others += statement.orelse
        else:
            others.append(statement)
    return name in _bound(guarded) and name not in _bound(others)


def _is_guard(test: ast.expr) -> bool:
    return ast.unparse(test) in ("__name__ == '__main__'", "'__main__' == __name__")


def _bound(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """The names that these statements bind in their own scope."""
    for node in nodes:
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        else:
            yield from _bound(ast.iter_child_nodes(node))
