"""A text with its syntax tree, and the lines and offsets of the tree's nodes."""

from loom_tools.syntax.grammar import Language
from loom_tools.syntax.tree import Node, faults, offsets, parse
from loom_tools.text.lined_text import LinedText


class ParsedText(LinedText):
    """Offsets count characters of `text`. Read a node with `text_of`, which keeps every byte."""

    def __init__(self, text: str, language: Language) -> None:
        super().__init__(text)
        self.language = language
        self.root = parse(text, language)

    def errors(self) -> list[tuple[int, int]]:
        """The line and column, from 1, of each piece that the parser skipped or had to supply."""
        starts = sorted({self.span(node)[0] for node in faults(self.root)})
        return [(self.line_at(at), at - self._line_start(self.line_at(at)) + 1) for at in starts]

    def span(self, node: Node) -> tuple[int, int]:
        start, end = offsets(node)
        return min(start, len(self.text)), min(end, len(self.text))

    def text_of(self, node: Node) -> str:
        start, end = self.span(node)
        return self.text[start:end]
