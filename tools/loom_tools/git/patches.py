"""Patches that leave out the files which the deny rules match.

Git is asked first which files differ, and then for the patch without the secret ones. So their
content never reaches Loom, and no patch text has to be parsed.
"""

from collections.abc import Iterator, Sequence

from loom_tools.git.arguments import listed
from loom_tools.git.repository import Repository

DIFF_OPTIONS = (
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--relative",
    "--submodule=short",  # A submodule's own files are not in the list that is checked.
)
STAT = "--stat=160"


def patch(repo: Repository, command: Sequence[str], files: Sequence[str], *, stat: bool) -> str:
    """The output of a command that prints a diff, such as `["diff", "--cached"]`."""
    command = [*command, *DIFF_OPTIONS]
    if stat:
        return repo.run(*command, STAT, *repo.pathspecs(files))
    # Both names of a renamed secret go: the new file alone would show the old one's content.
    hidden = sorted(
        {
            name
            for names in changes(repo, [*command, *repo.pathspecs(files)])
            if not all(map(repo.shows, names))
            for name in names
        }
    )
    if hidden:
        # The list of names includes files that were only touched. Counting lines reads them.
        counts = repo.names(*command, "--numstat", "--no-renames", *repo.pathspecs(hidden))
        if differing := [count.split("\t", 2)[-1] for count in counts]:
            repo.ctx.note(f"left out by the deny rules: {listed(differing)}")
    return repo.run(*command, "--patch", *repo.pathspecs(files, without=hidden))


def changes(repo: Repository, command: Sequence[str]) -> Iterator[list[str]]:
    """The name of each file that a command's diff covers, or both names of a rename or copy."""
    fields = iter(repo.names(command[0], "--name-status", *command[1:]))
    for status in fields:
        yield [next(fields) for _ in range(2 if status.lstrip().startswith(("R", "C")) else 1)]
