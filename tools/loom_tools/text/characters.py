"""Naming the characters that a reader of a document cannot see, or takes for others."""

import re
import unicodedata

from loom_tools.text.encoding import has_undecoded

ODD_SPACES = "\x85\xa0\xad\u1680\u2000-\u200f\u2028-\u202f\u205f\u2060\u3000\ufeff"
"""Blank or invisible characters, as the inside of a regular expression's class."""
ODD_SPACE = re.compile(f"[{ODD_SPACES}]")
NOT_UTF8 = "is not UTF-8, so the file may be in another encoding"
PASS_ENCODING = "Pass encoding, such as cp1252 or shift_jis."

_MISTAKEN = re.compile(f"[\x00-\x09\x0b-\x1f\x7f\u2018-\u201f\uff0c\uff1a{ODD_SPACES}]")
_NAMES = {"\t": "tab", "\r": "carriage return", "\x85": "next line", "\ufeff": "byte order mark"}


def named(character: str) -> str:
    """Such as `U+00A0 (no-break space)`."""
    name = _NAMES.get(character) or unicodedata.name(character, "control character").lower()
    return f"U+{ord(character):04X} ({name})"


def visible(text: str) -> str:
    """The text with an escape for each odd space."""
    return ODD_SPACE.sub(lambda space: f"\\u{ord(space[0]):04x}", text)


def mistaken_at(text: str, at: int) -> str | None:
    """The name of the character at `at`, if an editor hides it or shows it like another."""
    if text.startswith("\r\n", at) or not _MISTAKEN.match(text, at):
        return None
    return named(text[at])


def line_has_undecoded(text: str, at: int) -> bool:
    """Whether a byte did not decode on the line of `at`."""
    return has_undecoded(text[text.rfind("\n", 0, at) + 1 :].partition("\n")[0])
