"""Naming a function in the server, so that a worker process can find it again."""

import os
import sys
from collections.abc import Callable
from importlib import import_module, util
from types import ModuleType
from typing import Any

Reference = tuple[str, str, str]
"""A module's name, its file, and a dotted name within it."""

SCRIPT = "__loom_worker__"
"""The `__name__` of the user's script in a worker, where its main block must not run."""

importing = False
"""Whether this is a worker process that is importing a tool's module."""

_loaded: dict[str, ModuleType] = {}
"""The scripts that this worker has run, by file."""


def refer(function: Callable[..., Any], tool: str) -> Reference:
    """Raises TypeError, with the repair, if another process could not reach `function`."""
    module = sys.modules.get(function.__module__)
    file = getattr(module, "__file__", None)
    name = getattr(function, "__qualname__", repr(function))
    try:
        reachable = bool(module and file and os.path.isfile(file) and _at(module, name) == function)
    except AttributeError:
        reachable = False
    if not (reachable and module and file):
        raise TypeError(
            f"Tool {tool}: a worker process cannot import {name}. Define it at the top level of "
            'a file, under a name of its own, or use @tool(isolation="thread").'
        )
    imported_as = module.__spec__.name if module.__spec__ else module.__name__
    return imported_as, os.path.abspath(file), name


def refer_by_name(defined: Any) -> Reference:
    """`refer`, for a class or a function that may be built in, or be defined under `__main__`."""
    from loom.dispatch.main_guard import is_only_under_main

    module, name = sys.modules.get(defined.__module__), defined.__qualname__
    file = getattr(module, "__file__", None)
    try:
        reachable = module is not None and _at(module, name) is defined
    except AttributeError:
        reachable = False
    is_script = defined.__module__ == "__main__"
    if not (reachable and module) or (is_script and not os.path.isfile(file or "")):
        raise TypeError(f"it cannot import {name}. Define that at the top level of a file.")
    if is_script and is_only_under_main(str(file), name.partition(".")[0]):
        raise TypeError(
            f'{name} is defined under `if __name__ == "__main__":`, which a worker skips. '
            "Move its definition above that line."
        )
    imported_as = module.__spec__.name if module.__spec__ else module.__name__
    return imported_as, os.path.abspath(file) if file else "", name


def find(reference: Reference) -> Any:
    global importing
    name, file, attribute = reference
    importing = True
    try:
        if name.endswith("__main__") or not _importable(name):
            return _at(_load(file, name.rpartition(".")[0]), attribute)
        return _at(import_module(name), attribute)
    finally:
        importing = False


def _importable(name: str) -> bool:
    try:
        return name in sys.modules or util.find_spec(name) is not None
    except ModuleNotFoundError:
        return False


def _load(file: str, package: str) -> ModuleType:
    if file in _loaded:
        return _loaded[file]
    module = _loaded[file] = sys.modules[SCRIPT] = ModuleType(SCRIPT)
    module.__file__, module.__package__ = file, package
    with open(file, "rb") as source:
        exec(compile(source.read(), file, "exec"), vars(module))
    return module


def _at(module: ModuleType, dotted: str) -> Callable[..., Any]:
    found: Any = module
    for name in dotted.split("."):
        found = getattr(found, name)
    # A Tool, a Resource or a Prompt.
    decorated = hasattr(found, "options") and not isinstance(found, type)
    function: Callable[..., Any] = getattr(found, "function", found) if decorated else found
    return function
