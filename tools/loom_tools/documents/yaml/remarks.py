"""What a YAML text says that its data does not show."""

import re
from collections.abc import Iterator

from loom_tools.documents.format import Path, Remark
from loom_tools.documents.values import Spelled, SpelledInt
from loom_tools.documents.yaml.errors import MISPLACED_SPACE
from loom_tools.documents.yaml.nodes import Node
from loom_tools.documents.yaml.scalars import STANDARD
from loom_tools.documents.yaml.source import line_and_column
from loom_tools.text.characters import ODD_SPACE, named

_SHOWN_BY_TYPE = {
    "!",
    *(STANDARD + name for name in ("str", "int", "float", "bool", "null", "map", "seq")),
}
# Readers disagree on these, or they may be no number at all: a mode, an address, a phone number.
_DOUBTFUL_NUMBER = re.compile(r"\+|-?0\w|.*_")
_LONGEST = 60


def placed(roots: list[Node]) -> Iterator[tuple[Path, Node | None, Node]]:
    """Each value with its path and its key, in order, with aliases and merges expanded."""
    pending: list[tuple[Path, Node | None, Node]] = [
        ((index,) if len(roots) > 1 else (), None, root) for index, root in enumerate(roots)
    ]
    pending.reverse()
    while pending:
        path, key, node = pending.pop()
        node = node.target or node
        yield path, key, node
        if node.kind != "scalar":
            entries = node.members.items() if node.kind == "mapping" else enumerate(node.entries)
            pending += [((*path, step), entry.key, entry.value) for step, entry in entries][::-1]


def own_tag(node: Node, text: str) -> str:
    """The tag as it is written, unless the value's JSON type says as much."""
    if node.tag is None or node.tag.name in _SHOWN_BY_TYPE:
        return ""
    return text[node.tag.start : node.tag.end]


def remarks(roots: list[Node], text: str) -> Iterator[Remark]:
    has_odd = ODD_SPACE.search(text) is not None
    indented_oddly = False
    for path, key, node in placed(roots):
        if node.is_placeholder or (key and key.is_placeholder):
            yield Remark(path, "holds a template's placeholder, which is shown as its text")
        elif tag := own_tag(node, text):
            written = _written(node, text)
            yield Remark(path, f"is written {tag} {written}" if written else f"has the tag {tag}")
        elif _is_doubtful_number(node, text):
            yield Remark(path, f"is written {text[node.body : node.end][:200]}")
        if key and (tag := own_tag(key, text)):
            yield Remark(path, f"has the tag {tag} on its key")
        if not has_odd:
            continue
        for each in filter(None, (key, node)):
            plain = each.value if isinstance(each.value, str) and not each.style else ""
            if not (odd := MISPLACED_SPACE.search(plain)):
                continue
            says = f"{named(odd[0][-1])}, which YAML reads as text and not as a space"
            if each is not key or odd.start():
                yield Remark(path, f"holds {says}")
            elif not indented_oddly:  # Its entry belongs elsewhere, so any answer may lack it.
                indented_oddly = True
                line = line_and_column(text, each.body)[0]
                yield Remark((), f"is indented on line {line} with {says}")


def _is_doubtful_number(node: Node, text: str) -> bool:
    spelled = isinstance(node.value, Spelled | SpelledInt)
    return spelled and _DOUBTFUL_NUMBER.match(text, node.body, node.end) is not None


def _written(node: Node, text: str) -> str:
    """A short scalar's text, or nothing."""
    if node.kind != "scalar" or node.end - node.body > _LONGEST:
        return ""
    written = text[node.body : node.end]
    return written if written.isprintable() else ""
