"""Moving code to another depth, without changing the strings in it."""

from collections.abc import Iterable

from loom_tools.syntax.source import Language, Source
from loom_tools.syntax.tree import Node, select

_LITERALS = ("string", "string_literal", "sigil", "charlist", "string_expression")
_HEREDOCS = ("heredoc", "nowdoc", "heredoc_body", "heredoc_redirect")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def shifted(code: str, old: str, new: str, language: Language) -> str:
    """`code`, with the margin `new` in place of `old` on each line after the first."""
    if old == new or "\n" not in code:
        return code
    lines = code.split("\n")
    for at in _movable(code, language):
        lines[at] = new + lines[at][min(len(old), len(indent_of(lines[at]))) :]
    return "\n".join(lines)


def fitted(content: str, replaced: str, margin: str, language: Language) -> str:
    """A definition, to stand where `replaced` does: after `margin`, in its tabs or spaces."""
    code = content.strip()
    own = indent_of(content[: content.find(code)].rpartition("\n")[2])
    mixed = set("".join([margin, *_indents(replaced, language)])) == {" ", "\t"}
    if mixed and "\t" in code and own in ("", margin):  # It follows the file, which has no step.
        widths = (len(indent.expandtabs()) for indent in _indents(code, language))
        if min(widths, default=0) >= len(margin.expandtabs()) and language.name != "python":
            return code
    if not own and _lacks_only_its_first_margin(code, margin, language):
        own = margin
    step, wanted = _step(code, own, language), _step(replaced, margin, language)
    if step and wanted and step[0] != wanted[0]:
        lines = code.split("\n")
        for at in _movable(code, language):
            indent = indent_of(lines[at])
            lines[at] = own + indent[len(own) :].replace(step, wanted) + lines[at][len(indent) :]
        code = "\n".join(lines)
    return shifted(code, own, margin, language)


def _lacks_only_its_first_margin(code: str, margin: str, language: Language) -> bool:
    """As when it was copied from its first character rather than from the start of that line."""
    least = min(_indents(code, language), key=len, default="")
    if language.name == "python" and not code.startswith("@"):  # no later line is level with it
        return least.startswith(margin) and least != margin
    return least.startswith(margin)


def _step(code: str, margin: str, language: Language) -> str:
    """One level of indentation. A single space only lines up a comment."""
    steps = {indent[len(margin) :] for indent in _indents(code, language)} - {"", " "}
    return min(steps, key=len, default="")


def _indents(code: str, language: Language) -> Iterable[str]:
    lines = code.split("\n")
    return (indent_of(lines[at]) for at in _movable(code, language))


def _movable(code: str, language: Language) -> list[int]:
    """The indexes of the lines after the first that are not blank, nor inside a string."""
    source, fixed = Source(code, language.plain()), set[int]()
    for node in select(source.root, {"regex": r"\n"}):
        if node.kind().endswith(_LITERALS + _HEREDOCS) and not _ignores_its_margin(node, language):
            fixed.update(range(*map(source.line_at, source.span(node))))
    lines = enumerate(code.split("\n"))
    return [at for at, line in lines if at and at not in fixed and line.strip()]


def _ignores_its_margin(literal: Node, language: Language) -> bool:
    """A docstring, a text block or a heredoc."""
    if language.name == "python":
        parent = literal.parent()
        return parent is not None and parent.kind() == "expression_statement"
    return language.name in ("java", "elixir") and literal.text().endswith(('"""', "'''"))
