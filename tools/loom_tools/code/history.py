"""Which files git has seen change along with one."""

import os
import subprocess
from collections import Counter

from loom_tools import Context
from loom_tools.finding.vetting import vet

MOST_COMMITS = 200
SWEEP = 50
"""A commit of more files than this says nothing about any two of them."""

# A repository's config could have `log` run a program: a file-system monitor, the fetch of a
# missing object, or a signature check. All are turned off.
_LOG = (
    *("git", "-c", "core.fsmonitor=", "-c", "log.follow=false", "--literal-pathspecs", "log"),
    *("--no-show-signature", "--no-merges", "--no-renames", "--no-color", "--full-diff"),
    *("--relative", "--name-only", "-z", "--format=%x00", f"--max-count={MOST_COMMITS}", "--"),
)


def companions(ctx: Context, name: str) -> tuple[int, list[tuple[str, int]]] | None:
    """The number of its commits, and the files that may be shown with their share, most first.

    None if git has no answer.
    """
    try:
        output = subprocess.run(
            [*_LOG, name],
            cwd=ctx.workspace.root,
            env={**ctx.host.environment(), "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=ctx.time_left() / 4,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
    listed = (set(commit.split("\0")) - {""} for commit in os.fsdecode(output).split("\0\0\n"))
    commits = [names for names in listed if 0 < len(names) <= SWEEP]
    counts = Counter(other for names in commits for other in names - {name})
    shown = [(file.name, counts[file.name]) for file in vet(ctx.workspace, counts)]
    return len(commits), sorted(shown, key=lambda one: (-one[1], one[0]))
