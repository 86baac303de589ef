"""The user's allowances, kept in the state folder: one file a project, and one for all projects.

Tools cannot read Loom's settings or state, even through an allowed folder above them.
"""

import hashlib
import json
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import loom_supervisors
import loom_tools
from loom.errors import SettingsError
from loom.project.settings.places import own_folders, state_folder
from loom_tools.system.atomic_write import save
from loom_tools.system.locks import locked

FORMAT = 1
DEPENDENCIES, WORKTREES = "dependencies", "worktrees"


class Allowance(NamedTuple):
    what: str
    """`dependencies`, `worktrees`, or the real path of a file or folder."""
    write: bool = False

    @property
    def is_path(self) -> bool:
        return os.path.isabs(self.what)

    def command(self, root: Path | None) -> str:
        """The command that gives it to that project, from any folder."""
        flags = ["--write"] if self.write and self.is_path else []
        scope = ["--project", str(root)] if root else ["--everywhere"]
        return shlex.join(["loom", "allow", self.what, *flags, *scope])


def record_of(root: Path | None) -> Path:
    """None stands for every project. Only the path identifies one: a command can rewrite .git."""
    name = hashlib.sha256(os.fsencode(root)).hexdigest()[:32] if root else "everywhere"
    return state_folder() / "allowances" / f"v{FORMAT}" / f"{name}.json"


def read(record: Path) -> list[Allowance]:
    """Raises SettingsError for a record that is damaged."""
    try:
        entries = json.loads(record.read_bytes())["allowed"]
        return [Allowance(os.fspath(each["what"]), each["write"] is True) for each in entries]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SettingsError(
            f"{record} cannot be read ({error}), so it allows nothing. Mend it or delete it."
        ) from error


def allow(root: Path | None, allowance: Allowance) -> None:
    """Store it in place of any other for the same thing. `opened.prepare` comes first."""
    _edit(root, lambda kept: [*(each for each in kept if each.what != allowance.what), allowance])


def revoke(root: Path | None, what: str | None) -> list[Allowance]:
    """Take back one allowance, or all. Returns those that were taken back."""
    gone = [each for each in read(record_of(root)) if what in (None, each.what)]
    if gone:
        _edit(root, lambda kept: [each for each in kept if each not in gone])
    return gone


def prepare(allowance: Allowance) -> None:
    """Check it. The kernel grants only what exists, so make a folder that is to be written."""
    if reason := objection(allowance):
        raise SettingsError(reason)
    if not allowance.is_path or os.path.exists(allowance.what):
        return
    if not allowance.write:
        raise SettingsError(f"{allowance.what} does not exist. Check the path.")
    try:
        os.makedirs(allowance.what)
    except OSError as error:
        raise SettingsError(f"{allowance.what} cannot be made: {error.strerror}.") from error


def objection(allowance: Allowance) -> str | None:
    """Why this can never be allowed, if it cannot."""
    if allowance == (DEPENDENCIES, True):
        return "dependencies is read-only. To write to one folder, allow its path with --write."
    if not allowance.is_path:
        return None
    path = Path(allowance.what)
    if os.path.realpath(path) != allowance.what:
        return f"{path} now leads through a symbolic link. Allow its real path, if you mean that."
    if any(map(path.is_relative_to, own_folders())):
        return f"{path} is part of Loom's own settings or state, which no tool may reach."
    if allowance.write:
        for own in (*own_folders(), *_own_code()):
            if own.is_relative_to(path) or path.is_relative_to(own):
                return (
                    f"Writing to {path} would reach Loom's own {own}, and so let a command allow "
                    "itself anything. Name a narrower folder."
                )
    return None


def _own_code() -> list[Path]:
    packages = [str(Path(__file__).parents[2]), *loom_tools.__path__, *loom_supervisors.__path__]
    return [Path(os.path.realpath(package)) for package in packages]


def _edit(root: Path | None, change: Callable[[list[Allowance]], list[Allowance]]) -> None:
    with editing(record := record_of(root)) as store:
        allowed = [each._asdict() for each in change(read(record))]
        store({"project": root and str(root), "allowed": allowed})


@contextmanager
def editing(record: Path) -> Iterator[Callable[[dict[str, object]], None]]:
    """Hold the records' lock. Gives the function that stores this one's new fields."""

    def store(fields: dict[str, object]) -> None:
        save(record, json.dumps({"format": FORMAT, **fields}, indent=2).encode(), sync=True)

    try:
        state_folder().mkdir(0o700, parents=True, exist_ok=True)
        record.parent.mkdir(parents=True, exist_ok=True)
        with locked(record.parent, folder=True):
            yield store
    except OSError as error:
        raise SettingsError(
            f"{record.parent} cannot be written: {error.strerror}. Only the user can change "
            "what is allowed, in a terminal of their own."
        ) from error
