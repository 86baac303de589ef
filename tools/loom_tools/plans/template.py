"""The `new` of `code.rewrite`: text whose holes are filled with what a pattern captured."""

import re
from collections.abc import Sequence

from loom_tools import ToolError
from loom_tools.plans.indenting import indent_of, shifted
from loom_tools.plans.rewrite_checks import captures, surplus
from loom_tools.syntax.patterns import HOLE
from loom_tools.syntax.source import Source
from loom_tools.syntax.tree import Node
from loom_tools.text import diff
from loom_tools.text.line_ends import conform
from loom_tools.workspace.changeset.staging import require_size


class Template:
    def __init__(self, pattern: str, new: str) -> None:
        self._pattern, self._new = pattern, new.replace("\r\n", "\n").strip()
        self._holes = {hole.lstrip("$"): hole for hole in HOLE.findall(pattern)}
        for hole in HOLE.findall(self._new):
            name = hole.lstrip("$")
            if name not in self._holes or name[:1] in "_":
                raise ToolError(
                    f"new uses {hole[:80]}, which pattern does not capture. Give it the same "
                    "name in both, in capitals, such as $X or $$$ARGS."
                )

    def splices(self, source: Source, matches: Sequence[Node]) -> list[diff.Splice]:
        """A match inside a capture of another is rewritten too, so the work goes backwards."""
        done: list[diff.Splice] = []
        for match in reversed(matches):
            start, end = source.span(match)
            inner = []
            while done and done[-1].start < end:
                inner.append(done.pop())
            new = self._filled(source, match, inner)
            if new and not new.endswith(";") and ";" in surplus(source, match, self._pattern):
                new += ";" if source.text.endswith(";", start, end) else ""
            if "\n" in new:
                new = conform(new, source.text[start:end], source.line_end_at(start))
            require_size(len(new), "One replacement")
            done.append(diff.Splice(start, end, new))
        return done[::-1]

    def _filled(self, source: Source, match: Node, inner: list[diff.Splice]) -> str:
        text, (first, last) = source.text, source.span(match)
        margin = source.indent_at(first) if "\n" in self._new else ""
        parts = HOLE.split(shifted(self._new, "", margin, source.language))  # text, hole, text...
        filled = parts[0]
        for hole, after in zip(parts[1::2], parts[2::2], strict=True):
            declared = self._holes[hole.lstrip("$")]
            many = declared.startswith("$$$")
            if not (spans := [source.span(node) for node in captures(match, declared)]):
                filled = _joined(filled, after) if many else filled + hole + after
                continue
            start, end = spans[0][0], spans[-1][1]
            within = [splice for splice in inner if start <= splice.start and splice.end <= end]
            captured = diff.apply(text, within, start, end)
            if many and after.startswith(","):
                captured = captured.removesuffix(",")
            line = filled.rpartition("\n")[2]
            if "\n" in filled and "\n" in captured:
                old = source.indent_at(start)
                captured = shifted(captured, old, indent_of(line), source.language)
            # Between the same brackets, it keeps the line breaks that it had.
            lead, trail = text[first:start], text[end:last]
            if line.endswith(("(", "[", "{")) and lead.rstrip().endswith(line[-1]):
                captured = lead[len(lead.rstrip()) :] + captured
            if after.startswith((")", "]", "}")) and (gap := re.match(r",?\s*([])}])", trail)):
                captured += gap[0][:-1] * (gap[1] == after[0] and "\n" in gap[0])
            filled += captured + after
        return filled


def _joined(before: str, after: str) -> str:
    """The two sides of an empty list, without the comma that set it apart."""
    if after.startswith(","):
        return before + after[1:].lstrip(" ")
    return re.sub(r", *\Z", "", before) + after
