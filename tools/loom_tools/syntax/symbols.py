"""The definitions in a syntax tree: their names, extents and signatures."""

import re
from bisect import bisect_left
from typing import NamedTuple

from loom_tools.syntax.grammar import Definition, kinds
from loom_tools.syntax.parsed_text import ParsedText
from loom_tools.syntax.tree import Node, follow, select
from loom_tools.text.encoding import printable

_LONGEST_SIGNATURE = 240
_TYPES = {"class", "struct", "interface", "trait", "impl"}
_VALUES = {"variable", "constant"}
_GENERICS = re.compile(r"<[^<>]*>|(?<=\w)\[[^][]*\]")
_OPERATOR = re.compile(r"(\boperator\b[^(]*(?:(?<=operator)\(\))?).*", re.DOTALL)


class Symbol(NamedTuple):
    name: str
    """Qualified with dots in every language, such as `Class.method`."""
    kind: str
    signature: str
    first_line: int
    last_line: int
    start: int
    """An offset into the text, as is `end`. Decorators and the doc comment are inside."""
    end: int
    depth: int = 0
    """How many symbols enclose it."""
    name_at: tuple[int, ...] = ()
    """The offset at which its name ends, in each of its clauses."""
    arity: int | None = None
    """Set in a language where it is part of a function's identity."""


def read_symbols(source: ParsedText) -> list[Symbol]:
    """In source order, each after those that enclose it."""
    found: dict[Node, Definition] = {}
    for definition in source.language.definitions:
        for node in select(source.root, definition.rule):
            found.setdefault(node, definition)
    comments = [source.span(n) for n in select(source.root, kinds(*source.language.comments))]
    flat = filter(None, (_symbol(source, *one, comments) for one in found.items()))

    symbols: list[Symbol] = []
    around: list[int] = []
    for symbol in sorted(flat, key=lambda symbol: (symbol.start, -symbol.end)):
        before = None
        while around and symbols[around[-1]].end < symbol.end:
            before = around.pop()
        if around:
            parent = symbols[around[-1]]
            if parent.kind == "type" and symbol.kind in ("struct", "enum"):
                if parent.name.rpartition(".")[2] != symbol.name:  # The tag in a typedef.
                    symbols.append(symbol._replace(depth=len(around)))
                continue
            method = symbol.kind == "function" and parent.kind in _TYPES
            symbol = symbol._replace(
                name=f"{parent.name}.{symbol.name}",
                kind="method" if method else symbol.kind,
                depth=len(around),
            )
        if before is not None and _continues(symbols[before], symbol):
            symbols[before] = symbols[before]._replace(
                end=symbol.end,
                last_line=symbol.last_line,
                name_at=symbols[before].name_at + symbol.name_at,
            )
            around.append(before)
        else:
            around.append(len(symbols))
            symbols.append(symbol)
    return symbols


def _continues(first: Symbol, clause: Symbol) -> bool:
    return first.arity is not None and (first.name, first.arity) == (clause.name, clause.arity)


def _symbol(
    source: ParsedText, node: Node, definition: Definition, comments: list[tuple[int, int]]
) -> Symbol | None:
    named = follow(node, definition.name)
    while named and named.kind().endswith("_declarator"):  # In C, the name is at their heart.
        named = named.field("declarator") or follow(named, "0")
    if not named or not (name := _plain(source.text_of(named))):
        return None
    if owner := follow(node, definition.owner):
        name = f"{_plain(source.text_of(owner)).lstrip('*')}.{name}"
    arity = None
    if definition.parameters:
        parameters = follow(node, definition.parameters)
        listed = parameters.named_children() if parameters else []
        arity = sum(one.kind() not in source.language.comments for one in listed)

    whole = _wrapped(source, node)
    start, end = _start(source, whole), _end(source, whole)
    signature = _signature(source, whole, follow(node, definition.body), definition, comments)
    lines = source.line_at(start), source.line_at(end - 1)
    name_at = (source.span(named)[1],)
    return Symbol(name, definition.kind, signature, *lines, start, end, 0, name_at, arity)


def _plain(name: str) -> str:
    """A name without type arguments or quotes, and with dots between its parts."""
    if name.isidentifier():
        return name
    name, operator, *_ = *_OPERATOR.split(name, 1), ""
    count = int(any(map(str.isalpha, name)))
    while count:
        name, count = _GENERICS.subn("", name)
    name = name.replace("::", ".").replace(".prototype.", ".").strip("'\"")
    return printable(" ".join((name + operator).split()))[:_LONGEST_SIGNATURE]


def _wrapped(source: ParsedText, node: Node) -> Node:
    """The node with its wrappers, short of one that it shares, as in `let a = 1, b = 2`."""
    while (parent := node.parent()) and parent.kind() in source.language.wrappers:
        # Its neighbours usually tell, which spares listing thousands of declarators for each.
        beside = filter(None, (node.prev(), node.next()))
        if any(map(_parts_a_list, beside)) or any(map(_parts_a_list, parent.children())):
            break
        node = parent
    return node


def _parts_a_list(node: Node) -> bool:
    return node.kind() in ("(", ",")


def _start(source: ParsedText, node: Node) -> int:
    """Where the attributes and doc comment above a definition begin."""
    language, text = source.language, source.text
    start = below = source.span(node)[0]
    if language.doc is None and not language.attributes:
        return start
    earlier = node.prev()
    while earlier:
        first, last = source.span(earlier)
        if earlier.kind() in language.comments:
            own_line = source.starts_line(first)
            if not own_line and start == below and text.count("\n", last - 1, below):
                break
            if text.count("\n", last - 1, below) > 1:
                break
            if own_line and language.doc is not None and re.match(language.doc, text[first:last]):
                start = first
        elif (opening := language.attributes.get(earlier.kind())) is not None:
            if not re.match(opening, text[first:last]):
                break
            start = first
        else:
            break
        below, earlier = first, earlier.prev()
    return start


def _end(source: ParsedText, node: Node) -> int:
    """Past a `;` that the grammar leaves outside, and short of a line end that it takes in."""
    start, end = source.span(node)
    if source.text.startswith(";", end) and (after := node.next()) and after.kind() == ";":
        return end + 1
    while end > start and source.text[end - 1].isspace():
        end -= 1
    return end


def _signature(
    source: ParsedText,
    whole: Node,
    body: "Node | None",
    definition: Definition,
    comments: list[tuple[int, int]],
) -> str:
    """The text before the body, on one line, without decorators and comments."""
    passed = ("decorator", *source.language.comments)
    at = source.span(next((n for n in whole.children() if n.kind() not in passed), whole))[0]
    end = source.span(body)[0] if body else source.span(whole)[1]
    end = min(end, at + 20 * _LONGEST_SIGNATURE)
    text = ""
    for first, last in comments[bisect_left(comments, (at,)) : bisect_left(comments, (end,))]:
        text, at = text + source.text[at:first], last
    text += source.text[at:end]
    if definition.kind in _VALUES:
        text = text.partition("\n")[0]
    elif not body and definition.kind != "declaration":
        text = re.sub(r"(?s)\{.*\}", "{...}", text) if "}" in text else text.partition("{")[0]
    text = " ".join(re.sub(r"(?<=[(\[])\s*\n\s*|,?\s*\n\s*(?=[)\]])", "", text).split())
    text = printable(text).rstrip(" :;,\\")
    return text if len(text) <= _LONGEST_SIGNATURE else f"{text[:_LONGEST_SIGNATURE]}..."
