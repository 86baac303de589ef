"""Notes on what git passes over in silence."""

import os
from collections.abc import Sequence

from loom_tools.git.arguments import listed
from loom_tools.git.repository import Repository

# A row of = is left out, as it also underlines headings.
_MARKER = "^(<{7,}|>{7,}) "
_WITH_MARKERS = ("--name-only", "--relative", "--no-renames", "--no-textconv", f"-G{_MARKER}")
_GREP = ("grep", "-l", "-I", "-E", "--no-color", "--no-full-name", "--no-recurse-submodules")


def note_staged_markers(repo: Repository, names: Sequence[str]) -> None:
    """Git takes `add` as word that a conflict is resolved, whatever the file holds."""
    touched = repo.names("diff", "--cached", *_WITH_MARKERS, *repo.pathspecs(names))
    if marked := _holding_markers(repo, touched, "--cached"):
        repo.ctx.note(f"staged with conflict markers: {listed(marked)}; edit, then add again")


def note_committed_markers(repo: Repository) -> None:
    last = ("show", "--format=", "-m", "--first-parent", *_WITH_MARKERS, "HEAD", "--")
    if marked := _holding_markers(repo, repo.names(*last), "HEAD"):
        repo.ctx.note(f"committed with conflict markers: {listed(marked)}")


def _holding_markers(repo: Repository, touched: Sequence[str], version: str) -> list[str]:
    """A change that touches a marker may be the one that removes it."""
    if not (shown := list(filter(repo.shows, touched))):
        return []
    found = repo.read(*_GREP, "-z", "-e", _MARKER, version, *repo.pathspecs(shown), none_found=1)
    return [name.removeprefix(f"{version}:") for name in found.split("\0")[:-1]]


def note_unwatched(repo: Repository, names: Sequence[str]) -> None:
    """Name those of these files that git calls unchanged without looking at them."""
    if not (present := [name for name in names if os.path.isfile(repo.root / name)]):
        return
    listing = ("ls-files", "-v", "--cached", "--others", "--exclude-standard")
    tags = {entry[2:]: entry[0] for entry in repo.names(*listing, *repo.pathspecs(present))}
    if ignored := [name for name in present if name not in tags]:
        repo.ctx.note(f"ignored, so git does not look for changes: {listed(ignored)}")
    if marked := [name for name, tag in tags.items() if tag == "S" or tag.islower()]:
        repo.ctx.note(
            "marked assume-unchanged or skip-worktree, so git does not look for changes: "
            f"{listed(marked)}"
        )
