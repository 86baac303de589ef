"""Importing part of a package without the rest."""

import sys
from importlib import import_module, util
from typing import Any


def defer(package: str) -> None:
    """Put off running a package's `__init__` until one of the names that it defines is used.

    That of the MCP SDK imports its client and its high-level server, which Loom starts without.
    """
    spec = util.find_spec(package)
    if package in sys.modules or not (spec and spec.loader):
        return
    loader, module = spec.loader, util.module_from_spec(spec)

    def complete(name: str) -> Any:
        if util.find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        del module.__getattr__
        loader.exec_module(module)
        return getattr(module, name)

    vars(module)["__getattr__"] = complete
    sys.modules[package] = module
    parent, _, child = package.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
