"""Giving the images in another tool's result the check that `file_read` gives its own.

As a program, it turns a JSON list of blocks on its input into the blocks to send, and the notes.
"""

import base64
import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from loom_tools import ToolError

Block = dict[str, Any]

SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n\x1a\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF.{4}WEBP)"
    rb"|(?P<bmp>BM.{4}\0{4})|(?P<tiff>II\*\0|MM\0\*)",
    re.DOTALL,
)
"""The start of an image. The group that matches is named after its kind."""


def vetted(blocks: Sequence[Block]) -> tuple[list[Block], list[str]]:
    """The blocks, with each image mended or left out if a model's API would refuse it."""
    kept, notes, number = [], [], 0
    for block in blocks:
        if block.get("type") != "image":
            kept.append(block)
            continue
        number += 1
        try:
            sent, changes = _mended(block, f"image {number}")
        except ToolError as error:
            notes.append(f"left out, because a model's API would refuse it: {error.problem}")
            continue
        kept.append(sent)
        if changes:
            notes.append(f"image {number} is {', '.join(changes)}")
    return kept, notes


def _mended(block: Block, name: str) -> tuple[Block, list[str]]:
    """Its bytes say what kind it is. An API refuses one whose stated type is wrong."""
    from loom_tools.files.images import acceptable

    try:
        data = base64.b64decode(block["data"])
    except (KeyError, TypeError, ValueError) as error:
        raise ToolError(f"{name} is not in base64.") from error
    if not (start := SIGNATURE.match(data)):
        raise ToolError(f"{name} is not a PNG, JPEG, GIF, WebP, BMP or TIFF.")
    image, changes = acceptable(data, str(start.lastgroup), name)
    return block | image.block(), changes


if __name__ == "__main__":
    json.dump(vetted(json.load(sys.stdin)), sys.stdout)
