"""Which program is a language's server, and whether the user must trust it first.

Until a program in the project is trusted, one from `PATH` is used if there is one. The approval is
of its path, and covers whatever is installed there later.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loom.project.settings import trust
from loom.services.languages.known import Language
from loom_tools.lsp.asking import State

_FIRST_TYPESCRIPT = 7
"""Before this version, `tsc` is no language server."""
_working_proxies: set[str] = set()


class Unavailable(Exception):
    """A server cannot be started. The text says what the user can do."""

    def __init__(self, state: State, reason: str) -> None:
        super().__init__(reason)
        self.state = state


class Program(NamedTuple):
    path: str
    risk: str
    """Why it needs trust. It is empty if it needs none."""
    approval: dict[str, str]
    """What `loom trust` records for it."""


def choose(language: Language, root: Path, top: Path, environment: Mapping[str, str]) -> Program:
    """The first installed program that may run."""
    waiting = None
    for program in installed(language, root, top, environment):
        if not program.risk or trust.is_approved(top, program.approval):
            return program
        waiting = waiting or program
    if waiting:
        said = f"{language.server} {waiting.risk}, so it waits for the user to run"
        raise Unavailable("untrusted", f"{said} `loom trust` in a terminal.")
    name = f"TypeScript {_FIRST_TYPESCRIPT}" if language.command == "tsc" else language.server
    repair = f"run `{language.install}`" if language.install else "correct [[languages]]"
    raise Unavailable("missing", f"{name} is not installed. The user can {repair}.")


def installed(
    language: Language, root: Path, top: Path, environment: Mapping[str, str]
) -> Iterator[Program]:
    """Every program that could serve `root`, the project's own first. None of those is run."""
    if language.command == "ty":
        from ty import find_ty_bin

        with suppress(FileNotFoundError):  # It is part of Loom, even if Loom is in the project.
            yield _program(language, find_ty_bin(), top, from_project=False)
    for path in _paths(language.command, root, top, environment["PATH"]):
        from_project = is_in_project(path, top)
        if language.command == "tsc" and _is_old_typescript(path):
            continue
        if from_project or not _is_dead_rustup_proxy(path, environment):
            yield _program(language, path, top, from_project)


def is_in_project(path: str, top: Path) -> bool:
    """Whether the project decides what is at this path: it, or a link on the way, lies there."""
    real, inside = "/", os.path.join(top, "")
    for name in filter(None, os.path.join(top, path).split("/")):
        real = os.path.join(real, name)
        if name in (".", "..") or os.path.islink(real):
            real = os.path.realpath(real)
        if os.path.join(real, "").startswith(inside):
            return True
    return False


def _program(language: Language, path: str, top: Path, from_project: bool) -> Program:
    if from_project:  # Named from the root, so that a repository's worktrees share the approval.
        risk, named = "comes from the project", os.path.join(".", os.path.relpath(path, top))
    else:
        risk = "can run the project's code" if language.runs_project_code else ""
        named = language.command
    return Program(path, risk, {f"languages.{language.name}": named})


def _paths(command: str, root: Path, top: Path, search_path: str) -> Iterator[str]:
    if "/" in command:
        places = [top / os.path.expanduser(command)]
    else:
        own = [folder for folder in (root, *root.parents) if folder.is_relative_to(top)]
        folders = [folder / each for folder in own for each in ("node_modules/.bin", ".venv/bin")]
        folders += [top / folder for folder in search_path.split(os.pathsep)]
        places = [folder / command for folder in folders]
    return filter(None, (shutil.which(os.path.normpath(place)) for place in places))


def _is_old_typescript(path: str) -> bool:
    """npm links to the package's script. pnpm puts a script of its own beside the package."""
    for package in Path(os.path.realpath(path)).parent.parent, Path(path).parents[1] / "typescript":
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            if (manifest := package / "package.json").is_file():
                about = json.loads(manifest.read_bytes())
                if about["name"] == "typescript":
                    return int(about["version"].partition(".")[0]) < _FIRST_TYPESCRIPT
    return False


def _is_dead_rustup_proxy(path: str, environment: Mapping[str, str]) -> bool:
    """rustup puts a link to itself on PATH for each component, whether installed or not."""
    rustup = Path(path).with_name("rustup")
    if path in _working_proxies or not (rustup.exists() and rustup.samefile(path)):
        return False
    with suppress(subprocess.TimeoutExpired):
        done = subprocess.run(
            [path, "--version"], cwd="/", env=environment, input=b"", capture_output=True, timeout=5
        )
        if done.returncode:
            return True
    _working_proxies.add(path)
    return False
