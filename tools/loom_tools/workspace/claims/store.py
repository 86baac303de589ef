"""The claims of all a user's Loom processes: one JSON file each, in `claims/v1/` of the state.

A file's time is its lease's last renewal. Its server holds a lock on its own scratch folder,
which the kernel lets go of however that server ends.

While there are no claims, a write costs one look at that folder.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from loom_tools.errors import ToolError
from loom_tools.system.atomic_write import save
from loom_tools.system.locks import is_locked, locked
from loom_tools.workspace.claims.scope import Pattern, meet
from loom_tools.workspace.paths import PathRules

FORMAT = 1


class Claim(NamedTuple):
    id: str
    server: str
    """The scratch folder of the server that took it."""
    shared: bool
    """That server has many clients, so only the id shows who holds it."""
    holder: str
    intent: str
    root: str
    paths: list[str]
    patterns: list[Pattern]
    seconds: int
    renewed: float = 0

    def __str__(self) -> str:
        """It leaves out the id, which is the holder's key."""
        left = max(0, round(self.renewed + self.seconds - time.time()))
        paths = ", ".join(self.paths[:10]) + (", ..." if len(self.paths) > 10 else "")
        return f"{paths} by {self.holder}, for {left} s more: {self.intent}"

    def meets(self, pattern: Pattern) -> bool:
        return any(meet(own, pattern) for own in self.patterns)

    def is_held_by(self, workspace: PathRules) -> bool:
        own_server = not self.shared and self.server == str(workspace.scratch)
        return own_server or self.id == workspace.claim


def active(workspace: PathRules) -> list[Claim]:
    try:
        names = os.listdir(_folder(workspace))
    except OSError:
        return []
    claims = []
    for name in sorted(name for name in names if name.endswith(".json")):
        with suppress(OSError, ValueError, TypeError), open(f"{_folder(workspace)}/{name}") as file:
            claim = Claim(**json.load(file))._replace(renewed=os.fstat(file.fileno()).st_mtime)
            if time.time() < claim.renewed + claim.seconds and is_locked(claim.server):
                claims.append(claim)
    return claims


def covering(workspace: PathRules, real: str | os.PathLike[str]) -> list[Claim]:
    """The claims on a file, or on anything in a folder."""
    pattern = os.fspath(real), "**" if os.path.isdir(real) else ""
    return [claim for claim in active(workspace) if claim.meets(pattern)]


def enforce(workspace: PathRules, paths: Iterable[str]) -> None:
    """Refuse a write to another holder's files, and renew the writer's own lease on them."""
    paths = list(paths)
    for claim in active(workspace):
        if path := next((path for path in paths if claim.meets((path, ""))), None):
            if not claim.is_held_by(workspace):
                how = " If the claim is yours, pass its id as claim." if claim.shared else ""
                raise ToolError(
                    f"{workspace.relative(path)} is claimed: {claim}. Nothing was written. "
                    f"Work elsewhere, or wait for its release.{how}",
                    "claimed",
                )
            renew(workspace, claim)


@contextmanager
def exclusively(workspace: PathRules) -> Iterator[list[Claim]]:
    """The active claims, while no other process can add one. Lapsed ones are cleared away."""
    folder = _folder(workspace)
    os.makedirs(folder, exist_ok=True)
    with locked(f"{folder}.lock"):
        claims = active(workspace)
        kept = {claim.id for claim in claims}
        for name in os.listdir(folder):
            if name.partition(".")[0] not in kept:
                with suppress(OSError):
                    os.unlink(f"{folder}/{name}")
        yield claims


def add(workspace: PathRules, claim: Claim) -> None:
    """Store a new claim. Call it inside `exclusively`."""
    save(file_of(workspace, claim), json.dumps(claim._asdict()).encode(), mode=None)


def renew(workspace: PathRules, claim: Claim) -> None:
    with suppress(FileNotFoundError):
        os.utime(file_of(workspace, claim))


def release(workspace: PathRules, claim: Claim) -> None:
    for kind in "json", "baseline":
        with suppress(FileNotFoundError):
            os.unlink(file_of(workspace, claim, kind))


def file_of(workspace: PathRules, claim: Claim, kind: str = "json") -> str:
    return f"{_folder(workspace)}/{claim.id}.{kind}"


def _folder(workspace: PathRules) -> str:
    return f"{workspace.state}/claims/v{FORMAT}"
