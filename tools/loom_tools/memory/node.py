"""A node of the graph, with the edge from its parent, and the rules for what it may hold."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from loom_tools.errors import ToolError

NodeType = Literal["goal", "decision", "option", "action", "outcome", "observation", "revisit"]
EdgeType = Literal["leads_to", "chosen", "rejected", "requires", "blocks", "enables", "supersedes"]
Status = Literal["active", "confirmed", "completed", "abandoned"]

TITLE_LIMIT = 300
DESCRIPTION_LIMIT = 10_000
FILES_LIMIT = 50

_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_PLAIN_NAME = re.compile(r"[\w./:*?!@+#$~-]{1,200}")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Origin(NamedTuple):
    """The Markdown decision record that a node was made of, as it was at the last import."""

    path: str
    """From the top of the work tree."""
    digest: str
    status: Status
    """What the record gave the node, which may have been confirmed or abandoned since."""
    supersedes: tuple[str, ...]
    """Ids. Unlike a parent, there may be several, and they may change."""


class Node(NamedTuple):
    id: str
    type: NodeType
    title: str
    description: str
    confidence: int | None
    parent: str | None
    edge: EdgeType | None
    status: Status = "active"
    created: str = ""
    updated: str = ""
    commit: str | None = None
    client: str = ""
    files: Mapping[str, str] = {}
    """Each file's path from the top of the work tree, and its fingerprint."""
    author: str = ""
    source: str = ""
    """The file that its text came from, unless it was logged here. An export leaves it out."""
    record: Origin | None = None


def new_id() -> str:
    """50 random bits, so that machines need not agree on anything."""
    return "".join(_ALPHABET[byte % 32] for byte in os.urandom(10))


def id_of(text: str) -> str:
    """An id that every machine derives alike."""
    digest = hashlib.sha256(os.fsencode(text)).digest()
    return "".join(_ALPHABET[byte % 32] for byte in digest[:10])


def stamp(moment: datetime) -> str:
    """A time whose text sorts as the time does."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def now(after: str | None = None) -> str:
    """The present, or just past `after` if that came from a clock that runs ahead."""
    present = stamp(datetime.now(UTC))
    return max(present, just_after(after)) if after else present


def just_after(time: str) -> str:
    return stamp(datetime.fromisoformat(time) + timedelta(microseconds=1))


def plain(text: str) -> str:
    """Text that SQLite can store and a terminal can show, with `\\n` line ends."""
    return _CONTROLS.sub("\ufffd", "\n".join(text.removeprefix("\ufeff").splitlines())).strip()


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def quoted(text: str, most: int | None = None) -> str:
    """Stored text on one line, in a form that cannot pass for Loom's own words."""
    text = one_line(text)
    return json.dumps(text[:most], ensure_ascii=False) + ("..." if text[:most] != text else "")


def as_word(name: str) -> str:
    """A name that a repository may have chosen, quoted if it could read as a sentence."""
    return name if _PLAIN_NAME.fullmatch(name) else quoted(name, 300)


def checked(node: Node) -> Node:
    """The node as it is stored, or a ToolError."""
    title, description = one_line(node.title), plain(node.description)
    if not title:
        raise ToolError("title is empty. Say in one line what was decided, done or seen.")
    for field, size, limit, unit, advice in (
        ("title", len(title), TITLE_LIMIT, "characters", "Move the detail to description."),
        ("description", len(description), DESCRIPTION_LIMIT, "characters", "Shorten it."),
        ("files", len(node.files), FILES_LIMIT, "paths", "Name those that it bears on most."),
    ):
        if size > limit:
            raise ToolError(
                f"{field} has {size:,} {unit}, and the limit is {limit:,}. {advice}", "too_large"
            )
    if node.confidence is not None and not 0 <= node.confidence <= 100:
        raise ToolError(f"confidence must be from 0 to 100, not {node.confidence}.")
    for path in node.files:
        if _CONTROLS.search(path) or "\n" in path or {"", ".", ".."} & set(path.split("/")):
            raise ToolError(
                f"files cannot hold {path[:200]!r}. Use a plain path inside the project."
            )
    client, author = (one_line(name)[:100] for name in (node.client, node.author))
    return node._replace(title=title, description=description, client=client, author=author)
