"""Keeping the base64 of a notebook's images and attachments out of a search.

A payload shows as `[base64]`. In a notebook too large to be read whole, some may be left in.
"""

import re

_PAYLOAD = re.compile(
    rb'(?:"(?:image/(?!svg)|audio/|video/|application/pdf)[\w.+-]*"\s*:\s*\[?\s*"'
    rb'|"bdata": ?"|;base64,)'
    # Older notebooks wrap it, in one string or in a list of them.
    rb'((?:[A-Za-z0-9+/=]++|\\/|\\n(?:",\s*"(?=[A-Za-z0-9+/=]++["\\][^:]))?)++)'
)
# No pattern matches this byte, and text that is searched never holds it.
_BLANK = bytes(byte if byte in b"\r\n" else 0xFF for byte in range(256))
_BLANKED = re.compile(rb"\xff+")


def blank_base64(data: bytes) -> bytes:
    """The text with each payload made unmatchable. Every line and offset stays where it was."""

    def blank(found: re.Match[bytes]) -> bytes:
        return data[found.start() : found.start(1)] + found[1].translate(_BLANK)

    return _PAYLOAD.sub(blank, data)


def label_blanks(data: bytes) -> bytes:
    return _BLANKED.sub(b"[base64]", data)
