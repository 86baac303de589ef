"""The parts of a big tree that hold only what git tracks, where no ignore rule can matter.

Listing them here is several times faster than leaving them to the walker that knows the rules.
Every core compares folders with git's list, and only those that differ are looked at again.
"""

import os
import time
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

from loom_tools.system.parallel_filter import sift
from loom_tools.workspace.folders import lineage

_TRIAL = 100
"""After this many folders, a survey that mostly meets untracked names is given up."""


class Survey(NamedTuple):
    names: list[str]
    """The tracked files and their folders, as they are on disk. None is under a link."""
    settled: list[str] | None
    """The outermost folders with nothing untracked in them, or None if nothing at all is."""


def survey(top: str, start: str, tracked: list[str], deadline: float) -> Survey | None:
    """Look under `top + start`, of which each is empty or ends in `/`. None if it does not pay."""
    files, subfolders = _by_folder(tracked)
    places = {folder: place for place, folder in enumerate(sorted(subfolders))}

    def expected(folder: str) -> set[str]:
        return {*files[folder], *subfolders[folder]}

    def differing(folders: list[str], is_helper: bool) -> list[str]:
        return [folder for folder in folders if _entries(top, folder) != expected(folder)]

    unreadable: set[str] = set()
    with_untracked: set[str] = set()
    with closing(sift([each for each in places if each.startswith(start)], differing)) as suspects:
        for folder in suspects:
            if (found := _entries(top, folder)) is None:
                unreadable.add(folder)
                continue
            if found - expected(folder):
                with_untracked.add(folder)
            for group in files, subfolders:
                group[folder] = [name for name in group[folder] if name in found]
            seen = places[folder] - places[start]
            if (seen >= _TRIAL and 2 * len(with_untracked) > seen) or time.monotonic() > deadline:
                return None

    if start not in places:
        return None
    folders = [start]
    for folder in folders:  # From the top, so that nothing under a link or a lost folder counts.
        folders += subfolders[folder]
    if unreadable.intersection(folders):
        return None
    names = [folder[:-1] for folder in folders[1:]]
    for folder in folders:
        names += files[folder]
    mixed = with_untracked.intersection(folders)
    if not mixed:
        return Survey(names, None)
    mixed = {"", *(f"{one}/" for one in lineage([one[:-1] for one in mixed]))}
    return Survey(names, [one[:-1] for one in folders if one not in mixed and _up(one) in mixed])


def _by_folder(tracked: list[str]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The files and the folders that git knows of in each folder. A folder's name ends in `/`."""
    files = defaultdict(list)
    for name in tracked:
        files[name[: name.rfind("/") + 1]].append(name)
    below = [f"{name}/" for name in lineage([folder[:-1] for folder in files])]
    subfolders: dict[str, list[str]] = {folder: [] for folder in ("", *below)}
    for folder in below:
        subfolders[_up(folder)].append(folder)
    return files, subfolders


def _entries(top: str, folder: str) -> set[str] | None:
    """What is in a folder, spelt as by `_by_folder`, or None if it cannot be listed."""
    try:
        with os.scandir(top + folder) as entries:
            return {
                f"{folder}{entry.name}/"
                if entry.is_dir(follow_symlinks=False)
                else folder + entry.name
                for entry in entries
                if entry.name != ".git"
            }
    except OSError:
        return None


def _up(folder: str) -> str:
    return folder[: folder.rfind("/", 0, -1) + 1]
