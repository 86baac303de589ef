"""Landlock on Linux and Seatbelt on macOS, through nono."""

import os
from collections.abc import Callable
from functools import cache
from importlib import machinery, util
from typing import Any

from loom.project.sandbox import hiding
from loom_tools.system.platform import LINUX, MACOS

SEATBELT_RULES = (
    "(allow ipc-posix-sem*)",
    "(allow ipc-posix-shm*)",
    "(allow process-info-listpids)",
    '(allow file-write* (subpath "/dev/fd"))',
    '(allow file-write* (regex #"^/dev/ttys[0-9]+$"))',
)
"""What ordinary work needs on macOS beyond nono's profile. Commands on Linux have the like."""


def missing() -> str | None:
    """Why this machine has no sandbox, if it has none."""
    try:
        support = _nono().support_info()
    except ImportError as error:
        return f"its library did not load ({error})"
    return None if support.is_supported else str(support.details)


def enter(grants: dict[str, Any] | None) -> None:
    """Confine this process and all that it starts, for good. It must have one thread."""
    if grants is None:
        return
    nono = _nono()
    allowed = nono.CapabilitySet()
    allowed.allow_path("/", nono.AccessMode.READ)
    for path in filter(os.path.exists, grants["writable"]):
        allow = allowed.allow_path if os.path.isdir(path) else allowed.allow_file
        allow(path, nono.AccessMode.READ_WRITE)
    for rule in SEATBELT_RULES if MACOS else ():
        allowed.platform_rule(rule)
    hidden = to_hide(grants)
    if hidden and MACOS:
        quoted = hidden.replace("\\", "\\\\").replace('"', '\\"')
        allowed.platform_rule(f'(deny file-read-data (subpath "{quoted}"))')
    if not grants["network"]:
        allowed.block_network()
    # Landlock alone would leave UDP open.
    (nono.apply_seccomp if LINUX and not grants["network"] else nono.apply)(allowed)
    if hidden and LINUX:
        hiding.hide(hidden, grants["writable"])


def to_hide(grants: dict[str, Any]) -> str | None:
    """The folder of upstreams' tokens, if there is one now."""
    folder: str | None = grants.get("hidden")
    return folder if folder and os.access(folder, os.F_OK) else None


def outgrown(grants: dict[str, Any], *, by_new_files: bool) -> Callable[[], bool]:
    """Call it just before `enter`. It gives a test of whether a new process would do better.

    One would after the first login. And while tokens are hidden on Linux, only a new one can read
    what has since been put in a folder above them, such as a new ~/.gitconfig.
    """
    if not (hidden := to_hide(grants)):
        return lambda: bool(to_hide(grants))
    if not (by_new_files and LINUX):
        return lambda: False
    granted = hiding.beside(hidden)
    return lambda: not hiding.beside(hidden) <= granted


@cache
def _nono() -> Any:
    """Its compiled module alone: the package around it imports pydantic, which takes 0.2 s."""
    package = util.find_spec("nono_py")
    folders = package.submodule_search_locations if package else None
    spec = folders and machinery.PathFinder.find_spec("nono_py._nono_py", folders)
    if not (spec and spec.loader):
        raise ImportError("nono-py is not installed")
    module = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
