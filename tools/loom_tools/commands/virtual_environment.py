"""A project's Python virtual environment: turning it on, and saying when it was off.

It is looked for anew for each command, job and git hook, so it is on from the moment that it
exists.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from loom_tools.api.context import Context

_USUAL_NAMES = (".venv", "venv", "env", ".env")
_PROGRAM = r"(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|time|env|exec|timeout\s+\S+)\s+)*([^\s;&|()]+)"
_PYTHON = r"(?:python|pip)[\d.]*|pytest|.*\.py"
_CHOOSES_ITS_OWN = r"/activate\b|\b(?:uv|poetry|pdm|pipenv|hatch|conda|pixi) run\b"


def activation(ctx: Context, cwd: Path, variables: Mapping[str, str]) -> dict[str, str]:
    """What `[shell] activate` sets, as the `activate` script would.

    It is not part of the project's environment, from which Loom starts programs of its own outside
    the sandbox. A command can write to the folder that this puts first on PATH.
    """
    if not (ctx.settings.shell_activate and (folder := _find(ctx, cwd))):
        return {}
    path = f"{folder}/bin{os.pathsep}{variables.get('PATH', '')}"
    return {"VIRTUAL_ENV": str(folder), "PATH": path}


def inactive_notes(ctx: Context, command: str, cwd: Path, output: str = "") -> list[str]:
    """For a command that failed, and that ran Python without the project's environment."""
    folder = _find(ctx, cwd)
    if (setting := ctx.settings.shell_activate) and isinstance(setting, str) and not folder:
        return [f"[shell] activate names {setting}, which is not a virtual environment"]
    if setting or not folder or re.search(_CHOOSES_ITS_OWN, command):
        return []
    on_path = ctx.host.environment().get("PATH", "").split(os.pathsep)
    is_active = os.path.realpath(folder / "bin") in map(os.path.realpath, on_path)
    if is_active or f"{folder.name}/bin" in command:
        return []
    is_python = "No module named" in output or any(
        re.fullmatch(_PYTHON, word) or ("/" not in word and os.path.exists(folder / "bin" / word))
        for word in re.findall(_PROGRAM, command)
    )
    if not is_python:
        return []
    name = os.path.relpath(folder, cwd)
    return [
        f"the project's virtual environment {name} is not active; start the command with "
        f"`. {name}/bin/activate &&`, or the user can set [shell] activate = true"
    ]


def _find(ctx: Context, cwd: Path) -> Path | None:
    """The one that the setting names, or else the nearest from `cwd` up to the project's root."""
    root = ctx.workspace.root
    if isinstance(named := ctx.settings.shell_activate, str) and named:
        candidates = [root / os.path.expanduser(named)]
    else:
        folders = [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(root)]
        candidates = [folder / name for folder in folders for name in _USUAL_NAMES]
    return next((each for each in candidates if os.path.isfile(each / "pyvenv.cfg")), None)
