"""The one gate between a path that a caller typed and the disk."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from loom_tools.errors import ToolError
from loom_tools.workspace.links import Links

_SETTINGS = {".loom.toml", ".loom.local.toml"}
REFUSED_PATH = "refused_path"
"""The key of `PathRules.refused` in a result's facts."""
_folder = lru_cache(maxsize=16)(Path)
"""Each call has a workspace of its own, and would otherwise parse the same three paths."""


class PathRules:
    """A project folder, and the rules for what may be touched in it."""

    def __init__(
        self,
        root: str,
        *,
        state: str,
        scratch: str,
        deny: str = "",
        protected: Sequence[str] = (),
        read_only: bool = False,
        shared: bool = False,
        claim: str | None = None,
        scope: str | None = None,
        decisions_file: str | None = None,
        write_through: Callable[[str, dict[str, Any]], Any] | None = None,
        readable: Mapping[str, str] = {},
        private: Sequence[str] = (),
        guest_of: str | None = None,
        only: str | None = None,
        browses_scratch: bool = True,
    ) -> None:
        """All three folders are real paths. `deny` is a regex over project-relative paths.

        `protected` files and folders cannot be written, nor can what they are links to.
        `scope` is the project-relative path that a sub-agent is confined to. `write_through`
        calls a tool and returns its `Result`, for a process that cannot reach `state` itself.

        `readable` has the real paths outside that the user lets tools read, each with a regex of
        its own deny rules. `private` folders stay closed, even inside those. `guest_of` is the
        server's own project, if this is another. `only` names the one file that was allowed.

        Without `browses_scratch`, a file in `scratch` can be read only by its name, which is
        random. So one caller cannot find the output of another's commands.
        """
        self.root = _folder(root)
        self.state = _folder(state)
        """The user's state folder, shared by all their Loom processes. It may not exist yet."""
        self.scratch = _folder(scratch)
        """This server's private folder for cut output. Tools may read it. It ends with Loom."""
        self._prefix = os.path.join(root, "")
        self._deny = re.compile(deny, re.IGNORECASE) if deny else None
        self.shared = shared
        """Whether the server has many clients, so that it is not itself the holder of claims."""
        self.claim = claim
        """The id of the claim that this call carries."""
        self.decisions_file = decisions_file
        """The export that is kept in step with the decision graph, if the settings name one."""
        self._protected = protected
        self._read_only = read_only
        self.links = Links(root, deny, self.denies)
        self._scope = scope or only
        self._only = only
        self._browses_scratch = browses_scratch
        self._write_through = write_through
        self._home = guest_of or root
        self._is_guest = bool(guest_of)
        self.readable = {**readable, guest_of: ""} if guest_of else readable
        self._places = [(each, each.rstrip("/") + "/") for each in self.readable]
        self._private = tuple(f"{folder}/".lower() for folder in private)
        self.refused: tuple[str, bool] | None = None
        """The last real path that an allowance could have opened, and whether it was to write."""

    def resolve(self, path: str | os.PathLike[str], *, write: bool = False) -> Path:
        """The real path of `path`, which need not exist, or a ToolError if it is off limits."""
        return self._resolve(os.fspath(path), write, _real_path, os.stat)

    def resolve_parent(self, path: str | os.PathLike[str], *, write: bool = False) -> Path:
        """As `resolve`, but a link at the end is not followed: the result names the link."""
        return self._resolve(os.fspath(path), write, _in_real_parent, os.lstat)

    def resolve_literally(self, path: str | os.PathLike[str], *, write: bool = False) -> Path:
        """As `resolve`, but no link is followed, so the result may lead through one.

        It is only for a changeset's `version` and `put`, which follow none either.
        """
        return self._resolve(os.fspath(path), write, _normal_path, os.lstat)

    def resolve_cwd(self, cwd: str) -> Path:
        """The folder that a `cwd` names, for a tool that works on a whole project."""
        if cwd in ("", "."):
            return self.root
        if not self._inside(located := _real_path(self._spelled(cwd), cwd)):
            raise self._outside(cwd, located, write=True)
        real = self.resolve(cwd)
        if self._only and real == self.root / self._only:
            return self.root
        if not real.is_dir():
            raise ToolError(f"cwd {cwd} is not a folder. Check the path.", "not_found")
        return real

    def require_root(self, cwd: str) -> None:
        """Check a `cwd` whose only use is to choose among the server's projects."""
        if self.resolve_cwd(cwd) != self.root:
            raise ToolError(
                f"cwd only chooses a project or an allowed worktree, and {cwd} is a folder in "
                f"{self.root}. Give that, with paths relative to it."
            )

    def leads_to_protected(self, real: str | os.PathLike[str]) -> bool:
        """Whether a link at this path would decide where a protected path leads."""
        prefix = f"{os.fspath(real)}/".lower()
        return any(f"{path}/".lower().startswith(prefix) for path in self._protected)

    def _spelled(self, typed: str) -> str:
        if "\0" in typed:
            raise ToolError("The path holds a NUL character. Remove it.")
        # Only `~/`: taken as typed it would make a folder named `~`, which is hard to remove.
        expanded = os.path.expanduser(typed) if typed.startswith("~/") else typed
        spelled = os.path.join(self._prefix, expanded)
        try:
            os.fsencode(spelled)
        except UnicodeEncodeError as error:
            raise ToolError("The path is not valid Unicode. Check its spelling.") from error
        return spelled

    def _resolve(
        self,
        typed: str,
        write: bool,
        locate: Callable[[str, str], str],
        look: Callable[[str], os.stat_result],
    ) -> Path:
        spelled = self._spelled(typed)
        real = locate(spelled, typed)
        inside = self._inside(real)
        if self._scope and inside == ".":  # Where a search or a listing starts by default.
            return self.root / self._scope
        if self._scope and not (inside and self._in_scope(inside)):
            raise ToolError(
                f"{typed} is outside this task's scope, {self._scope}. Use a path inside it.",
                "outside_project",
            )
        if inside is None:
            if not write and Path(real).is_relative_to(self.scratch):
                if not (self._browses_scratch or os.path.isfile(real)):
                    said = f"{typed} is no kept output. Give the path that a result named."
                    raise ToolError(said, "not_found")
                return Path(real)
            if write or not self._holders(real):
                raise self._outside(typed, real, write)
        # A link's own name counts as well as its target: `.env` may point at a plainer name.
        names = {inside or real}
        if (named := os.path.normpath(spelled)) != real:
            in_reach = self._holders(named) and named
            names.add(self._inside(named) or in_reach or inside or real)
        status = _status(real, look)
        if any(map(self.denies, names)) or (status and self.links.to_a_secret(status)):
            raise secret_error(typed)
        if write:
            self._check_writable(typed, real, names, status)
        return Path(real)

    def _outside(self, typed: str, real: str, write: bool) -> ToolError:
        said = f"{typed} leads outside the project, {self.root}. Use a path inside it."
        if self._holders(real):
            said = (
                f"{typed} may be read, but not changed from the project {self.root}. If it is in "
                "an allowed worktree or folder, give its real path, in a call about that alone."
            )
        if not self._denies_outside(real):
            self.refused = real, write
        return ToolError(said, "outside_project")

    def _holders(self, path: str) -> list[str]:
        """The allowed places that are or hold an absolute path."""
        path += "/"
        return [place for place, prefix in self._places if path.startswith(prefix)]

    def _denies_outside(self, path: str) -> bool:
        """Rules count from each allowed place, and from where the path leaves the project's."""
        if f"{path}/".lower().startswith(self._private):
            return not f"{path}/".startswith(f"{self.scratch}/")
        shared = self._home.rstrip("/")
        while not path.startswith(f"{shared}/"):
            shared = shared.rpartition("/")[0]
        names = [path[len(shared) + 1 :]]
        for place in self._holders(path):
            names.append(name := path[len(place) :].lstrip("/"))
            if (own := self.readable[place]) and re.match(own, name, re.IGNORECASE):
                return True
        return bool(self._deny and any(map(self._deny.match, names)))

    def admits(self, relative: str) -> bool:
        """Whether a project-relative path, free of links, may be shown. Cheap enough for a walk."""
        return not self.denies(relative) and self._in_scope(relative)

    def denies(self, relative: str) -> bool:
        """Whether a path, as `relative` spells it, matches a deny rule."""
        if relative.startswith("/"):
            return self._denies_outside(relative)
        if self._deny and self._deny.match(relative):
            return True
        return self._is_guest and self._denies_outside(self._prefix + relative)

    def relative(self, real: str | os.PathLike[str]) -> str:
        """How results name a real path: relative inside the project, absolute outside it."""
        path = os.fspath(real)
        return self._inside(path) or path

    def _check_writable(
        self, typed: str, real: str, names: set[str], status: os.stat_result | None
    ) -> None:
        if self._read_only:
            raise ToolError(f"This server is read-only, so {typed} cannot be written.", "read_only")
        parts = {part for name in names for part in name.lower().split("/")}
        if ".git" in parts:
            advice = "Run the git command that changes it with shell, such as git config."
            if real.endswith("/.git/info/exclude"):
                advice = "For a private rule, append to it with shell. Or edit .gitignore."
            raise ToolError(f"{typed} is git's own data. {advice}", "denied")
        if parts & _SETTINGS or any(_reaches(real, status, path) for path in self._protected):
            raise ToolError(
                f"{typed} holds Loom's settings or state, or git's data, which only the user may "
                "change. Tell them what you need.",
                "denied",
            )

    def _in_scope(self, relative: str) -> bool:
        return self._scope in (None, ".") or f"{relative}/".startswith(f"{self._scope}/")

    def _inside(self, path: str) -> str | None:
        if not (path + "/").startswith(self._prefix):
            return None
        return path[len(self._prefix) :] or "."


def secret_error(typed: str) -> ToolError:
    return ToolError(
        f"{typed} matches a deny rule, so Loom treats it as a secret. "
        "Ask the user for what you need from it.",
        "denied",
    )


def _status(path: str, look: Callable[[str], os.stat_result] = os.stat) -> os.stat_result | None:
    try:
        return look(path)
    except OSError:
        return None


def _reaches(real: str, status: os.stat_result | None, protected: str) -> bool:
    target = os.path.realpath(protected) if os.path.islink(protected) else protected
    if f"{real}/".lower().startswith((f"{target}/".lower(), f"{protected}/".lower())):
        return True
    linked = status and status.st_nlink > 1 and _status(target)
    return bool(status and linked and os.path.samestat(status, linked))


def _in_real_parent(spelled: str, typed: str) -> str:
    parent, name = os.path.split(spelled.rstrip("/"))
    if name in ("", ".", ".."):
        return _real_path(spelled, typed)
    return os.path.normpath(os.path.join(_real_path(parent, typed), name))


def _normal_path(spelled: str, typed: str) -> str:
    return os.path.normpath(spelled)


def _real_path(spelled: str, typed: str) -> str:
    real = os.path.realpath(spelled)
    # At a loop, realpath stops following links but still folds `..`: `loop/../out` becomes `out`,
    # which may be a link that leaves the project.
    if real != spelled and os.path.realpath(real) != real:
        raise ToolError(f"{typed} holds a loop of symbolic links. Use another path.")
    return real
