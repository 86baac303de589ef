"""How a config names this Loom, so that the client finds it."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from functools import cache
from pathlib import Path

from loom.cli.install.clients import Client
from loom.errors import SettingsError
from loom.project.environment import login_path

INSTALL_FOR_GOOD = "Install Loom with `uv tool install` or `pipx install`"


def personal() -> list[str]:
    """Loom's full path, as desktop apps have a bare PATH. A link is kept: it outlasts upgrades."""
    for path in sys.argv[0], os.path.join(sysconfig.get_path("scripts"), "loom"):
        if os.path.basename(path) == "loom" and os.access(path, os.X_OK):
            return [os.path.abspath(path)]
    return [sys.executable, "-Pm", "loom"]


def lasting() -> list[str]:
    """`personal`, for a config. Raises SettingsError if the path is not going to last."""
    words = personal()
    if cache_folder := cache_holding(words[0]):
        raise SettingsError(
            f"This Loom runs from a cache, {cache_folder}, so an entry that named it would break "
            f"when the cache is cleaned. {INSTALL_FOR_GOOD}, and run that `loom install`."
        )
    return words


def cache_holding(program: str) -> Path | None:
    """The cache of `uvx` or `pipx run` in which a program lies."""
    place = Path(os.path.realpath(os.path.dirname(program)))
    for folder in place.parents:
        is_throw_away = re.fullmatch(r"[a-z]+-v\d+", folder.name) or folder.parent.name == "pipx"
        if is_throw_away and os.path.exists(folder.parent / "CACHEDIR.TAG"):
            return folder.parent
    return None


def shared(client: Client, root: Path, name: str) -> tuple[list[str], str | None]:
    """For a file that a team may commit: a bare name or a path in the project, and any caveat."""
    program, *rest = personal()
    if cache_holding(program):
        caveat = f"`loom` is not on PATH, so {client.name} cannot start it. {INSTALL_FOR_GOOD}."
        return ["loom"], None if on_login_path("loom") else caveat
    if _is_this_one(at_login := on_login_path("loom"), program):
        return ["loom"], None
    place = Path(os.path.realpath(os.path.dirname(program)), os.path.basename(program))
    if place.is_relative_to(root):
        path = f"{client.workspace or '.'}/{place.relative_to(root)}"
        caveat = f"The path to Loom is relative, so start {client.name} in {root}."
        return [path, *rest], None if client.workspace else caveat
    here = shutil.which("loom")
    if here and _is_this_one(here, program) and not at_login:
        fault = f"`loom` is on PATH only in this shell, so start {client.name} from it."
    elif other := at_login or here:
        fault = f"`loom` on PATH is {other}, not this one, and {client.name} may start that."
    else:
        fault = f"`loom` is not on PATH, so {client.name} cannot start it yet."
    return ["loom"], f"{fault} {path_repair(client, name)}"


def path_repair(client: Client, name: str) -> str:
    program, *rest = personal()
    if rest or cache_holding(program):
        how = "install Loom with pipx"
    elif _is_this_one(os.path.expanduser("~/.local/bin/loom"), program):
        how = "add ~/.local/bin to it in your login profile, such as ~/.profile or ~/.zprofile"
    else:
        how = f"mkdir -p ~/.local/bin && ln -s {shlex.quote(program)} ~/.local/bin/"
    return (
        f"A project's file holds no personal path. Put Loom on your PATH ({how}), or move the "
        f"entry to your own config: {command(client, 'project', name)} --remove && "
        f"{command(client, 'user', name)}"
    )


def command(client: Client, scope: str, name: str) -> str:
    """The command that installs this entry."""
    return f"loom install {client.name} --scope {scope}" + f" --name {name}" * (name != "loom")


def on_login_path(name: str) -> str | None:
    """What a new terminal finds, and so an editor that was not started from this one."""
    return shutil.which(name, path=_login_path())


_login_path = cache(login_path)


def _is_this_one(found: str | None, program: str) -> bool:
    return found is not None and os.path.realpath(found) == os.path.realpath(program)
