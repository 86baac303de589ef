"""A Markdown file, whose data is its front matter. The text below that is never touched.

A block that is unclosed, is not a mapping, follows blank space or is in another language is
refused, so that no second block is added above it.
"""

import re
from collections.abc import Iterator, Sequence

from loom_tools import ToolError
from loom_tools.documents.format import Document, Edit, Path, Put, Remark, gathered, intended
from loom_tools.documents.values import kind
from loom_tools.text.characters import ODD_SPACE, ODD_SPACES, named
from loom_tools.text.front_matter import find_front_matter
from loom_tools.text.line_ends import end_near

# The start of something that a site generator may take for front matter.
_NEAR_MISS = re.compile(rf"""([\s{ODD_SPACES}]*+)(---(?!-)|\+\+\+|;;;|\{{(?=\s*+"))([^\r\n]*+)""")
_BLANK_LINE = re.compile(r"\r?\n[ \t]*+\r?\n")
_ODD_FENCE = re.compile(rf"^(?:---|\+\+\+) *+[{ODD_SPACES}]", re.MULTILINE)


class FrontMatterDocument(Document):
    def __init__(self, text: str, name: str) -> None:
        self._text = text
        self._found = found = find_front_matter(text)
        if not found:
            _require_no_near_miss(text, name)
        inside, is_toml = (found["inside"], text[0] == "+") if found else ("", False)
        try:
            self._inner = _read(inside, name, is_toml)
        except ToolError:
            _read("\n" + inside, name, is_toml)  # This error counts lines as the file does.
            raise
        self.data = {} if self._inner.data is None else self._inner.data
        if not isinstance(self.data, dict):
            problem = f"what lies between its `---` lines is {kind(self.data)}, not a mapping"
            if odd := ODD_SPACE.search(inside):
                problem += f", and holds {named(odd[0])}"
            raise _unreadable(name, problem)
        self._name = name

    def remarks(self) -> Iterator[Remark]:
        if not self._found:
            yield Remark((), "has no front matter; file_read gives its text")
        elif ODD_SPACE.search(inside := self._found["inside"]):  # These remarks name lines.
            yield from _read("\n" + inside, self._name, self._text[0] == "+").remarks()
        else:
            yield from self._inner.remarks()

    def tags(self) -> dict[Path, str]:
        return self._inner.tags()

    def following(self, edits: Sequence[Edit]) -> list[Edit]:
        return self._inner.following(edits)

    def edited(self, edits: Sequence[Edit]) -> str:
        text = self._text
        if self._inner.data is None:
            edits = [Put((), intended({}, gathered(edits)))]
        inside, end = self._inner.edited(edits), end_near(text, 0) or "\n"
        if not (self._found and self._found["inside"]):
            inside = inside.replace("\n", end)
        if not self._found:
            return f"---{end}{inside}---{end}{text}"
        start, stop = self._found.span("inside")
        return text[:start] + inside + text[stop:]


def _read(text: str, name: str, is_toml: bool) -> Document:
    if is_toml:
        from loom_tools.documents.toml.document import TomlDocument

        return TomlDocument(text, name)
    from loom_tools.documents.yaml import YamlDocument

    return YamlDocument(text, name)


def _require_no_near_miss(text: str, name: str) -> None:
    """Refuse a file whose top looks like front matter, and say why it is not."""
    if not (match := _NEAR_MISS.match(text)):
        return
    before, fence, rest = match.groups()
    if odd := ODD_SPACE.search(before + rest):
        raise _unreadable(name, f"its first `{fence}` has {named(odd[0])} beside it")
    if before:
        raise _unreadable(name, f"blank space comes before its first `{fence}`")
    if rest.strip() or fence in (";;;", "{"):
        raise _unreadable(
            name,
            f"it opens with `{match[0][:20]}`, and Loom reads YAML in `---` or TOML in `+++`",
            may_be_meant=True,
        )
    if text.startswith("\r", match.end()) and not text.startswith("\r\n", match.end()):
        raise _unreadable(name, "its lines end with a lone carriage return")
    if closing := _ODD_FENCE.search(text):
        raise _unreadable(name, f"its closing `{fence}` has {named(closing[0][-1])} beside it")
    if fence == "---" and _BLANK_LINE.match(text, match.end()):
        raise _unreadable(
            name,
            "a blank line follows its first `---`, which makes that a horizontal rule",
            may_be_meant=True,
        )
    raise _unreadable(name, f"its first `{fence}` is never closed")


def _unreadable(name: str, problem: str, *, may_be_meant: bool = False) -> ToolError:
    return ToolError(
        f"{name} has no front matter that can be read: {problem}.",
        "parse_error",
        advice="Use file_read and file_edit.",
        facts={"may_be_meant": may_be_meant},
    )
