"""Text as the search index sees it. What a user types never reaches FTS5 as syntax."""

import re
import unicodedata

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
"""Scripts that do not mark where a word ends. Each character is a token, and a word a phrase."""
_TOKEN = rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+(?:\+\+|#)?"
_MOST_TOKENS = 64


def tokens(text: str) -> list[str]:
    """The words of a text, without case or accents. `c`, `c++` and `c#` stay apart."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    return re.findall(_TOKEN, unicodedata.normalize("NFC", bare))


def every_word(text: str) -> str:
    """An FTS5 query for all the words of `text`. Empty if it has none."""
    words = filter(None, map(tokens, text.split()))
    return " AND ".join([_phrase(word[:_MOST_TOKENS]) for word in words][:_MOST_TOKENS])


def any_word(text: str) -> str:
    return " OR ".join(_phrase([token]) for token in tokens(text)[:_MOST_TOKENS])


def _phrase(parts: list[str]) -> str:
    return f'"{" ".join(parts)}"' + ("*" if len(parts[-1]) >= 3 else "")
