"""Which files git has seen change along with one."""

from collections import Counter

from loom_tools import Context
from loom_tools.finding.vetting import vet
from loom_tools.system.git import ask_git

MOST_COMMITS = 200
SWEEP = 50
"""A commit of more files than this says nothing about any two of them."""

_LOG = (
    *("--literal-pathspecs", "log", "--no-merges", "--no-renames", "--no-color", "--full-diff"),
    *("--relative", "--name-only", "-z", "--format=%x00", f"--max-count={MOST_COMMITS}", "--"),
)


def companions(ctx: Context, name: str) -> tuple[int, list[tuple[str, int]]] | None:
    """The number of its commits, and the files that may be shown with their share, most first.

    None if git has no answer.
    """
    output = ask_git([*_LOG, name], ctx.workspace.root, ctx.host.environment(), ctx.time_left() / 4)
    if output is None:
        return None
    listed = (set(commit.split("\0")) - {""} for commit in output.split("\0\0\n"))
    commits = [names for names in listed if 0 < len(names) <= SWEEP]
    counts = Counter(other for names in commits for other in names - {name})
    shown = [(file.name, counts[file.name]) for file in vet(ctx.workspace, counts)]
    return len(commits), sorted(shown, key=lambda one: (-one[1], one[0]))
