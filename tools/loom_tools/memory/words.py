"""Text as the search index sees it. What a user types never reaches FTS5 as syntax."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
"""Scripts that do not mark where a word ends. Each character is a token, and a word a phrase."""
_TOKEN = rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+(?:\+\+|#)?"
MOST_TOKENS = 64
_SIGNS = re.compile(r"(?:[^\w\s]|_)+")


def tokens(text: str) -> list[str]:
    """The words of a text, without case or accents. `c`, `c++` and `c#` stay apart."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    return re.findall(_TOKEN, unicodedata.normalize("NFC", bare))


def signs(text: str) -> str:
    """What `tokens` leaves out, such as `->`: a token for each character, and `x` between runs."""
    return " x ".join(" ".join(f"{ord(sign):x}" for sign in run) for run in _SIGNS.findall(text))


def typed(text: str) -> list[list[str]]:
    """The tokens of each word of a query."""
    return [word[:MOST_TOKENS] for word in map(tokens, text.split()) if word][:MOST_TOKENS]


def phrase(word: Sequence[str]) -> str:
    """An FTS5 query for these tokens in a row."""
    return f'"{" ".join(word)}"' + ("*" if len(word[-1]) >= 3 else "")


def any_of(some: Iterable[str]) -> str:
    return " OR ".join([phrase([token]) for token in dict.fromkeys(some)][: 2 * MOST_TOKENS])
