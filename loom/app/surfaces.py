"""The sets of built-in tools that a server can offer."""

from functools import cache
from importlib import import_module

from loom.app.builtin import CORE, FULL
from loom.dispatch.catalog import ToolSpec


def surface(name: str) -> list[ToolSpec]:
    return [_described(tool) for tool in (CORE if name == "core" else FULL)]


def has_tool(name: str) -> bool:
    return any(spec.name == name for spec in surface("full"))


@cache
def _described(name: str) -> ToolSpec:
    return ToolSpec.of(getattr(import_module(FULL[name]), name))
