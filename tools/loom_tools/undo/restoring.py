"""Staging earlier versions of paths, as far as nothing else is in their way."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from loom_tools.errors import os_errors
from loom_tools.undo.net_effect import kind_of
from loom_tools.workspace.changeset.record import Entry, Version
from loom_tools.workspace.changeset.staging import Changeset


class Restored(NamedTuple):
    entries: list[Entry]
    """The paths that will differ."""
    blocked: list[str]
    """Those that cannot be restored, because something else is in the way."""


def restore(
    root: Path, change: Changeset, wanted: Mapping[str, Version | None], *, force: bool
) -> Restored:
    """A file without a mode keeps the one that it has. A folder goes only if it is then empty.

    `force` replaces a read-only file.
    """
    found = {path: change.version(Path(path)) for path in wanted}
    final = dict(found)
    blocked = []
    for path in sorted(wanted, reverse=True):  # A folder comes after all that is in it.
        version = wanted[path]
        if kind_of(found[path]) == stat.S_IFDIR != kind_of(version):
            with os_errors(path):
                names = os.listdir(path)
            if any(final.get(f"{path}/{name}", True) for name in names):
                blocked += [path] if version else []
                continue
        if version and version.mode is None and kind_of(present := found[path]) == stat.S_IFREG:
            version = version._replace(mode=present and present.mode)
        final[path] = version
    entries = []
    for path in sorted(wanted):
        if (
            final[path]
            and not found[path]
            and not _can_hold(str(root), os.path.dirname(path), final)
        ):
            final[path] = None
            blocked.append(path)
        if final[path] != found[path]:
            entries.append(Entry(path, found[path], final[path]))
    for entry in entries:
        change.put(Path(entry.path), entry.after, force=force)
    return Restored(entries, blocked)


def _can_hold(root: str, folder: str, final: Mapping[str, Version | None]) -> bool:
    """Whether a real folder will be at this path, or can be made there."""
    on_disk = True
    path = root
    for part in Path(folder).relative_to(root).parts:
        path = os.path.join(path, part)
        is_real = on_disk and os.path.isdir(path) and not os.path.islink(path)
        if path in final:
            if kind_of(final[path]) not in (0, stat.S_IFDIR):
                return False
        elif on_disk and not is_real and os.path.lexists(path):
            return False
        on_disk = is_real
    return True
