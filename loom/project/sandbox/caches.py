"""The package caches that commands may write to. None holds a folder that is usually on PATH."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress

import platformdirs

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
    "go": "$GOCACHE $GOMODCACHE CACHE/go-build ~/go/pkg",
    "mvn": "~/.m2/repository",
    "gradle": "~/.gradle/caches ~/.gradle/daemon ~/.gradle/native ~/.gradle/wrapper",
    "mix": "~/.hex/packages CACHE/hex",
    "composer": "CACHE/composer",
    "dotnet": "~/.nuget/packages",
    "ccache": "$CCACHE_DIR CACHE/ccache",
}
"""By the programs that use them. CACHE is the platform's cache folder, and CARGO is Cargo's."""

_NOT_MADE = ("Library/", ".package-cache", ".global-cache")
"""Another platform's folder, and files."""


def caches(environment: Mapping[str, str]) -> Iterator[str]:
    """The kernel grants only what exists, so this makes the folders of installed programs."""
    bases = {
        "~": os.path.expanduser("~"),
        "CACHE": platformdirs.user_cache_dir(),
        "CARGO": environment.get("CARGO_HOME") or os.path.expanduser("~/.cargo"),
    }
    for programs, places in _CACHES.items():
        installed = any(shutil.which(each, path=environment["PATH"]) for each in programs.split())
        for place in places.split():
            base, _, rest = place.partition("/")
            path = environment.get(base[1:], "") if base[0] == "$" else f"{bases[base]}/{rest}"
            if not os.path.isabs(path):
                continue
            if installed and not rest.startswith(_NOT_MADE):
                with suppress(OSError):
                    os.makedirs(path, exist_ok=True)
            yield path
