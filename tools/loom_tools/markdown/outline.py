"""Where a CommonMark document's sections, lists and tables lie, in lines."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from loom_tools import ToolError
from loom_tools.text.characters import ODD_SPACE, ODD_SPACES, named, visible
from loom_tools.text.front_matter import find_front_matter

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_TYPED = re.compile(r"(#{1,6})\s+(.*?)(?:\s+#+)?", re.DOTALL)
_HEADING_LIKE = re.compile(rf"[ \t{ODD_SPACES}]*+#{{1,6}}[ \t{ODD_SPACES}]*+")
_LINK = re.compile(r"\[([^\[\]]*)\](?:\([^()]*\))?")


class Section(NamedTuple):
    rank: int
    title: str
    trail: tuple[str, ...]
    """The titles above it, outermost first."""
    start: int
    body: int
    """The line after the heading, which may be underlined."""
    own_end: int
    """Where the next heading of any rank starts."""
    end: int
    """Where the next heading of its rank or higher starts."""


class Outline:
    """Headings inside a quote, a list, a fence, HTML or front matter start no section."""

    def __init__(self, text: str) -> None:
        self.lines = split(text)
        front = find_front_matter(text)
        hidden = re.sub(r"[^\r\n]", "", front[0]) + text[front.end() :] if front else text
        found: dict[str, Any] = {}
        self.tokens: list[Token] = _parser().parse(hidden, found)
        self.definitions: dict[str, list[int]] = {
            label: link["map"] for label, link in found.get("references", {}).items()
        }
        """The lines of each `[label]: address`, by its label in upper case."""
        self.sections: list[Section] = []
        above: list[int] = []
        for opening, inline in zip(self.tokens, self.tokens[1:], strict=False):
            if opening.type == "heading_open" and opening.level == 0 and opening.map:
                self._add(int(opening.tag[1]), " ".join(inline.content.split()), opening.map, above)

    def find(self, heading: str, name: str) -> Section:
        """`heading` is a title, with or without its `#` marks, or `Parent > Title`."""
        typed = " ".join(heading.split())
        found = [each for each in self.sections if _is(each, typed)]
        if not found:  # as in `## [Unreleased]`
            unlinked = ((s, s._replace(title=_LINK.sub(r"\1", s.title))) for s in self.sections)
            found = [each for each, plain in unlinked if _is(plain, typed)]
        if not found and " > " in typed:
            *parents, last = typed.split(" > ")
            titles = {
                _TYPED.sub(r"\2", parent) if parent[:1] == "#" else parent for parent in parents
            }
            found = [each for each in self.sections if _is(each, last) and titles <= {*each.trail}]
        if len(found) == 1:
            return found[0]
        if found:
            places = (f"{' > '.join((*s.trail, s.title))} (line {s.start + 1})" for s in found[:10])
            raise ToolError(
                f"{name} has {len(found)} headings {typed!r}: {'; '.join(places)}. "
                'Give its # marks, or its parent as "Parent > Title".',
                "ambiguous",
            )
        known = "; ".join(f"{'#' * each.rank} {each.title}" for each in self.sections[:40])
        raise ToolError(
            f"{name} has no heading {typed!r}. It has: {visible(known) or 'none'}."
            + self._lookalike(_TYPED.sub(r"\2", typed) if typed[:1] == "#" else typed),
            "no_match",
        )

    def _lookalike(self, title: str) -> str:
        """A sentence on a line that reads as this heading and is none, or nothing."""
        headings = {each.start for each in self.sections}
        for number, line in enumerate(self.lines):
            match = _HEADING_LIKE.match(line)
            if not match or number in headings or line[match.end() :].split() != title.split():
                continue
            if odd := ODD_SPACE.search(match[0]):
                cause = f"it has {named(odd[0])} where Markdown needs a plain space or nothing"
            elif match[0].endswith("#"):
                cause = "no space follows its # marks"
            else:
                cause = "it lies in code, a list, HTML or front matter"
            return f" Line {number + 1} is no heading, because {cause}."
        return ""

    def blocks(self, section: Section, kind: str, level: int = 0) -> "list[Token]":
        """The opening tokens of one kind in a section's own text, before any subsection."""
        return [
            token
            for token in self.tokens
            if token.type == kind and token.level == level and token.map
            if section.body <= token.map[0] < section.own_end
        ]

    def _add(self, rank: int, title: str, lines: list[int], above: list[int]) -> None:
        sections, (start, body), last = self.sections, lines, len(self.lines)
        if sections:
            sections[-1] = sections[-1]._replace(own_end=start)
        while above and sections[above[-1]].rank >= rank:
            closed = above.pop()
            sections[closed] = sections[closed]._replace(end=start)
        trail = tuple(sections[index].title for index in above)
        above.append(len(sections))
        sections.append(Section(rank, title, trail, start, body, last, last))


outline = lru_cache(maxsize=2)(Outline)
"""One operation's check is the next one's input."""


def split(text: str) -> list[str]:
    """Lines with their ends, as the parser counts them."""
    return _LINE.findall(text)


def _is(section: Section, typed: str) -> bool:
    marked = _TYPED.fullmatch(typed)
    if marked and (len(marked[1]), marked[2]) == (section.rank, section.title):
        return True
    return typed == section.title


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table").disable("inline")
