"""The limits on JSON data that comes from outside: its depth, and how many values it holds."""

import sys
from typing import Any

from loom_tools import ToolError

DEPTH_LIMIT = 200
VALUE_LIMIT = 1_000_000


def weigh(data: Any, depth: int = DEPTH_LIMIT) -> int:
    """The bytes of memory that `data` takes. Past a limit, it raises `too_large` at once."""
    size, count, level = 0, 0, [data]
    for _ in range(depth):
        size += sum(map(sys.getsizeof, level))
        inner: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                size += sum(map(sys.getsizeof, value))
                inner += value.values()
            elif isinstance(value, list):
                inner += value
            else:
                continue
            if count + len(inner) > VALUE_LIMIT:
                said = f"Arguments may hold {VALUE_LIMIT:,} values. Send them in parts."
                raise ToolError(said, "too_large")
        if not inner:
            return size
        count, level = count + len(inner), inner
    raise ToolError(f"Arguments may be nested {depth} deep. Send flatter ones.", "too_large")
