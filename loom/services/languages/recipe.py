"""From which root a file is served, and all that its server's process is made from.

Adding or removing a package in the Python environment or in `node_modules` restarts the server. The
environment's own Python is never run.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from loom.project.project import Project
from loom.project.settings.places import cache_folder
from loom.services.languages.known import Language, language_ids
from loom.services.languages.programs import Unavailable, choose, is_in_project
from loom_tools.api.requests import Data

_VIRTUAL_ENVIRONMENTS = (".venv", "venv", "env")
_COMPILATION_DATABASES = ("compile_commands.json", "build/compile_commands.json")
NO_DATABASE = "with no compile_commands.json, it knows only the files that it was asked about"


def root_of(path: Path, language: Language, top: Path) -> Path:
    """The outermost marked folder, so that one server sees all of a workspace's packages.

    A Python package with an environment of its own is its own root.
    """
    folders = [folder for folder in path.parents if folder.is_relative_to(top)]
    marked = [f for f in folders if any(os.path.exists(f / name) for name in language.roots)]
    if language.name == "python":
        with suppress(StopIteration):
            return next(folder for folder in marked if _virtual_environment([folder]))
    return marked[-1] if marked else top


def recipe(project: Project, language: Language, root: Path) -> Data:
    """When the recipe changes, the process is replaced. Raises `Unavailable`."""
    top = project.root
    assert top
    if refusal := project.sandbox.refusal:
        raise Unavailable("failed", refusal)
    key = hashlib.sha256(os.fsencode(f"{language.name} {root}")).hexdigest()[:24]
    cache = str(cache_folder() / "languages" / key)
    folders = [folder for folder in (root, *root.parents) if folder.is_relative_to(top)]
    environment = project.environment() | {"TMPDIR": cache, "XDG_CACHE_HOME": cache}
    if language.name == "python" and (found := _virtual_environment(folders)):
        environment["VIRTUAL_ENV"] = str(found)
    environment |= {name: text.replace("{cache}", cache) for name, text in language.env.items()}
    program = choose(language, root, top, environment)
    if not program.risk:  # It may start `node` or `go`, which must not be the project's either.
        search_path = environment["PATH"].split(os.pathsep)
        environment["PATH"] = os.pathsep.join(f for f in search_path if not is_in_project(f, top))
    elif project.settings.mcp.read_only and not project.sandbox.on:
        said = f"{language.server} {program.risk}, and no sandbox would keep it read-only."
        raise Unavailable("failed", said)
    made_from = {
        "command": [program.path, *language.args],
        "root": str(root),
        "environment": environment,
        "cache": cache,
        "sandboxed": project.sandbox.on,
        "workspace": project.workspace_arguments(),
        "language_ids": language_ids(language),
        "configuration": [*language.roots, *language.configuration],
        "server": language.server,
        "options": language.options,
        "settings": language.settings,
        "complete": language.complete,
        "reads_changes": language.reads_changes,
        "max_memory": language.max_memory,
        "doubt": "",
        "linked": [],
        # The feed does not follow installed packages, so a change to them replaces the server.
        "stamps": _stamps(_package_folders(language, folders, environment)),
    }
    return made_from | _for_clangd(made_from, root) if language.command == "clangd" else made_from


def _for_clangd(made_from: Data, root: Path) -> Data:
    """clangd keeps its index beside the compilation database, so it is given a link to that."""
    found = [root / name for name in _COMPILATION_DATABASES if os.path.isfile(root / name)][:1]
    if not found:
        command = [*made_from["command"], "--background-index=false"]
        return {"command": command, "complete": "at once", "doubt": NO_DATABASE}
    return {
        "command": [*made_from["command"], f"--compile-commands-dir={made_from['cache']}"],
        "linked": [str(found[0])],
        "stamps": _stamps(found),
    }


def _package_folders(language: Language, folders: list[Path], environment: Data) -> list[Path]:
    if language.name == "typescript":
        return [f / name for f in folders for name in ("node_modules", "node_modules/@types")]
    prefix = environment.get("VIRTUAL_ENV") or environment.get("CONDA_PREFIX")
    if language.name == "python" and prefix:
        return sorted((folders[0] / prefix).glob("lib/*/site-packages"))
    return []


def _stamps(paths: Iterable[Path]) -> dict[str, int]:
    stamps = {}
    for path in paths:
        with suppress(OSError):
            stamps[str(path)] = path.stat().st_mtime_ns
    return stamps


def _virtual_environment(folders: list[Path]) -> Path | None:
    candidates = (folder / name for folder in folders for name in _VIRTUAL_ENVIRONMENTS)
    return next((each for each in candidates if os.path.isfile(each / "pyvenv.cfg")), None)
