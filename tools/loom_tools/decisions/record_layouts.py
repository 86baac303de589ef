"""What one Markdown decision record says, in Nygard's layout (adr-tools) or MADR's.

A record has a title, and also a status, a Decision section or a number in its name. It may have
front matter. `Supersedes` and `Superseded by` may name any number of records, by link or by number,
in its status, its fields or its Links. "In part" does not count.
"""

import re
import tomllib
from contextlib import suppress
from datetime import date
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from loom_tools import ToolError
from loom_tools.memory.node import one_line, plain
from loom_tools.text.front_matter import find_front_matter

Reference = str | int
"""Another record: the address of a link, or a number."""

_NUMBERED = re.compile(r"(?i)(?!\d{4}-\d\d-\d\d)(?:[a-z]{0,3}dr[-_ ]?)?(\d{1,8})(?:[-_. ]+|$)")
_TITLE_NUMBER = re.compile(
    r"(?i)^\[?(?:[a-z]{0,3}dr[-_ #]*\d+\]?\s*[-\u2013\u2014.:]?|\d+\s*[-\u2013\u2014.:])\s+"
)
_DECISION = re.compile(r"(?:the )?decisions?(?: outcome)?")
_KEYS = r"status|date|super[sc]edes|super[sc]eded[-_ ]?by|replaces|replaced[-_ ]?by"
_FIELD = re.compile(rf"(?i)({_KEYS})\s*:\s*(.*)")
_RELATION = re.compile(
    r"(?i)(?:(?P<by>(?:super[sc]eded|replaced)[-_ ]?by)|super[sc]edes|replaces)\b"
)
_PARTLY = re.compile(r"(?i)\b(?:part|parts|partly|partial|partially)\b")
_LINK = r"\[(?P<label>[^\[\]]*)\]\((?P<address>[^()\s]*)\)"
_REFERENCE = re.compile(
    rf"""(?ix)(?:[\s,:&\]]|\[(?![^\[\]]*\]\()|and\b|\([^()]*\))*+
    (?:{_LINK}|(?P<file>[\w./-]+\.md)\b
    |(?!\d{{4}}-\d\d-\d\d)(?:[a-z]{{0,3}}dr[-_\ ]*)?\#?(?P<number>\d{{1,8}})\b)"""
)
_STANDINGS = {
    "active": "accepted|approved|adopted|active|decided|implemented|done|final|amended",
    "undecided": "proposed|proposal|draft|pending|on hold|open|deferred|in review|under review|wip",
    "abandoned": "rejected|deprecated|withdrawn|abandoned|obsolete|retired|declined|dead|reverted",
    "superseded": "super[sc]eded|replaced",
}
_DAY = re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)")


class Record(NamedTuple):
    title: str
    status: str
    """In the record's own words. It is empty if it gives none."""
    standing: str
    """`active`, `undecided`, `abandoned`, `superseded`, or empty for a status that is unknown."""
    day: date | None
    text: str
    """Its sections, with the decision first."""
    supersedes: list[Reference]
    superseded_by: list[Reference]
    links: list[str]
    mentions: list[str]
    """The words that could be paths."""


class _Section(NamedTuple):
    heading: str
    rank: int
    start: int
    inlines: list[Token]

    @property
    def name(self) -> str:
        return re.sub(r"^[\W\d]+|\W+$", "", self.heading).lower()


def number_and_slug(path: str) -> tuple[int | None, str]:
    """7 and `use-cents` for `0007-use-cents.md`, and for `0007-use-cents/README.md`."""
    file = PurePosixPath(path)
    is_folders = file.stem.lower() in ("readme", "index") and _NUMBERED.match(file.parent.name)
    name = file.parent.name if is_folders else file.stem
    found = _NUMBERED.match(name)
    return (int(found[1]), name[found.end() :]) if found else (None, name)


def parse(path: str, text: str) -> Record:
    """Raises a ToolError that says why, if this is no record."""
    number, slug = number_and_slug(path)
    if not number and "template" in slug.lower():
        raise ToolError("it is a template")
    if number is None and slug.lower() in ("readme", "index", "_index", "toc"):
        raise ToolError("it is an index")
    fields, text = _front_matter(plain(text) + "\n")
    sections = _sections(text)
    titled = next((each for each in sections[1:2] if not _is_standard(each)), None)
    title = titled.heading if titled and titled.rank == 1 else fields.get("title", "")
    if not (title := title or (titled.heading if titled else "")):
        raise ToolError("it has no title, such as `# Keep prices in cents`")
    statements = [f"{key}: {value}" for key, value in fields.items()]
    for section in sections:
        lines = [line for inline in section.inlines for line in _lines(inline)]
        if section is titled or not section.rank or section.name == "metadata":
            statements += lines
        elif re.fullmatch(_KEYS, section.name):
            statements += [f"{section.name}: {line}" for line in lines]
        elif _FIELD.match(section.heading):
            statements.append(section.heading)
        elif section.name in ("links", "more information", "related", "references"):
            statements += filter(_RELATION.match, lines)
    stated = [(found[1].lower(), found[2]) for found in map(_FIELD.match, statements) if found]
    statuses = [value for key, value in stated if key == "status" and value]
    has_decision = any(_DECISION.fullmatch(each.name) for each in sections)
    if not (statuses or has_decision or number is not None):
        raise ToolError("it has no status, no Decision section and no number")
    status, standing = _status(statuses)
    inlines = [child for each in sections for inline in each.inlines for child in _parts(inline)]
    return Record(
        _TITLE_NUMBER.sub("", one_line(title)),
        status,
        standing,
        _day(" ".join([*(value for key, value in stated if key == "date"), *statuses])),
        _text(text, sections, titled),
        *_relations([*statuses, *filter(_RELATION.match, statements)]),
        links=[_address(each) for each in inlines if each.type == "link_open"],
        mentions=_mentions(inlines),
    )


def _front_matter(text: str) -> tuple[dict[str, str], str]:
    """Its fields as text, and what follows it."""
    if not (found := find_front_matter(text)):
        return {}, text
    try:
        read = tomllib.loads if text[0] == "+" else YAML(typ="base", pure=True).load
        data = read(found["inside"])
    except (YAMLError, ValueError, RecursionError) as error:
        problem = one_line(str(getattr(error, "problem", error)))[:100]
        raise ToolError(f"its front matter cannot be read ({problem})") from error
    fields = {}
    for key, value in data.items() if isinstance(data, dict) else ():
        values = value if isinstance(value, list) else [value]
        scalars = (str(each) for each in values if not isinstance(each, list | dict))
        fields[str(key).lower()] = one_line(", ".join(scalars))
    return fields, text[found.end() :]


def _sections(text: str) -> list[_Section]:
    """The first is what comes before any heading. A table's row counts as `first: second`."""
    sections = [_Section("", 0, 0, [])]
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    for at, token in enumerate(tokens):
        if token.type != "inline":
            continue
        opening = tokens[at - 1]
        if opening.type == "heading_open" and opening.level == 0 and opening.map:
            heading = "".join(
                each.content or " " * ("break" in each.type) for each in _parts(token)
            )
            sections.append(_Section(heading, int(opening.tag[1]), opening.map[0], []))
        elif opening.type in ("td_open", "th_open") and tokens[at - 2].type != "tr_open":
            row = sections[-1].inlines[-1]
            row.children = [*_parts(row), Token("text", "", 0, content=": "), *_parts(token)]
        else:
            sections[-1].inlines.append(token)
    return sections


def _is_standard(section: _Section) -> bool:
    return bool(re.fullmatch(f"{_KEYS}|context|{_DECISION.pattern}", section.name))


def _parts(inline: Token) -> list[Token]:
    return inline.children or []


def _address(link: Token) -> str:
    return unquote(str(link.attrs["href"]).partition("#")[0])


def _lines(inline: Token) -> list[str]:
    """A paragraph with no markup but its links, and without what is struck out."""
    text, link, is_struck = "", "", False
    for part in _parts(inline):
        if part.type in ("s_open", "s_close"):
            is_struck = part.type == "s_open"
        elif is_struck:
            continue
        elif part.type == "link_open":
            link = str(part.attrs["href"]).replace("(", "%28").replace(")", "%29")
            text += "["
        elif part.type == "link_close":
            text += f"]({link})"
        elif part.type in ("softbreak", "hardbreak"):
            is_unfinished = text.endswith(("by", "edes", ",", "and"))
            text += " " if is_unfinished or text.count("[") > text.count("]") else "\n"
        elif part.type in ("text", "code_inline"):
            text += part.content
    return [line.strip()[:2000] for line in text.splitlines() if line.strip()]


def _status(lines: list[str]) -> tuple[str, str]:
    """The last line that starts with a known word, as a list of changes has the newest last."""
    for line in reversed(lines):
        words = re.sub(_LINK, r"\g<label>", line)
        start = re.sub(r"^[\W\d]+", "", words).lower()
        for standing, pattern in _STANDINGS.items():
            if re.match(rf"(?:{pattern})\b", start):
                is_partly = standing == "superseded" and _PARTLY.search(re.sub(_LINK, "", line))
                return words, "active" if is_partly else standing
    if not lines:
        return "", "active"
    is_relation = _RELATION.search(lines[0]) or lines[0].lower().startswith("amends")
    return re.sub(_LINK, r"\g<label>", lines[0]), "active" if is_relation else ""


def _relations(lines: list[str]) -> tuple[list[Reference], list[Reference]]:
    """What it supersedes, and what supersedes it. To supersede in part is neither."""
    older: list[Reference] = []
    newer: list[Reference] = []
    for line in lines:
        if _PARTLY.search(re.sub(_LINK, "", line)):
            continue
        outside_links = re.sub(_LINK, lambda link: " " * len(link[0]), line)
        for relation in _RELATION.finditer(outside_links):
            at = relation.end()
            while found := _REFERENCE.match(line, at):
                at, address = found.end(), found["address"] or found["file"] or ""
                reference = int(found["number"]) if found["number"] else unquote(address)
                (newer if relation["by"] else older).append(reference)
    return older, newer


def _day(text: str) -> date | None:
    with suppress(ValueError):
        if (found := _DAY.search(text)) and 1970 <= int(found[1]) < 9999:
            return date(*map(int, found.groups()))
    return None


def _text(text: str, sections: list[_Section], titled: _Section | None) -> str:
    lines, ends = text.split("\n"), [*(each.start for each in sections[1:]), None]
    decision, rest = [], []
    for section, end in zip(sections, ends, strict=True):
        own = lines[section.start + bool(section.rank) : end]
        if own and section.rank and re.fullmatch("=+|-+", own[0].strip()):
            del own[0]
        if section is titled or not section.rank:
            own = [line for line in own if not _FIELD.match(re.sub(r"^\W+|\*", "", line))]
        body = "\n".join(own).strip()
        if not body or re.fullmatch(_KEYS, section.name):
            continue
        if _DECISION.fullmatch(section.name):
            decision.append(body)
        else:
            is_named = section.rank and section is not titled
            rest.append(f"{section.heading.rstrip(':')}:\n{body}" if is_named else body)
    return "\n\n".join([*decision, *rest])


def _mentions(parts: list[Token]) -> list[str]:
    """Code that has no space or has a slash, and any word with a slash or an extension."""
    found = []
    for part in parts:
        if part.type == "code_inline" and "/" in part.content:
            found.append(part.content)
        if part.type in ("code_inline", "text"):
            words = (word.rstrip(".:") for word in re.findall(r"[\w./*@+:-]+", part.content))
            found += [re.sub(r":\d[\d:-]*$", "", each) for each in words if {*each} & {*"./"}]
    return list(dict.fromkeys(found))
