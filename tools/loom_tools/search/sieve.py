"""A quick test that sets aside the files in which `scan` would find nothing.

It is used once a scan looks slow. Forked helpers then work back from the last file, under the same
deny rules, and first try each for a literal that every match must hold. The worker never waits for
a helper, so one that dies costs only time. A tool on a thread of a host program does not fork.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from loom_tools import Workspace
from loom_tools.finding.blocks import (
    Binary,
    OutOfTime,
    TooLarge,
    read_chunks,
    read_plain,
    read_spans,
    whole_block,
)
from loom_tools.finding.pattern import compile_pattern
from loom_tools.finding.required_literals import clue_test
from loom_tools.finding.unread import is_undecodable, text_behind_nuls
from loom_tools.finding.vetting import File, Spans, vet
from loom_tools.search.scan import scan, spans_suffice


class Sieve:
    """The sieve of one search. It keeps any file that fails or is in doubt, for `scan`."""

    def __init__(
        self,
        workspace: Workspace,
        source: str,
        deadline: float,
        literal: bool,
        ignore_case: bool,
        multiline: bool = False,
        encoding: str | None = None,
    ) -> None:
        self.pattern = compile_pattern(
            source, literal=literal, ignore_case=ignore_case, multiline=multiline
        )
        self._encoding = encoding
        self._workspace = workspace
        self._top = os.path.join(workspace.root, "")
        self._source = source
        self._deadline = deadline
        self._literal = literal
        self._ignore_case = ignore_case

    def keep(
        self, names: Iterable[str], thorough: bool, spans: Spans | None = None
    ) -> Iterator[str]:
        """The names that may have a hit or a note. A streamed file is tried only if `thorough`."""
        if not spans:
            yield from self._keep_whole(names, thorough)
            return
        for name in names:
            if name not in spans or not spans_suffice(name, self.pattern):
                yield from self._keep_whole([name], thorough)
            elif self._workspace.admits(name) and self._spans_may_match(name, spans[name]):
                yield name

    def _keep_whole(self, names: Iterable[str], thorough: bool) -> Iterator[str]:
        search, keep_cr = self.pattern.search, self.pattern.wants_cr
        exact, beyond_ascii = self.pattern.exact, self.pattern.beyond_ascii
        has_clue = self._has_clue
        links: list[str] = []
        for file in vet(self._workspace, names, dropped_links=links):
            try:
                data = None if self._encoding else read_plain(file, self._deadline)
                if data is None:
                    if not thorough or self._matters(file):
                        yield file.name
                    continue
            except Binary as binary:
                if text_behind_nuls(binary.head):
                    yield file.name
                continue
            except (OSError, OutOfTime, TooLarge):
                yield file.name
                continue
            if beyond_ascii and not data.isascii() and is_undecodable([data]):
                yield file.name
                continue
            if not has_clue(data):
                continue
            data = whole_block([data], keep_cr=keep_cr).data
            if not exact and not data.isascii():
                data = data.decode(errors="replace").encode()
            # To `scan`, a last line with no end is a text of its own, which (?-m)^ can tell.
            last = data[data.rfind(b"\n") + 1 :]
            if search(data, 0, len(data)) or (last and search(last, 0, len(last))):
                yield file.name
        yield from links  # A search that finds nothing names them.

    def _spans_may_match(self, name: str, spans: Sequence[int]) -> bool:
        """The index has just seen a regular file here. If it is kept, it is vetted later."""
        try:
            blocks = read_spans(self._top + name, spans, self._deadline, self.pattern.wants_cr)
        except (OSError, OutOfTime):
            return True
        return not blocks or any(self._may_match(block.data) for block in blocks)

    def _may_match(self, lines: bytes) -> bool:
        return bool(self._has_clue(lines) and self.pattern.search(lines, 0, len(lines)))

    def _matters(self, file: File) -> bool:
        if any(scan(file, self.pattern, self._deadline, self._encoding)):
            return True
        return self.pattern.beyond_ascii and is_undecodable(read_chunks(file, self._deadline))

    @cached_property
    def _has_clue(self) -> Callable[[bytes], object]:
        """RE2 skips ahead only to a literal that opens a pattern, and is then five times faster."""
        return clue_test(self._source, literal=self._literal, ignore_case=self._ignore_case)
