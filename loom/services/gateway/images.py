"""Checking an upstream's images in another process, so that no decoder can crash the server."""

import json
import subprocess
import sys

from loom_tools import Result

_SECONDS = 30


def with_images_vetted(result: Result) -> Result:
    """This blocks until the check has ended. If that fails, the images are left out."""
    try:
        check = subprocess.run(
            [sys.executable, "-Pm", "loom_tools.files.image_blocks"],
            input=json.dumps(result.blocks).encode(),
            capture_output=True,
            timeout=_SECONDS,
        )
        blocks, notes = json.loads(check.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        blocks = [block for block in result.blocks if block["type"] != "image"]
        notes = ["the images were left out, because they could not be checked"]
    return result._replace(blocks=blocks, notes=[*result.notes, *notes])
