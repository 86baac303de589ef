"""How git is started, so that reading a repository runs no program that its config names."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

_CONFIG = (
    # Output that reads the same whatever the user's settings.
    "advice.statusHints=false",
    "color.status=false",
    "color.ui=false",
    "core.quotePath=false",
    "log.follow=false",
    "status.relativePaths=true",
    # A repository's config could name a program for these. Older gits would run one named false.
    "core.fsmonitor=",
    "log.showSignature=false",
    # These, like a file-system monitor, detach a process, which would be ended half done.
    "gc.auto=0",
    "maintenance.auto=false",
    # `git diff` rewrites the index, even when optional locks are off.
    "diff.autoRefreshIndex=false",
)
OPTIONS = tuple(word for setting in _CONFIG for word in ("-c", setting))

# The fetch of a missing object would run a program too.
WRITING = {"GIT_LITERAL_PATHSPECS": "0", "GIT_NO_LAZY_FETCH": "1"}
# Older gits ignore GIT_NO_LAZY_FETCH. Hooks may need the network, but reading runs none.
READING = {**WRITING, "GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none"}


def ask_git(
    arguments: Sequence[str], folder: Path, environment: Mapping[str, str], seconds: float
) -> str | None:
    """The output of a command that only reads. None if git is missing, fails or is too slow."""
    import subprocess

    try:
        output = subprocess.check_output(
            ["git", *OPTIONS, *arguments],
            cwd=folder,
            env={**environment, **READING},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=seconds,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(output)
