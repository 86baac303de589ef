"""What a function may return besides text and JSON data."""

import binascii
from typing import Any, Literal, NamedTuple


class Image(NamedTuple):
    """A picture, which a tool may return."""

    data: bytes
    mime_type: str = "image/png"

    def block(self) -> dict[str, Any]:
        return {"type": "image", "data": base64(self.data), "mimeType": self.mime_type}


class Audio(NamedTuple):
    """A sound."""

    data: bytes
    mime_type: str = "audio/wav"

    def block(self) -> dict[str, Any]:
        return {"type": "audio", "data": base64(self.data), "mimeType": self.mime_type}


class Document(NamedTuple):
    """A text or binary file, attached under a URI. MCP calls it an embedded resource."""

    uri: str
    data: str | bytes
    mime_type: str = "text/plain"

    def block(self) -> dict[str, Any]:
        resource = {"uri": self.uri, "mimeType": self.mime_type, **contents(self.data)}
        return {"type": "resource", "resource": resource}


Attachment = Image | Audio | Document


class Message(NamedTuple):
    """One turn of a prompt."""

    role: Literal["user", "assistant"]
    content: str | Attachment


def contents(data: str | bytes) -> dict[str, str]:
    return {"text": valid(data)} if isinstance(data, str) else {"blob": base64(data)}


def base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def valid(text: str) -> str:
    """Without lone surrogates, which cannot be sent."""
    return text.encode(errors="replace").decode()
