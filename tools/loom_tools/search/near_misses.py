"""Further searches, for text that looks like a match to a reader and is stored in another way.

They add no hits. Each can only name the files that it finds, with the way to search them.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from loom_tools.finding.pattern import TOKEN
from loom_tools.text.encoding import ISO_2022_SHIFT

_AT_A_LONE_CR = {"^": r"(?:^|\r)", "$": r"(?:$|\r[^\n])"}
_LONGEST_SHOWN = 200


class NearMiss(NamedTuple):
    patterns: tuple[str, ...]
    """Regexes that all match in such a file. The first picks the candidates."""
    note: str
    """The files' names follow it."""


def near_misses(source: str, *, literal: bool, is_utf8: bool, found: bool) -> Iterator[NearMiss]:
    """The searches that are worth making after one for `source`."""
    tokens = [_quoted(each) for each in source] if literal else re.findall(TOKEN, source)
    whole = "".join(tokens)
    for other in dict.fromkeys([_decomposed(tokens), unicodedata.normalize("NFC", whole)]):
        if other != whole:
            spelled = re.sub(r"[^\0-\x7f]", lambda each: rf"\x{{{ord(each[0]):x}}}", other)
            how = f" (the regex {spelled} finds it)" if len(spelled) <= _LONGEST_SHOWN else ""
            yield NearMiss(
                (other,), f"the same text, with accents composed differently{how}, is in"
            )
    if found:
        return
    if is_utf8 and not source.isascii():
        yield NearMiss(
            (ISO_2022_SHIFT,),
            'without encoding="iso2022_jp", Japanese text could not match in',
        )
    if _AT_A_LONE_CR.keys() & tokens:
        yield NearMiss(
            ("".join(_AT_A_LONE_CR.get(token, token) for token in tokens), r"\r[^\n]"),
            r"a CR alone ends no line; with \r in place of ^ or $, there is a match in",
        )


def _quoted(character: str) -> str:
    return re.escape(character) if character.isascii() and character.isprintable() else character


def _decomposed(tokens: list[str]) -> str:
    """A class is left as it is, and a character that is repeated stays one thing."""
    parts = []
    for token, following in zip(tokens, [*tokens[1:], ""], strict=False):
        part = token if token.startswith("[") else unicodedata.normalize("NFD", token)
        is_repeated = following.startswith(("?", "*", "+", "{"))
        parts.append(f"(?:{part})" if is_repeated and len(token) == 1 < len(part) else part)
    return "".join(parts)
