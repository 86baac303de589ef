"""The definitions in a syntax tree: their names, extents and signatures."""

import re
from bisect import bisect_left
from typing import NamedTuple

from loom_tools.syntax.grammar import Definition, kinds
from loom_tools.syntax.parsed_text import ParsedText
from loom_tools.syntax.recovery import sound_blocks
from loom_tools.syntax.tree import Node, follow, select
from loom_tools.text.encoding import printable

_LONGEST_SIGNATURE = 240
_TYPES = {"class", "struct", "interface", "trait", "impl", "object"}
_VALUES = {"variable", "constant", "field"}
_BARE_BODIES = ("body_statement", "block", "statements", "indented_block")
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
    flat = _in_tree(source, source.best_root)
    flat += _missed(source, flat)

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
            # A helper keeps its name when the title of the test around it changes.
            owners = (symbols[at] for at in reversed(around))
            owner = next((s for s in owners if s.kind != "test" or symbol.kind == "test"), None)
            symbol = symbol._replace(
                name=f"{owner.name}.{symbol.name}" if owner else symbol.name,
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


def _in_tree(source: ParsedText, root: Node) -> list[Symbol]:
    """In no order, and not yet named after what encloses them."""
    found: dict[Node, Definition] = {}
    for definition in source.language.definitions:
        for node in select(root, definition.rule):
            found.setdefault(node, definition)
    comments = [source.span(node) for node in select(root, kinds(*source.language.comments))]
    return list(filter(None, (_symbol(source, *one, comments) for one in found.items())))


def _missed(source: ParsedText, known: list[Symbol]) -> list[Symbol]:
    """The definitions that a respelling dropped, or that a syntax error hid."""
    missed = []
    if source.best_root is not source.root:
        everything = _in_tree(source, source.root)
        missed = [s for s in everything if source.best_text[s.start : s.end].isspace()]
    seen = {symbol.name_at for symbol in known + missed}
    functions = sorted((s.start, s.end) for s in known if s.kind in ("function", "method"))
    for block in sound_blocks(source, (symbol.start for symbol in known)):
        for symbol in _in_tree(block.parsed, block.parsed.root):
            start, end = symbol.start + block.shift, symbol.end + block.shift
            name_at = (symbol.name_at[0] + block.shift,)
            if block.gap is not None and end > block.gap:  # It goes on in the last line.
                if name_at[0] > block.gap or symbol.kind == "macro":
                    continue
                end = block.start + len(source.text[block.start : block.end].rstrip())
            if start < block.start or end > block.end or name_at in seen:
                continue
            if symbol.kind in _VALUES and (source.indent_at(start) or _is_local(start, functions)):
                continue
            seen.add(name_at)
            first, last = source.line_at(start), source.line_at(end - 1)
            moved = symbol._replace(start=start, end=end, name_at=name_at)
            missed.append(moved._replace(first_line=first, last_line=last))
    return missed


def _is_local(offset: int, functions: list[tuple[int, int]]) -> bool:
    before = bisect_left(functions, (offset,))
    return before > 0 and offset < functions[before - 1][1]


def _continues(first: Symbol, clause: Symbol) -> bool:
    return first.arity is not None and (first.name, first.arity) == (clause.name, clause.arity)


def _symbol(
    source: ParsedText, node: Node, definition: Definition, comments: list[tuple[int, int]]
) -> Symbol | None:
    named = follow(node, definition.name)
    while named and named.kind().endswith("_declarator"):  # In C, the name is at their heart.
        named = named.field("declarator") or follow(named, "0")
    is_test = definition.kind == "test"
    if not named or not (name := (_title if is_test else _plain)(source.text_of(named))):
        return None
    if named.kind() == "method_index_expression":  # Lua's `Stock:reserve`.
        name = name.replace(":", ".")
    if owner := follow(node, definition.owner):
        name = f"{_plain(source.text_of(owner)).lstrip('*')}.{name}"
    arity = None
    if definition.parameters:
        parameters = follow(node, definition.parameters)
        listed = parameters.named_children() if parameters else []
        arity = sum(one.kind() not in source.language.comments for one in listed)

    whole = _wrapped(source, node)
    start, end = _start(source, whole), _end(source, whole, comments)
    signature = _signature(source, whole, follow(node, definition.body), definition, comments)
    lines = source.line_at(start), source.line_at(end - 1)
    name_at = (start if is_test else source.span(named)[1],)  # A title defines no name.
    if is_test and signature.count("(") > signature.count(")"):
        signature += ")"
    return Symbol(name, definition.kind, signature, *lines, start, end, 0, name_at, arity)


def _title(text: str) -> str:
    """A test's name, in a form that `split_name` leaves as it is."""
    title = " ".join(text.strip("'\"`").split()).replace("::", ".").removesuffix("()")
    return printable(title)[:_LONGEST_SIGNATURE]


def _plain(name: str) -> str:
    """A name without type arguments or quotes, and with dots between its parts."""
    if name.isidentifier():
        return name
    name, operator, *_ = *_OPERATOR.split(name, 1), ""
    count = int(any(map(str.isalpha, name)))
    while count:
        name, count = _GENERICS.subn("", name)
    name = name.replace("::", ".").replace("\\", ".").replace(".prototype.", ".").strip("'\"`")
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
    earlier = _before(source, node)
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
        below, earlier = first, _before(source, earlier)
    return start


def _before(source: ParsedText, node: Node) -> "Node | None":
    """The earlier sibling, or a comment that the grammar puts outside a body or in that sibling."""
    if not (earlier := node.prev()):
        parent = node.parent()
        return parent.prev() if parent and parent.kind() in _BARE_BODIES else None
    start, end = source.span(earlier)
    if source.text[max(start, end - 80) : end].rstrip().endswith("*/"):
        last = earlier
        while last.kind() not in source.language.comments and (children := last.children()):
            last = children[-1]
        return last if last.kind() in source.language.comments else earlier
    return earlier


def _end(source: ParsedText, node: Node, comments: list[tuple[int, int]]) -> int:
    """Past a `;` that the grammar leaves outside, and short of what it takes in from below."""
    start = source.span(node)[0]
    while source.language.trailers and (after := node.next()):
        if after.kind() not in source.language.trailers:
            break
        node = after
    end = source.span(node)[1]
    if source.text.startswith(";", end) and (after := node.next()) and after.kind() == ";":
        return end + 1
    while True:
        while end > start and source.text[end - 1].isspace():
            end -= 1
        at = bisect_left(comments, (end,))
        first, last = comments[at - 1] if at else (0, 0)
        trails = start < first and last >= end and source.starts_line(first)
        if not trails or source.language.doc is None:
            return end
        end = first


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
    text = printable(text).rstrip(" :;,\\").removesuffix(" =")
    return text if len(text) <= _LONGEST_SIGNATURE else f"{text[:_LONGEST_SIGNATURE]}..."
