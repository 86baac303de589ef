"""Refusing an edit that would damage a file whose encoding is unknown.

Such a file is read as UTF-8, and the bytes that do not decode are carried along. That is safe
only while an edit writes ASCII, and leaves each of the file's other characters whole.
"""

import re
from collections import Counter
from collections.abc import Iterable

from loom_tools.errors import ToolError
from loom_tools.text.diff import Splice
from loom_tools.text.encoding import ISO_2022_SHIFT, has_undecoded

_DECODED_BEYOND_ASCII = re.compile("[^\0-\x7f\udc00-\udcff]")
_ADVICE = 'Pass its encoding, such as encoding="shift_jis" or "cp1252", or "utf-8" to go ahead.'
_ISO_2022_ADVICE = 'Pass encoding="iso2022_jp", or "utf-8" to go ahead.'


def is_iso_2022(text: str) -> bool:
    """Whether what was read as UTF-8 has Japanese text hidden in it as ASCII."""
    return text.isascii() and "\x1b" in text and re.search(ISO_2022_SHIFT, text) is not None


def require_one_encoding(old: str, new: str, name: str) -> None:
    """Refuse to add UTF-8 beside bytes that are in some other encoding."""
    is_shifted = is_iso_2022(old)
    if not (is_shifted or has_undecoded(new)):
        return
    before, after = (Counter(_DECODED_BEYOND_ASCII.findall(text)) for text in (old, new))
    if added := after - before:
        raise ToolError(
            f"{name} {'has the escapes of ISO-2022-JP' if is_shifted else 'is not valid UTF-8'}, "
            f"so writing {next(iter(added))!r} as UTF-8 would mix two encodings in it.",
            advice=_ISO_2022_ADVICE if is_shifted else _ADVICE,
        )


def require_whole_characters(text: str, splices: Iterable[Splice], name: str) -> None:
    """In Shift-JIS, GBK and Big5, a character's second byte can be one from `@` to `~`."""
    if is_iso_2022(text):
        for at, _, _ in splices:
            if text.rfind("\x1b$", 0, at) > text.rfind("\x1b(", 0, at):
                raise ToolError(
                    f"{name} has the escapes of ISO-2022-JP, and what matched is part of its "
                    "Japanese text.",
                    advice=_ISO_2022_ADVICE,
                )
    if not has_undecoded(text):
        return
    for at, _, new in splices:
        if new[:1] == text[at : at + 1]:
            continue
        if "@" <= text[at : at + 1] <= "~" and not text[at - 1 : at].isascii():
            line = text.count("\n", 0, at) + 1
            raise ToolError(
                f"{name} is not valid UTF-8, and the {text[at]!r} that matched on line {line} may "
                "be the second byte of another character.",
                advice=_ADVICE,
            )
