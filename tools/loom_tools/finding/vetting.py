"""The check that a name is a file that may be shown: regular, within reach, and no secret."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from loom_tools.errors import ToolError
from loom_tools.workspace.workspace import Workspace


class File(NamedTuple):
    """A regular file that a search may show."""

    name: str
    """How results spell it."""
    real: str
    """Its absolute path, free of links."""
    status: os.stat_result
    spans: Sequence[int] = ()
    """If the index knows where matches can be: the file's stamp then, and each `Span`'s numbers."""


Spans = Mapping[str, Sequence[int]]
"""`File.spans`, by name."""


def vet(
    workspace: Workspace,
    names: Iterable[str],
    *,
    links: bool = False,
    spans: Spans | None = None,
    dropped_links: list[str] | None = None,
) -> Iterator[File]:
    """The files among the names of a `Listing`, each looked at only when it is asked for.

    Symbolic links are dropped, so that each file comes once, and added to `dropped_links`. With
    `links`, those that lead to such a file are kept.
    """
    top = os.path.join(workspace.root, "")
    admits, to_a_secret = workspace.admits, workspace.links.to_a_secret
    for name in names:
        if not admits(name):
            continue
        real = name if name.startswith("/") else top + name
        try:
            status = os.lstat(real)
            if links and stat.S_ISLNK(status.st_mode):
                real = str(workspace.resolve(name))
                status = os.lstat(real)
        except (OSError, ToolError):
            continue
        if stat.S_ISREG(status.st_mode) and not to_a_secret(status):
            yield File(name, real, status, spans.get(name, ()) if spans else ())
        elif dropped_links is not None and stat.S_ISLNK(status.st_mode):
            dropped_links.append(name)
