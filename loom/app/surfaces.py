"""The sets of built-in tools that a server can offer.

On `companion`, advice in errors and notes names the editor's own tools. `code`, `undo` and the
decision tools carry `_meta["anthropic/alwaysLoad"]`, which asks Claude Code not to hide them behind
its tool search.
"""

from dataclasses import replace
from functools import cache
from importlib import import_module

from loom.app.builtin import COMPANION, CORE, FULL
from loom.dispatch.catalog import ToolSpec
from loom.project.settings.name_globs import name_test


def surface(name: str, *, has_model: bool = False) -> list[ToolSpec]:
    """`companion` keeps the other tools unlisted, for `sub_agent` and users' tools to call."""
    if name == "companion":
        offered = [tool for tool in COMPANION if has_model or tool != "SubAgent"]
        others = (_described(tool) for tool in FULL if tool not in offered)
        return [
            *map(_described, offered),
            *(replace(spec, listed=False, nested_only=True) for spec in others),
        ]
    return [_described(tool) for tool in (CORE if name == "core" else FULL)]


def has_tool(name_or_glob: str) -> bool:
    return any(name_test(name_or_glob)(spec.name) for spec in surface("full"))


@cache
def _described(name: str) -> ToolSpec:
    return ToolSpec.of(getattr(import_module(FULL[name]), name))
