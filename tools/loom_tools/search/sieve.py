"""A quick test that sets aside the files in which `scan` would find nothing."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from loom_tools import Workspace
from loom_tools.finding.blocks import Binary, OutOfTime, read_plain
from loom_tools.finding.pattern import Pattern, compile_pattern
from loom_tools.finding.required_literals import find_clues
from loom_tools.finding.vetting import vet
from loom_tools.search.scan import scan


class Sieve:
    """The sieve of one search. It keeps any file that fails or is in doubt, for `scan`."""

    def __init__(
        self, workspace: Workspace, source: str, deadline: float, literal: bool, ignore_case: bool
    ) -> None:
        self.pattern = compile_pattern(source, literal=literal, ignore_case=ignore_case)
        self._workspace = workspace
        self._source = source
        self._deadline = deadline
        self._literal = literal
        self._ignore_case = ignore_case

    def keep(self, names: Iterable[str], thorough: bool) -> Iterator[str]:
        """The names that may have a hit. A file that must be streamed is tried if `thorough`."""
        search, keep_cr = self.pattern.search, self.pattern.wants_cr
        clues = [clue.search for clue in self._clues]
        for file in vet(self._workspace, names):
            try:
                data = read_plain(file, self._deadline, keep_cr)
                if data is None:
                    if not thorough or any(scan(file, self.pattern, self._deadline)):
                        yield file.name
                    continue
            except Binary:
                continue
            except (OSError, OutOfTime):
                yield file.name
                continue
            size = len(data)
            for clue in clues:
                if clue(data, 0, size):
                    break
            else:
                if clues:
                    continue
            # To `scan`, a last line with no end is a text of its own, which (?-m)^ can tell.
            last = data[data.rfind(b"\n") + 1 :]
            if search(data, 0, size) or (last and search(last, 0, len(last))):
                yield file.name

    @cached_property
    def _clues(self) -> list[Pattern]:
        """RE2 skips ahead only to a literal that opens a pattern, and is then five times faster."""
        return [] if self._literal else find_clues(self._source, ignore_case=self._ignore_case)
