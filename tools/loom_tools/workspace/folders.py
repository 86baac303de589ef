"""Trees of folders, of any depth."""

import os
from collections.abc import Callable, Collection, Iterator


def files_under(
    root: str,
    folder: str,
    on_error: Callable[[OSError], object] = lambda _: None,
    *,
    links_too: bool = False,
) -> Iterator[str]:
    """Every file under `folder` but git's own, named from `root` if it lies there.

    A link to a folder is never followed, and listed only if `links_too`. Before Python 3.12,
    `os.walk` would end at the recursion limit.
    """
    top, waiting = os.path.join(root, ""), [folder]
    while waiting:
        try:
            with os.scandir(waiting.pop()) as found:
                entries = [entry for entry in found if entry.name != ".git"]
        except OSError as error:
            on_error(error)
            continue
        for entry in entries:
            try:
                is_folder = entry.is_dir()
            except OSError:  # Such as a loop of links.
                is_folder = False
            if not is_folder or (links_too and entry.is_symlink()):
                yield entry.path.removeprefix(top)
            elif not entry.is_symlink():
                waiting.append(entry.path)


def lineage(folders: Collection[str]) -> set[str]:
    """These folders and all above them, but for the root."""
    found: set[str] = set()
    for folder in folders:
        while folder and folder not in found:
            found.add(folder)
            folder = folder.rpartition("/")[0]
    return found
