"""A folder of decision records: which files are records, and what each refers to.

Subfolders count, and hidden files do not. A record names a file by a path from the project's root,
a `path::Symbol`, a folder, a glob or a relative link.
"""

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

from loom_tools import ToolError, Workspace, os_errors
from loom_tools.decisions.record_layouts import Record, Reference, number_and_slug, parse
from loom_tools.decisions.recording import target_of
from loom_tools.memory.fingerprints import ABSENT, fingerprint
from loom_tools.memory.node import as_word, one_line
from loom_tools.memory.targets import folder_of, is_glob, split
from loom_tools.text.encoding import decode_file
from loom_tools.workspace.regular import open_regular

MOST_FILES = 5000
MOST_BYTES = 1 << 20


class RecordFolder:
    """Paths are project-relative. Those of a folder outside the project start with its name."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace, self._folder = workspace, folder.resolve()
        self.is_inside = self._folder.is_relative_to(workspace.root)
        self._base = workspace.root if self.is_inside else self._folder.parent
        self.records: dict[str, Record] = {}
        self.skipped: list[tuple[str, str]] = []
        """Each path, and why."""
        self.remarks: list[str] = []
        for path in self._paths():
            try:
                self.records[path] = parse(path, self._read(path))
            except ToolError as error:
                self.skipped.append((path, error.message))
        self._numbered: dict[int | None, list[str]] = {}
        for path in self.records:
            self._numbered.setdefault(number_and_slug(path)[0], []).append(path)
        self.supersedes = self._successions()
        """For each record, those that it supersedes, whichever of the two says so."""

    def files_named(self, path: str) -> dict[str, str]:
        """What a record names that exists in the project, with its fingerprint."""
        record, found = self.records[path], {}
        beside = [_beside(path, link) for link in record.links if link and ":" not in link]
        for name in [*beside, *record.mentions]:
            with suppress(ToolError):
                if name.strip("./*") and name not in self.records:
                    target = target_of(self._workspace, name)
                    was = fingerprint(self._workspace, target)
                    is_anywhere = is_glob(target) and not folder_of(target)
                    if was != ABSENT and not is_anywhere and not split(target)[0].startswith("/"):
                        found[target] = was
        return {target: was for target, was in found.items() if target not in self.records}

    def _paths(self) -> list[str]:
        def note(error: OSError) -> None:
            self.skipped.append((self._name(error.filename), str(error.strerror)))

        paths: list[str] = []
        for parent, folders, names in os.walk(self._folder, onerror=note):
            folders[:] = [name for name in folders if not name.startswith(".")]
            links = [name for name in folders if os.path.islink(f"{parent}/{name}")]
            paths += [self._name(f"{parent}/{n}") for n in [*names, *links] if n[0] != "."]
            if len(paths) > MOST_FILES:
                raise ToolError(
                    f"{self._folder} has over {MOST_FILES:,} files. Name the records' own folder.",
                    "too_large",
                )
        return sorted(paths)

    def _name(self, real: str) -> str:
        return os.path.relpath(real, self._base)

    def _read(self, path: str) -> str:
        real = self._base / path
        if real.is_symlink():
            raise ToolError("it is a link")
        if real.suffix.lower() not in (".md", ".markdown"):
            raise ToolError("it is not Markdown")
        if one_line(path) != path:
            raise ToolError("its name has an unusual space or character; rename it")
        with os_errors("it"):
            file, _ = open_regular(self._workspace.resolve(path) if self.is_inside else real, "it")
            with file:
                data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise ToolError(f"it is over {MOST_BYTES >> 20} MiB")
        return decode_file(data, "it")[0]

    def _successions(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {path: set() for path in self.records}
        for path, record in self.records.items():
            if record.standing not in ("undecided", "abandoned") or record.superseded_by:
                found[path].update(self._resolved(path, record.supersedes))
            for newer in self._resolved(path, record.superseded_by):
                found[newer].add(path)
        while True:
            try:
                TopologicalSorter({new: sorted(old) for new, old in found.items()}).prepare()
                return found
            except CycleError as error:
                cycle = error.args[1]
                old, new = max(pairwise(cycle))  # The later record stands.
                found[new].remove(old)
                self.remarks.append(
                    f"{as_word(new)} is not taken to supersede {as_word(old)}, which supersedes it"
                )

    def _resolved(self, path: str, references: list[Reference]) -> Iterator[str]:
        for reference in dict.fromkeys(references):
            address = str(reference).partition("#")[0]
            if (linked := _beside(path, address)) in self.records:
                matches = [linked]
            else:  # By its number, as a link may be to a rendered page or to a former name.
                matches = self._numbered.get(number_and_slug(address)[0] or -1, [])
                slug, folder = number_and_slug(address)[1], posixpath.dirname(linked)
                matches = (
                    [each for each in self.records if slug and number_and_slug(each)[1] == slug]
                    or [each for each in matches if posixpath.dirname(each) == folder]
                    or matches
                )
            if len(matches) == 1 and matches != [path]:
                yield matches[0]
            else:
                why = "could be several records" if len(matches) > 1 else "is no other record here"
                self.remarks.append(f"{as_word(path)} refers to {as_word(address)}, which {why}")


def _beside(path: str, link: str) -> str:
    """Where a link in a file leads. One that starts with a slash starts at the project's root."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), link)).lstrip("/")
