"""How much of a result each known client passes on to its model.

The limits of Grok, VS Code and Cline have not been checked by running them against Loom.
"""

from functools import lru_cache

from loom_tools.api.budget import Budget

_ESCAPED = dict.fromkeys('"\\\n\r\t', 1)
"""For a client that may measure a result as JSON, where each of these takes two bytes."""

_CLIENTS = {
    "claude-code": Budget(40_000, True),  # 25,000 tokens, and 50,000 characters
    "codex-mcp-client": Budget(40_000, True, _ESCAPED),  # About 48,000 bytes
    "gemini-cli": Budget(39_000, True),  # 40,000 characters
    "opencode": Budget(40_000, True, {"\n": 20}),  # 51,200 bytes, and 2,000 lines
    "grok-shell": Budget(19_500, True),  # 20,000 bytes
    "visual studio code": Budget(8_000, True),  # 8,192 bytes
    "cline": Budget(7_800, True, _ESCAPED),  # 8,000 characters
    "@cline/": Budget(7_800, True, _ESCAPED),
}
"""By the start of the name in a handshake. Each leaves room for what the client wraps it in."""


@lru_cache(maxsize=64)
def budget_for(client: str, max_result_bytes: int | None) -> Budget:
    name = client.casefold()
    known = next((each for start, each in _CLIENTS.items() if name.startswith(start)), Budget())
    return known._replace(limit=max_result_bytes, in_bytes=True) if max_result_bytes else known
