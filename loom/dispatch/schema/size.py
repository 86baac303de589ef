"""The size of JSON data that comes from outside, and the limit on its depth."""

import sys
from typing import Any

from loom_tools import ToolError

DEPTH_LIMIT = 200


def weigh(data: Any, depth: int = DEPTH_LIMIT) -> int:
    """The bytes of memory that `data` takes. Past `depth`, it raises a ToolError."""
    size, level = 0, [data]
    for _ in range(depth):
        size += sum(map(sys.getsizeof, level))
        inner: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                size += sum(map(sys.getsizeof, value))
                inner += value.values()
            elif isinstance(value, list):
                inner += value
        if not inner:
            return size
        level = inner
    raise ToolError(f"Arguments may be nested {depth} deep. Send flatter ones.")
