"""The package caches that commands may write to. None holds a folder that is usually on PATH."""

import glob
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress

import platformdirs

from loom_tools.system.platform import LINUX

_CACHES = {
    "pip pip3": "$PIP_CACHE_DIR CACHE/pip",
    "uv": "$UV_CACHE_DIR CACHE/uv ~/.cache/uv",
    "poetry": "$POETRY_CACHE_DIR CACHE/pypoetry",
    "pre-commit": "$PRE_COMMIT_HOME ~/.cache/pre-commit",
    "npm": "$npm_config_cache $NPM_CONFIG_CACHE ~/.npm CACHE/node-gyp CACHE/node",
    "yarn": "$YARN_CACHE_FOLDER CACHE/yarn ~/.yarn/berry",
    "pnpm": "CACHE/pnpm ~/.local/share/pnpm/store ~/.local/state/pnpm ~/Library/pnpm/store",
    "bun": "~/.bun/install/cache",
    "deno": "$DENO_DIR CACHE/deno",
    "cargo": "CARGO/registry CARGO/git CARGO/.package-cache CARGO/.package-cache-mutate "
    "CARGO/.global-cache",
    "go": "$GOCACHE $GOMODCACHE CACHE/go-build GO/pkg",
    "mvn mvnw": "~/.m2/repository ~/.m2/wrapper",
    "gradle gradlew": "GRADLE/caches GRADLE/daemon GRADLE/native GRADLE/wrapper GRADLE/.tmp "
    "GRADLE/notifications GRADLE/workers",
    "mix": "~/.hex/packages CACHE/hex",
    "composer": "CACHE/composer",
    "dotnet": "~/.nuget/packages",
    "ccache": "$CCACHE_DIR CACHE/ccache",
}
"""By the programs that use them. CACHE is the platform's cache folder; CARGO is Cargo's own."""

_NOT_MADE = ("Library/", ".package-cache", ".global-cache")
"""Another platform's folder, and files."""


def caches(environment: Mapping[str, str], root: str) -> Iterator[str]:
    """The kernel grants only what exists, so this makes the folders of installed programs.

    A wrapper, such as `gradlew`, counts if it is in the project's root or a folder of that.
    """
    wrappers = {
        os.path.basename(path)
        for pattern in ("gradlew", "mvnw", "*/gradlew", "*/mvnw")
        for path in glob.glob(pattern, root_dir=root)
    }
    bases = {
        "~": os.path.expanduser("~"),
        "CACHE": (LINUX and environment.get("XDG_CACHE_HOME")) or platformdirs.user_cache_dir(),
        "GO": environment.get("GOPATH", "").split(os.pathsep)[0] or os.path.expanduser("~/go"),
        "GRADLE": environment.get("GRADLE_USER_HOME") or os.path.expanduser("~/.gradle"),
        "CARGO": environment.get("CARGO_HOME") or os.path.expanduser("~/.cargo"),
    }
    for programs, places in _CACHES.items():
        installed = any(
            each in wrappers or shutil.which(each, path=environment["PATH"])
            for each in programs.split()
        )
        for place in places.split():
            base, _, rest = place.partition("/")
            path = environment.get(base[1:], "") if base[0] == "$" else f"{bases[base]}/{rest}"
            if not os.path.isabs(path):
                continue
            if installed and not rest.startswith(_NOT_MADE):
                with suppress(OSError):
                    os.makedirs(path, exist_ok=True)
            yield path
