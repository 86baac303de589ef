"""What the settings let sandboxed code change.

Git's common directory is granted if the project is its work tree, a linked worktree or a submodule.
One that a `.git` file merely names has to be in `[shell] writable`. A read-only server grants
neither the project nor the package caches. On macOS, the user's temp and cache folders under
/private/var/folders are granted too.
"""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from loom.project.sandbox import kernel
from loom.project.sandbox.caches import caches
from loom.project.settings.model import Settings
from loom.project.settings.places import logins_folder, own_folders
from loom_tools.system.git_layout import find_layout
from loom_tools.system.platform import users_temporary_folders

_ALWAYS = ("/dev/null", "/dev/zero", "/dev/shm", "/dev/ptmx", "/dev/pts", "/dev/tty", "/tmp")


@dataclass(frozen=True)
class Sandbox:
    """Two that are equal grant the same, so a process made under one can stay under the other."""

    wanted: bool | str
    missing: str | None
    network: bool
    project: tuple[str, ...]
    """The project and git's common directory, unless the server is read-only."""
    extra: tuple[str, ...]
    allowed: frozenset[tuple[str, bool]] = field(default=frozenset(), compare=False)
    """The user's allowances to write. A worker follows those itself, before each call."""

    @classmethod
    def of(cls, settings: Settings, root: Path | None) -> "Sandbox":
        shell = settings.shell
        project: tuple[str, ...] = ()
        extra: tuple[str, ...] = ()
        if root and not settings.mcp.read_only:
            layout = find_layout(root)
            outside = (
                layout and layout.is_its_own() and not Path(layout.common).is_relative_to(root)
            )
            project = (str(root), layout.common) if layout and outside else (str(root),)
            extra = tuple(os.path.realpath(root / os.path.expanduser(p)) for p in shell.writable)
        missing = kernel.missing() if shell.sandbox else None
        return cls(shell.sandbox, missing, shell.network, project, extra)

    @property
    def on(self) -> bool:
        return bool(self.wanted and not self.missing)

    @property
    def refusal(self) -> str | None:
        if self.wanted != "required" or not self.missing:
            return None
        return (
            f'[shell] sandbox is "required", and this machine has none: {self.missing}. '
            "Only the user can change that."
        )

    def within(self, running: "Sandbox") -> "Sandbox":
        """No new path: a command could have re-aimed a link or a .git file since the start."""
        # Git's directory stays, since a worktree that is being made anew has no .git for a while.
        project = running.project if self.project else ()
        extra = tuple(path for path in self.extra if path in running.extra)
        return replace(self, project=project, extra=extra)

    def tighter_than(self, other: "Sandbox") -> bool:
        lost = set(other.extra) - set(self.extra) or other.allowed - self.allowed
        return bool(self.on and (lost or other.network > self.network or not other.on))

    def folders(self) -> list[str]:
        """What it grants, but for the package caches and what the user has allowed."""
        return [*self.project, *self.extra, *_temporary()]

    def grants(
        self, output: str, environment: Mapping[str, str], allowed: Sequence[str] = ()
    ) -> dict[str, Any] | None:
        """What `kernel.enter` takes. `output` is where cut output is kept."""
        if not self.on:
            return None
        # A folder that is made anew is granted again, but not a link that has taken its place.
        named = [path for path in (*self.project, *self.extra) if os.path.realpath(path) == path]
        writable = [*named, *_temporary(), output]
        if self.project:  # A read-only server installs nothing, and a cache may be in the project.
            writable += caches(environment, self.project[0])
            # One inside another grant needs none, and a command could swap it for a link just now.
            outer = (
                [*map(os.path.realpath, filter(os.path.exists, writable)), *allowed]
                if allowed
                else []
            )
            inside = tuple(os.path.join(folder, "") for folder in outer)
            writable += [path for path in allowed if not path.startswith(inside)]
        logins = logins_folder()
        # New files of a writable folder above it could not be read. `describe` tells of that case.
        exposed = f"{logins}/".startswith(tuple(os.path.join(path, "") for path in writable))
        hidden = None if exposed else str(logins)
        return {"writable": writable, "network": self.network, "hidden": hidden}

    def warnings(self) -> list[str]:
        if self.missing:
            effect = "refused" if self.refusal else "not confined"
            return [f"There is no sandbox, so commands are {effect}: {self.missing}."]
        if not (self.on or self.network):
            return ["[shell] network = false has no effect, because sandbox = false."]
        return [
            f"[shell] writable: {p} does not exist." for p in self.extra if not os.path.exists(p)
        ]

    def describe(self, grants: Mapping[str, Any] | None) -> dict[str, Any]:
        if not grants:
            return {"active": False, "reason": self.missing or "[shell] sandbox = false"}
        writable = list(dict.fromkeys(filter(os.path.exists, grants["writable"])))
        # The kernel can grant a folder, but cannot carve another out of it.
        exposed = [
            str(folder)
            for folder in own_folders()
            if any(folder.is_relative_to(grant) for grant in writable)
        ]
        return {"active": True, "network": self.network, "writable": writable, "exposed": exposed}


def _temporary() -> list[str]:
    paths = (*_ALWAYS, tempfile.gettempdir(), *users_temporary_folders())
    return [os.path.realpath(path) for path in paths]
