"""What decides which names are searched, asked a folder at a time."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from loom_tools.system.git_layout import find_layout
from loom_tools.workspace.folders import lineage
from loom_tools.workspace.global_ignore import config_inputs, global_ignore_file
from loom_tools.workspace.walk import UNDECODED, git_files, repositories, rule_walker

_RULE_FILES = (".gitignore", ".ignore", ".git", ".jj")
_GIT_FILES = ("HEAD", "index", "config", "config.worktree")
_SUBMODULE_PATH = re.compile(r'(?im)^\s*path\s*=\s*"?(.+?)"?\s*$')


class Admitted(NamedTuple):
    names: set[str]
    bad_rules: bool
    """An ignore file above the project is faulty, which a walk would report."""
    failed: bool
    """A folder could not be read, so names may be missing."""


def admitted_in(root: Path, folders: Collection[str]) -> Admitted:
    """What the ignore rules admit directly inside these folders. The root is ""."""
    top, names, way = len(os.path.join(root, "")), set(), lineage(folders)

    def off_the_way(path: Path) -> bool:
        """The walker asks only about what the rules admit."""
        name = str(path)[top:]
        names.add(name)
        return name not in way

    walker = rule_walker(root, _undecodable(root, way | {""}), off_the_way)
    begun = bad_rules = failed = False
    while True:
        try:
            for _ in walker:
                begun = True
            return Admitted(names, bad_rules, failed)
        except OSError:
            bad_rules, failed = bad_rules or not begun, begun
        except ValueError:  # A name that is not UTF-8, which the catalogue sees for itself.
            continue


def _undecodable(root: Path, folders: Collection[str]) -> Iterator[str]:
    """The names that are not UTF-8. The walker complains on stderr of each that it must ask about.

    A rule can only describe such a name, so one whose rule would also hide a neighbour is left out.
    """
    for folder in filterfalse(UNDECODED.search, folders):
        with suppress(OSError):
            names = os.listdir(f"{root}/{folder}")
            if UNDECODED.search("".join(names)):
                taken = set(map(_shape, filterfalse(UNDECODED.search, names)))
                odd = (name for name in names if UNDECODED.search(name))
                yield from (os.path.join(folder, name) for name in odd if _shape(name) not in taken)


def _shape(name: str) -> bytes:
    return re.sub(rb"[^ -~]", b"/", os.fsencode(name))


def ignore_inputs(root: Path, folder: str, entries: Collection[str]) -> Iterator[str]:
    """The files whose change may alter what is admitted under a folder. Not all exist.

    One that names another is yielded before it is read, so that it can be stamped first.
    """
    if folder:
        present = [name for name in _RULE_FILES if name in entries or f"{name}/" in entries]
        yield from (f"{root}/{folder}/{name}" for name in present)
    else:
        yield from (str(above / name) for above in (root, *root.parents) for name in _RULE_FILES)
        yield from config_inputs(root, os.environ)
        if global_rules := global_ignore_file(root):
            yield global_rules
    for place in _repositories(root, folder, entries):
        yield from (f"{data}/info/exclude" for data in _git_folders(place))


def git_inputs(
    root: Path, folder: str, entries: Collection[str], environment: Mapping[str, str]
) -> Iterator[str]:
    """The files whose change may alter what git tracks under a folder."""
    if not folder:
        yield from config_inputs(root, environment)
    for place in _repositories(root, folder, entries):
        yield f"{place}/.gitmodules"
        # A submodule in an ignored folder is not catalogued until git tracks a file in it.
        for tree in place, *_submodules(place):
            yield f"{tree}/.git"
            for data in _git_folders(tree) if os.path.lexists(tree / ".git") else ():
                yield from (f"{data}/{name}" for name in _GIT_FILES)


def _submodules(place: Path) -> list[Path]:
    with suppress(OSError):
        if (listing := place / ".gitmodules").is_file():
            text = os.fsdecode(listing.read_bytes())
            return [place / path for path in _SUBMODULE_PATH.findall(text)]
    return []


def _repositories(root: Path, folder: str, entries: Collection[str]) -> list[Path]:
    if folder:
        return [root / folder] if ".git" in entries or ".git/" in entries else []
    return repositories(root)


def _git_folders(place: Path) -> set[str]:
    layout = find_layout(place)
    return {f"{place}/.git", *((layout.own, layout.common) if layout else ())}


def tracked(root: Path, environment: Mapping[str, str]) -> list[str] | None:
    """What git tracks. None if git fails, or is told to keep its data where nothing looks."""
    if not repositories(root):
        return []
    if environment.keys() & {"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"}:
        return None
    return git_files(root, environment, seconds=30)
