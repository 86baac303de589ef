"""The terms in which `languages.py` describes a language."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

Rule: TypeAlias = dict[str, Any]
"""An ast-grep rule. A node kind that the grammar lacks is an error there."""

Route: TypeAlias = str
"""From a node to one below it, in steps such as `receiver/0/type`; `|` separates alternatives.

A step is a field, the number of a named child, or `:kind` for the first child of that kind.
"""


class Definition(NamedTuple):
    """One way to define a symbol. Of those that match a node, the first counts."""

    kind: str
    rule: Rule
    name: Route = "name"
    body: Route = "body"
    """Where the signature ends."""
    owner: Route = ""
    """The type that it belongs to, where nesting does not say so."""
    parameters: Route = ""
    """Given where neighbours of one name and arity are clauses of one function."""


class Parts(NamedTuple):
    """The code in a file of markup. Each is as long as the file, with spaces for all else."""

    code: str
    expressions: str = ""
    """Those of a template. They use names, but define none and need not parse."""


class Language(NamedTuple):
    name: str
    grammar: str
    """ast-grep's name for it."""
    suffixes: tuple[str, ...]
    definitions: tuple[Definition, ...]
    identifiers: tuple[str, ...]
    imports: Rule | None = None
    """The nodes that name another module, where a file's users must have one."""
    comments: tuple[str, ...] = ("comment",)
    wrappers: tuple[str, ...] = ()
    """Parents that are part of a definition, such as an `export`."""
    attributes: Mapping[str, str] = {}
    """Earlier siblings that are part of a definition: a node kind, and a regex for its start."""
    doc: str | None = None
    """A regex for the start of a comment that documents the definition below it."""
    unparsed: tuple[str, ...] = ()
    """Leaves that may hold several names."""
    contexts: tuple[str, ...] = ("%s",)
    """The surroundings in which to try to parse a pattern, in order."""
    folder_modules: tuple[str, ...] = ()
    """The stems of files that are imported by their folder's name; `*` is all of them."""
    import_root: str = ""
    """A regex for a start of a dotted import that stands for some folder."""
    unimported: Literal["folder", "project"] | None = None
    """Where a file's top-level names can be used with no import of that file."""
    opaque: str = ""
    """A regex for strings and comments, if the grammar minds indentation even in brackets."""
    family: str = ""
    """Shared by languages whose files use each other."""
    trailers: tuple[str, ...] = ()
    """Later siblings that are part of a definition, such as a getter."""
    name_prefix: str = ""
    """A regex for what an identifier may hold before the name, such as a sigil."""
    import_path: str = ""
    """A regex whose group is the path in an import, if that is not just its first string."""
    import_separator: str = "/"
    """What parts the folders in a quoted import."""
    reopened: tuple[str, ...] = ()
    """Kinds of symbol that a file may open only to define others inside."""
    split: Callable[[str], Parts] | None = None
    """Finds the code, in a file that also holds markup."""
    respellings: tuple[Callable[[str], str], ...] = ()
    """Tried in turn on text that does not parse. See `respelling.py`."""
    lags: bool = False
    """Whether the grammar refuses so much valid code that its errors need confirming."""

    def plain(self) -> "Language":
        """The language of a piece of code, which has no markup around it."""
        return self._replace(split=None) if self.split else self

    def is_kin(self, other: "Language") -> bool:
        return (self.family or self.name) == (other.family or other.name)


def kinds(*names: str) -> Rule:
    return {"any": [{"kind": name} for name in names]}


def spelled(regex: str) -> Rule:
    """A node whose whole text matches."""
    return {"regex": f"^(?:{regex})$"}


def has(field: str, rule: Rule) -> Rule:
    return {"has": {"field": field, **rule}}


def having(kind: str, field: str, rule: Rule) -> Rule:
    """A node of that kind, whose field matches the rule."""
    return every(kinds(kind), has(field, rule))


def every(*rules: Rule) -> Rule:
    return {"all": list(rules)}


def either(*rules: Rule) -> Rule:
    return {"any": list(rules)}


def child_of(*rules: Rule) -> Rule:
    """Its parent matches the first rule, its grandparent the second, and so on."""
    return {"inside": every(rules[0], child_of(*rules[1:])) if rules[1:] else rules[0]}


def outside(*names: str) -> Rule:
    return {"not": {"inside": {**kinds(*names), "stopBy": "end"}}}
