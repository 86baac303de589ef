"""A text with its syntax tree, and the lines and offsets of the tree's nodes."""

from functools import cached_property

from loom_tools.syntax.grammar import Language, Parts, Rule
from loom_tools.syntax.tree import Node, encodable, faults, offsets, parse, select
from loom_tools.text.lined_text import LinedText


def _damage(root: Node) -> int:
    """How much of the text the parser gave up on."""
    return sum(1 + end - start for start, end in map(offsets, faults(root)))


class ParsedText(LinedText):
    """Offsets count characters of `text`. Read a node with `text_of`, which keeps every byte."""

    def __init__(self, text: str, language: Language) -> None:
        super().__init__(text)
        self.language = language
        self._parts = language.split(text) if language.split else Parts(text)
        self.root = parse(self._parts.code, language)

    @property
    def best_root(self) -> Node:
        """`root`, or the tree of a respelling that has fewer errors. It may lack some code."""
        return self._best[1]

    @property
    def best_text(self) -> str:
        """The text of `best_root`."""
        return self._best[0]

    @cached_property
    def template_root(self) -> "Node | None":
        """The tree of the expressions in a component's markup."""
        return parse(self._parts.expressions, self.language) if self._parts.expressions else None

    def select(self, rule: Rule) -> list[Node]:
        """The matches in any of the text's trees, outermost first, in source order."""
        found = select(self.root, rule)
        others = [root for root in (self.best_root, self.template_root) if root]
        if not (others := [root for root in others if root is not self.root]):
            return found
        places = {self.span(node): node for node in found}
        for node in (node for root in others for node in select(root, rule)):
            if node.text() == encodable(self.text_of(node)):  # No part of it is respelled.
                places.setdefault(self.span(node), node)
        return [places[place] for place in sorted(places, key=lambda at: (at[0], -at[1]))]

    def errors(self) -> list[tuple[int, int]]:
        """The line and column, from 1, of each piece that the parser skipped or had to supply."""
        return self.errors_in(self.best_root)

    def errors_in(self, root: Node) -> list[tuple[int, int]]:
        starts = sorted({self.span(node)[0] for node in faults(root)})
        return [(self.line_at(at), at - self._line_start(self.line_at(at)) + 1) for at in starts]

    def span(self, node: Node) -> tuple[int, int]:
        start, end = offsets(node)
        return min(start, len(self.text)), min(end, len(self.text))

    def text_of(self, node: Node) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    @cached_property
    def _best(self) -> tuple[str, Node]:
        text, root = self._parts.code, self.root
        for respell in self.language.respellings:
            if not (damage := _damage(root)):
                break
            if (respelled := respell(text)) != text:
                tried = parse(respelled, self.language)
                if _damage(tried) < damage:
                    text, root = respelled, tried
        return text, root
