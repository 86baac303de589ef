"""Where a project's repository keeps its data, found without starting git."""

import os
from typing import NamedTuple


class Layout(NamedTuple):
    top: str
    """The top of the work tree."""
    own: str
    """This work tree's git directory."""
    common: str
    """The git directory that all worktrees share."""

    def is_its_own(self) -> bool:
        """Whether the git directory is this work tree's, rather than one that it merely names."""
        holder, found, _ = os.path.realpath(self.common).partition("/.git/")
        submodule = "/modules/" in self.common and found and self.top.startswith(f"{holder}/")
        plain = os.path.realpath(self.common) == f"{self.top}/.git"
        return plain or bool(submodule) or self.is_linked_worktree()

    def is_linked_worktree(self) -> bool:
        """Any archive can hold a .git file, so the repository must also point back at it."""
        back = worktree_mark(self.own)
        return (
            os.path.dirname(self.own) == f"{self.common}/worktrees" and back == f"{self.top}/.git"
        )

    def linked_worktrees(self) -> list[str]:
        """The tops of the repository's linked worktrees that are still there."""
        folder = f"{self.common}/worktrees"
        owns = [f"{folder}/{name}" for name in os.listdir(folder)] if os.path.isdir(folder) else []
        marks = map(worktree_mark, owns)
        return sorted(os.path.dirname(mark) for mark in marks if os.path.isfile(mark))


def worktree_mark(entry: str) -> str:
    """The real path of the .git file that an entry of .git/worktrees names."""
    return os.path.realpath(os.path.join(entry, _pointer(f"{entry}/gitdir")))


def find_layout(root: str | os.PathLike[str]) -> Layout | None:
    top = os.fspath(root)
    while True:
        own = common = f"{top}/.git"
        is_there = os.access(own, os.F_OK)  # Every read asks, and an exception costs more.
        if is_there and os.path.isfile(own):  # a linked worktree or a submodule
            own = common = os.path.realpath(
                os.path.join(top, _pointer(own).removeprefix("gitdir: "))
            )
            if shared := _pointer(f"{own}/commondir"):
                common = os.path.realpath(os.path.join(own, shared))
        if is_there and os.path.isfile(f"{common}/HEAD") and os.path.isdir(f"{common}/objects"):
            return Layout(top, own, common)
        top, name = os.path.split(top)
        if not name:
            return None


def _pointer(path: str) -> str:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return os.fsdecode(file.readline(4096)).rstrip("\r\n").replace("\0", "")
    except OSError:
        return ""


def head_of(root: str | os.PathLike[str]) -> str | None:
    """HEAD's commit, a space, and its branch. Either may be empty. None outside a repository."""
    if not (layout := find_layout(root)):
        return None
    head = _pointer(f"{layout.own}/HEAD")
    branch = head.removeprefix("ref: ") if head.startswith("ref: refs/") else ""
    commit = _pointer(f"{layout.common}/{branch}") if branch else head
    if branch and not commit and os.path.isfile(packed := f"{layout.common}/packed-refs"):
        with open(packed, errors="replace") as refs:
            commit = next((ref.split()[0] for ref in refs if ref.endswith(f" {branch}\n")), "")
    is_hash = commit and set(commit) <= set("0123456789abcdef")
    return f"{commit if is_hash else ''} {branch}".encode(errors="replace").decode()
