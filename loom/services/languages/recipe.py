"""Which program serves a file, from which root, and whether it may run."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from loom.project.project import Project
from loom.project.settings import trust
from loom.project.settings.places import cache_folder
from loom.services.languages.known import Language, language_ids
from loom_tools.lsp.asking import State

Data = dict[str, Any]

_VIRTUAL_ENVIRONMENTS = (".venv", "venv")


class Unavailable(Exception):
    """A server cannot be started. The text says what the user can do."""

    def __init__(self, state: State, reason: str) -> None:
        super().__init__(reason)
        self.state = state


def root_of(path: Path, language: Language, top: Path) -> Path:
    """The outermost marked folder, so that one server sees all of a workspace's packages.

    A Python package with an environment of its own is its own root.
    """
    folders = [folder for folder in path.parents if folder.is_relative_to(top)]
    marked = [f for f in folders if any(os.path.exists(f / name) for name in language.roots)]
    if language.name == "python":
        with suppress(StopIteration):
            return next(folder for folder in marked if _environment_in(folder))
    return marked[-1] if marked else top


def find_program(language: Language, root: Path, top: Path, search_path: str) -> str:
    if language.command == "ty":
        from ty import find_ty_bin

        with suppress(FileNotFoundError):
            return find_ty_bin()
    command = os.path.expanduser(language.command)
    folders = [str(top / folder) for folder in search_path.split(os.pathsep)]
    if program := shutil.which(
        top / command if "/" in command else command, path=":".join(folders)
    ):
        return str(program)
    repair = f"run `{language.install}`" if language.install else "correct [[languages]]"
    raise Unavailable("missing", f"{language.server} is not installed. The user can {repair}.")


def approval(language: Language, program: str, top: Path) -> Data | None:
    """What `loom trust` must approve before this program runs, if anything."""
    return {f"languages.{language.name}": language.command} if language.runs_project_code else None


def recipe(project: Project, language: Language, root: Path) -> Data:
    """All that a server's process is made from. When it changes, the process is replaced."""
    assert project.root
    if refusal := project.sandbox.refusal:
        raise Unavailable("failed", refusal)
    environment = project.environment() | language.env
    program = find_program(language, root, project.root, environment["PATH"])
    needed = approval(language, program, project.root)
    if needed and not trust.is_approved(project.root, needed):
        said = f"{language.server} runs the project's code, so it waits for the user to run"
        raise Unavailable("untrusted", f"{said} `loom trust` in a terminal.")
    key = hashlib.sha256(os.fsencode(f"{language.name} {root}")).hexdigest()[:24]
    cache = str(cache_folder() / "languages" / key)
    if language.name == "python" and (found := _environment_in(root)):
        environment["VIRTUAL_ENV"] = str(found)
    return {
        "command": [program, *language.args],
        "root": str(root),
        "environment": environment | {"TMPDIR": cache, "XDG_CACHE_HOME": cache},
        "cache": cache,
        "sandboxed": project.sandbox.on,
        "workspace": project.workspace_arguments(),
        "language_ids": language_ids(language),
        "configuration": [*language.roots, *language.configuration],
        "server": language.server,
        "options": language.options,
        "settings": language.settings,
        "complete": language.complete,
        "max_memory": language.max_memory,
    }


def _environment_in(folder: Path) -> Path | None:
    candidates = (folder / name for name in _VIRTUAL_ENVIRONMENTS)
    return next((each for each in candidates if os.path.isfile(each / "pyvenv.cfg")), None)
