"""Advice for an upstream whose tools would crowd every conversation."""

import json
from collections.abc import Sequence
from typing import Any

from loom.project.settings.model import Settings, Upstream
from loom.project.settings.name_globs import name_test

_MOST_TOOLS, _MOST_BYTES = 30, 16_000
"""That many bytes are the most that all of Loom's own tools take."""


def advice_on_length(
    server: Upstream, tools: Sequence[dict[str, Any]], settings: Settings
) -> str | None:
    """It counts what a client would be given of the server's whole list."""
    from loom.services.gateway import names

    specs = names.specs([(server, tool) for tool in names.picked(server, tools)], ())
    disabled = list(map(name_test, settings.tools.disabled))
    listings = [s.listing for s in specs if s.listed and not any(t(s.name) for t in disabled)]
    size = len(json.dumps(listings, separators=(",", ":")))
    if len(listings) <= _MOST_TOOLS and size <= _MOST_BYTES:
        return None
    return (
        f"{server.name} adds {size:,} bytes to every conversation, for {len(listings)} "
        f'tool{"s" * (len(listings) != 1)}. Set `expose = "search"` to list only mcp_search and '
        f"mcp_call (`loom servers add {server.name} --expose search`), or choose with `include`."
    )
