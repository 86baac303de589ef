"""Finding the path that looks the same as one that does not exist. It is named, never used."""

import json
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loom_tools.errors import ToolError, os_errors
from loom_tools.workspace.paths import PathRules

_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014\u2212", "''\"\"----")


@contextmanager
def path_errors(workspace: PathRules, real: str | Path) -> Iterator[None]:
    """As `os_errors`, for a path that a caller typed: `not_found` names its lookalike."""
    try:
        with os_errors(workspace.relative(real)):
            yield
    except ToolError as error:
        if error.kind == "not_found" and (found := missing_error(workspace, real)):
            raise found from error
        raise


def missing_error(workspace: PathRules, real: str | Path) -> ToolError | None:
    """The error for a path that does not exist, if another looks the same."""
    if (twin := lookalike(workspace, real)) is None:
        return None
    return ToolError(
        f"{workspace.relative(real)} does not exist, but {twin} does, which looks the same. "
        "Use that spelling.",
        "not_found",
    )


def lookalike(workspace: PathRules, real: str | Path) -> str | None:
    """Another path that exists and reads alike, as a JSON string that shows the difference."""
    if not Path(real).is_relative_to(workspace.root):
        return None
    *folders, last = Path(real).relative_to(workspace.root).parts or ("",)
    found = [workspace.root]
    for part in *folders, last:
        found = [folder / name for folder in found for name in _alike(folder, part)]
    for path in found:
        name = workspace.relative(path)
        if path != Path(real) and _is_shown(workspace, name) and not _is_same(path, real):
            return json.dumps(name)
    return None


def _alike(folder: Path, part: str) -> list[str]:
    try:
        names = [] if folder.is_symlink() else os.listdir(folder)
    except OSError:
        return []
    wanted = _appearance(part)
    return sorted(name for name in names if _appearance(name) == wanted)


def _appearance(name: str) -> str:
    """A name without regard to case, composed accents, kinds of space, or unseen characters."""
    if not name.isascii():
        plain = unicodedata.normalize("NFKC", name).translate(_PUNCTUATION)
        name = "".join(each for each in plain if unicodedata.category(each) != "Cf")
    return name.casefold().strip()


def _is_shown(workspace: PathRules, name: str) -> bool:
    try:
        workspace.resolve(name)
    except ToolError:
        return False
    return True


def _is_same(path: Path, other: str | Path) -> bool:
    """macOS takes several spellings for one file."""
    try:
        return path.samefile(other)
    except OSError:
        return False
