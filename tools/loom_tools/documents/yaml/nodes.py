"""The tree of a YAML text: each value, and where it is written."""

from typing import Any, Literal, NamedTuple

Kind = Literal["scalar", "alias", "mapping", "list"]


class Node:
    """A value. Its anchor and tag lie in `start:lead`, and its content in `body:end`."""

    __slots__ = (
        "anchor",
        "bare",
        "body",
        "end",
        "entries",
        "flow",
        "height",
        "is_placeholder",
        "kind",
        "lead",
        "members",
        "start",
        "style",
        "tag",
        "target",
        "value",
        "weight",
    )

    entries: list["Child"]
    """A collection's entries as they are written."""
    members: dict[Any, "Child"]
    """A mapping's entries by key, with those that it inherits through `<<`."""
    bare: bool
    """Whether a collection is a flow mapping with no braces, as in `[a: 1]`."""

    def __init__(self, kind: Kind, start: int, end: int) -> None:
        self.kind = kind
        self.start = self.lead = self.body = start
        self.end = end
        self.value: Any = None
        self.style = ""
        self.flow = False
        self.is_placeholder = False
        """Whether a scalar is a template's `{{ name }}`, which YAML would take for a mapping."""
        self.anchor: str | None = None
        self.tag: Tag | None = None
        self.target: Node | None = None
        # The levels and the rough size of the value, with every alias expanded.
        self.height = 0
        self.weight = 8

    @property
    def is_block_scalar(self) -> bool:
        return self.style in ("|", ">")

    @property
    def is_block_collection(self) -> bool:
        return self.kind in ("mapping", "list") and not self.flow

    def last_leaf(self) -> "Node":
        node = self
        while node.is_block_collection:
            node = node.entries[-1].value
        return node


class Tag(NamedTuple):
    name: str
    start: int
    end: int


class Child(NamedTuple):
    """A key and its value, or an item. `opened` is just past its `:` or `-`, if it has one."""

    start: int
    opened: int | None
    key: Node | None
    value: Node
    merges: bool = False


class Root(NamedTuple):
    """One document of a file. `marked` says whether it begins with `---` or a directive."""

    start: int
    marked: bool
    entry: Child


def key_of(entry: Child, text: str) -> Any:
    """The key as the data holds it. A collection cannot be a key there, so its text stands in."""
    assert entry.key is not None
    return text[entry.key.body : entry.key.end] if entry.key.height else entry.key.value
