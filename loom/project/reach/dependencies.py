"""Where the user's toolchains keep standard libraries and the sources of packages.

No program is run and no project file is read. Nor is a link followed that a command could have
made, since commands may write to the project and to the package caches.

The PATH is the login shell's, and `[shell] env` does not count.
"""

import glob
import os
from collections.abc import Callable, Iterator, Mapping

_PYTHON = "lib/python[23]* lib64/python3* lib/pypy3* local/lib/python3*"
_BY_PROGRAM = {
    "python3 python pypy3": _PYTHON,
    "node npm": "lib/node_modules local/lib/node_modules share/nodejs include/node",
    "go": "src/runtime/..",
    "rustc": "lib/rustlib/src",
    "ruby": "lib/ruby",
    "cc clang": "include local/include lib/gcc/*/*/include lib/clang/*/include",
    "elixir": "lib/*/lib",
    "erl": "lib/*/src",
}
"""Folders of the installation that holds the program's `bin`."""

_BY_HOME = {
    "PYENV_ROOT ~/.pyenv": "versions/*/lib/python[23]*",
    "UV_PYTHON_INSTALL_DIR ~/.local/share/uv/python": "*/lib/python3* */lib/pypy3*",
    "PYTHONUSERBASE ~/.local": "lib/python3*",
    "WORKON_HOME ~/.virtualenvs ~/.local/share/virtualenvs": "*/lib/python3*",
    "POETRY_CACHE_DIR ~/.cache/pypoetry ~/Library/Caches/pypoetry": "virtualenvs/*/lib/python3*",
    "MAMBA_ROOT_PREFIX ~/miniconda3 ~/miniforge3 ~/anaconda3 ~/micromamba ~/.conda": (
        "lib/python3* envs/*/lib/python3*"
    ),
    "ASDF_DATA_DIR ~/.asdf": "installs/*/*/lib installs/golang/*/go/src",
    "MISE_DATA_DIR ~/.local/share/mise": "installs/*/*/lib installs/go/*/src",
    "NVM_DIR ~/.nvm": "versions/node/*/lib/node_modules",
    "DENO_DIR ~/.cache/deno": "npm remote",
    "CARGO_HOME ~/.cargo": "registry/src git/checkouts",
    "RUSTUP_HOME ~/.rustup": "toolchains/*/lib/rustlib/src",
    "GOROOT": "src",
    "GOPATH ~/go": "pkg/mod",
    "GOMODCACHE": ".",
    "RBENV_ROOT ~/.rbenv": "versions/*/lib/ruby",
    "GEM_HOME": "gems",
    "~/.gem ~/.local/share/gem": "ruby/*/gems",
    "~/.m2": "repository",
    "GRADLE_USER_HOME ~/.gradle": "caches/modules-2/files-2.1",
    "NUGET_PACKAGES ~/.nuget/packages": ".",
}
"""Folders under a variable's value or a usual place. The homes themselves hold credentials."""

_MOST_LINKS = 40


def dependency_folders(
    environment: Mapping[str, str], is_writable: Callable[[str], bool]
) -> list[str]:
    """Real paths. `is_writable` says whether a command could have changed a real path."""
    found = set()
    for base, patterns in (*_installations(environment, is_writable), *_homes(environment)):
        for pattern in patterns.split():
            for match in glob.glob(f"{glob.escape(base)}/{pattern}"):
                if (real := _resolve(match, is_writable)) and os.path.isdir(real):
                    found.add(real)
    return sorted(found)


def _installations(
    environment: Mapping[str, str], is_writable: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    folders = list(filter(os.path.isabs, environment.get("PATH", "").split(os.pathsep)))
    for programs, patterns in _BY_PROGRAM.items():
        named = (f"{folder}/{program}" for folder in folders for program in programs.split())
        for path in filter(os.path.isfile, named):
            # Both, since a virtual environment's program is a link into its base installation.
            real = _resolve(path, is_writable)
            for folder in _resolve(os.path.dirname(path), is_writable), os.path.dirname(real or ""):
                if folder and os.path.basename(folder) == "bin" and not is_writable(folder):
                    yield os.path.dirname(folder), patterns


def _homes(environment: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for places, patterns in _BY_HOME.items():
        for place in places.split():
            value = os.path.expanduser(place) if place[0] == "~" else environment.get(place, "")
            for base in filter(os.path.isabs, value.split(os.pathsep)):
                yield base, patterns


def _resolve(path: str, is_writable: Callable[[str], bool]) -> str | None:
    """The real path, or None if a link on the way lies where a command could have put it."""
    real, parts, links = "/", path.split("/"), 0
    while parts:
        step = os.path.normpath(os.path.join(real, parts.pop(0)))
        try:
            target = os.readlink(step)
        except OSError:
            real = step
            continue
        links += 1
        if links > _MOST_LINKS or is_writable(real):
            return None
        real, parts = "/" if os.path.isabs(target) else real, [*target.split("/"), *parts]
    return real
