"""Telling which files hold text that a search as UTF-8 cannot see.

Nothing here decides how a file is searched. It only lets a search say what it could not match.
"""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress

from loom_tools.text.encoding import MARKS

PDF_WINDOW = 1024
"""How far into a file readers look for the header of a PDF."""
_GLANCE = 128
"""How many bytes set most binary files aside."""
_CONTROL = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")
_CONTROL_BYTE = re.compile(b"[\1-\x08\x0e-\x1a\x1c-\x1f]")
_ANY_BOM = tuple(MARKS.values())
_BYTES_A_STRAY_NUL = 16


def starts_as_pdf(data: bytes) -> bool:
    return b"%PDF-" in data[:PDF_WINDOW]


def is_undecodable(chunks: Iterable[bytes]) -> bool:
    """Whether a text file has bytes that are not UTF-8, and no mark that names its encoding."""
    decode = codecs.getincrementaldecoder("utf-8")().decode
    try:
        for number, chunk in enumerate(chunks):
            if not number and chunk.startswith(_ANY_BOM):
                return False
            decode(chunk)
        decode(b"", True)
    except UnicodeDecodeError:
        return True
    return False


def text_behind_nuls(head: bytes) -> str | None:
    """An encoding in which the start of a file that counts as binary reads as plain text.

    That is UTF-16 or UTF-32 saved without a mark, or "utf-8" for text with a stray NUL.
    """
    # A search meets many binary files. Most are quickly told by a control byte, which rules out
    # UTF-8, and five NULs in a row, which rule out the others.
    if b"\0\0\0\0\0" in (start := head[:_GLANCE]) and _CONTROL_BYTE.search(start):
        return None
    order = "le" if head[1::2].count(0) >= head[::2].count(0) else "be"
    readings = {f"utf-32-{order}": head, f"utf-16-{order}": head}
    if head.count(0) * _BYTES_A_STRAY_NUL <= len(head):
        readings = {"utf-8": head.replace(b"\0", b""), **readings}
    for codec, data in readings.items():
        with suppress(UnicodeDecodeError):
            if not _CONTROL.search(codecs.getincrementaldecoder(codec)().decode(data)):
                return codec
    return None
