"""Bytes to text and back, losing nothing: the caller's encoding, else the BOM, else UTF-8.

A byte that does not decode is carried in the text as the lone surrogate U+DC00 + byte, and
becomes that byte again on the way out.
"""

import codecs
import re
from contextlib import suppress
from typing import NamedTuple

from loom_tools.errors import ToolError

HEAD = 8192
"""How many leading bytes say whether a file is text."""

UNDECODED = re.compile("([\udc00-\udcff]+)")

ISO_2022_SHIFT = r"\x1b\$[@B]|\x1b\$\([DOPQ]"
"""A regex for the escapes that start Japanese text in ISO-2022-JP, which passes for ASCII."""

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
MARKS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-8": codecs.BOM_UTF8,
}
# Python's codecs that add a mark of their own, and the same codecs without one.
_UNMARKED = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}


def _carry(error: UnicodeError) -> tuple[str, int]:
    """Like `surrogateescape`, which gives up on the bytes below 128 that UTF-16 can leave."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("loom.carry", _carry)


class Encoding(NamedTuple):
    """How one file spells its text."""

    codec: str = "utf-8"
    bom: bytes = b""

    @classmethod
    def of(cls, data: bytes, requested: str | None = None) -> "Encoding":
        """The encoding of a file that starts with `data`."""
        name = _lookup(requested) if requested else ""
        for codec, mark in MARKS.items():
            if data.startswith(mark) and codec.startswith(name.removesuffix("-sig")):
                return cls(codec, mark)
        if name in _UNMARKED:
            codec = _UNMARKED[name]
            return cls(codec, b"" if data else MARKS[codec])
        return cls(name or "utf-8")

    def decode(self, data: bytes, *, final: bool = True) -> str:
        """Decode bytes from after the BOM. Unless `final`, a split last character is left out."""
        errors = "surrogateescape" if self.codec == "utf-8" else "loom.carry"
        return codecs.getincrementaldecoder(self.codec)(errors).decode(data, final)

    def encode(self, text: str) -> bytes:
        """The bytes of a whole file, BOM included."""
        if self.codec == "utf-8":
            return self.bom + text.encode(errors="surrogateescape")
        parts = enumerate(UNDECODED.split(text))
        return self.bom + b"".join(
            carried_bytes(part) if index % 2 else part.encode(self.codec) for index, part in parts
        )

    def is_binary(self, data: bytes) -> bool:
        """Whether a file that starts with `data` has a NUL character near its start."""
        head = data[len(self.bom) : HEAD]
        return b"\0" in head and "\0" in self.decode(head, final=False)

    def require_text(self, data: bytes, name: str) -> None:
        if self.is_binary(data):
            raise ToolError(
                f"{name} is a binary file: it holds NUL bytes. Inspect it with shell, or, if it "
                'is UTF-16 text with no BOM, pass encoding="utf-16-le".',
                "binary",
            )

    def require_writable(self, text: str, argument: str) -> None:
        """Refuse a caller's text if this encoding cannot hold it."""
        try:
            text.encode(self.codec)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ToolError(
                f"{argument} holds U+{ord(character):04X}, which {self.codec} cannot store. "
                "Remove it or write it as an escape."
            ) from error


def decode_file(data: bytes, name: str, requested: str | None = None) -> tuple[str, Encoding]:
    """The text of a whole file, without its BOM, and the encoding that gives the file back."""
    encoding = Encoding.of(data, requested)
    encoding.require_text(data, name)
    return encoding.decode(data[len(encoding.bom) :]), encoding


def decode_to_edit(data: bytes, name: str, requested: str | None) -> tuple[str, Encoding]:
    """As `decode_file`, but only if writing the text back would give the same bytes.

    Some legacy encodings spell one character in two ways, and would swap one for the other.
    """
    text, encoding = decode_file(data, name, requested)
    try:
        faithful = encoding.codec == "utf-8" or encoding.encode(text) == data
    except UnicodeEncodeError:
        faithful = False
    if not (faithful or text == ""):
        raise ToolError(
            f"Writing {name} back as {encoding.codec} would change bytes outside the edit. "
            "Check the encoding, or leave it out and edit only ASCII text."
        )
    return text, encoding


def has_undecoded(text: str) -> bool:
    return not text.isascii() and UNDECODED.search(text) is not None


def carried_bytes(run: str) -> bytes:
    """The bytes behind a match of UNDECODED."""
    return bytes(ord(character) - 0xDC00 for character in run)


def printable(text: str) -> str:
    """The text with U+FFFD for each byte that did not decode."""
    return text if text.isascii() else UNDECODED.sub(lambda run: "\ufffd" * len(run[0]), text)


def _lookup(requested: str) -> str:
    """The codec's own name. Python also has codecs, such as idna, that no file is written in."""
    with suppress(LookupError, ValueError):
        name = codecs.lookup(requested).name
        newline = "\n".encode(name)
        if newline.decode(name, "replace") == "\n" and len(newline) == len("a".encode(name)):
            return name
    raise ToolError(
        f"{requested!r} is not a text encoding. Use a name such as utf-8, utf-16, latin-1, "
        "cp1252 or shift_jis."
    )


def text_of(data: bytes, requested: str | None = None) -> str | None:
    """A file's text without its BOM, or None for a binary file."""
    encoding = Encoding.of(data, requested)
    return None if encoding.is_binary(data) else encoding.decode(data[len(encoding.bom) :])
